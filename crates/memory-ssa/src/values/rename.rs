//! Gives each definition of a variable a value of its own.

use cranelift_entity::{EntityRef, SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{BlockId, Body, Edge};
use smallvec::SmallVec;

use super::for_each_read;
use super::origins::{Origin, Origins};
use crate::Flow;
use crate::flow::Scopes;
use crate::reach::Reaching;
use crate::tables::table;

/// A use or a definition of a variable.
#[derive(Clone, Copy)]
struct Occurrence {
    variable: Value,
    block: BlockId,
    is_definition: bool,
}

/// Renames the variables that are defined on every path to their readers.
pub(super) fn rename_variables(body: &mut Body, flow: &Flow, origins: &mut Origins) {
    if !origins.has_variables() {
        return;
    }
    let mut names = Names { current: table(body.values().len()), undo: Vec::new() };
    let mut new_params = table::<BlockId, SmallVec<[Value; 4]>>(body.block_id_count());
    let mut defines = table::<BlockId, PackedOption<Value>>(body.block_id_count());
    // A definition goes by its block, and the caller's by one that does not exist.
    let (entry, caller) = (body.entry(), BlockId::new(body.block_id_count()));
    let mut found = Reaching::default();
    for all in occurrences(body, origins).chunk_by(|a, b| a.variable == b.variable) {
        let variable = all[0].variable;
        all.iter().filter(|it| it.is_definition).for_each(|it| defines[it.block] = variable.into());
        let firsts = all.chunk_by(|a, b| a.block == b.block).map(|in_block| in_block[0]);
        found.search(
            firsts.filter(|first| !first.is_definition).map(|first| first.block),
            |block| flow.preds(block).map(Some).chain((Some(block) == entry).then_some(None)),
            |pred| pred.map_or(Some(caller), |it| (defines[it] == variable.into()).then_some(it)),
        );
        if !found.has_met(caller) {
            names.current[variable] = variable.into();
            found.phis().iter().for_each(|&block| new_params[block].push(variable));
        }
    }
    rename(body, flow, origins, names, &new_params);
}

/// By variable, and then in layout order. Of those in one block, only the first and the first
/// definition are listed.
fn occurrences(body: &Body, origins: &Origins) -> Vec<Occurrence> {
    let mut all = Vec::<Occurrence>::new();
    let mut latest = table::<Value, Option<(BlockId, bool)>>(body.values().len());
    for block in body.blocks() {
        let mut note = |variable, is_definition| {
            if matches!(origins.of(variable), Origin::Variable)
                && latest[variable].is_none_or(|it| it.0 != block || is_definition && !it.1)
            {
                latest[variable] = Some((block, is_definition));
                all.push(Occurrence { variable, block, is_definition });
            }
        };
        body[block].params.iter().for_each(|&param| note(param, true));
        for data in body.insts(block).map(|inst| &body[inst]) {
            for_each_read(data, |value| note(value, false));
            data.written_values().for_each(|value| note(value, true));
        }
    }
    all.sort_by_key(|it| it.variable);
    all
}

/// The latest name of each variable that is renamed, in a walk of the dominator tree.
struct Names {
    current: SecondaryMap<Value, PackedOption<Value>>,
    undo: Vec<(Value, PackedOption<Value>)>,
}

impl Names {
    fn define(&mut self, body: &mut Body, variable: Value) -> Value {
        let value = body.new_value(body.class(variable));
        if let Some(name) = body.value_name(variable).map(str::to_owned) {
            body.set_value_name(value, &name);
        }
        self.undo.push((variable, std::mem::replace(&mut self.current[variable], value.into())));
        value
    }

    fn read(&self, value: Value) -> Value {
        self.current[value].expand().unwrap_or(value)
    }
}

fn rename(
    body: &mut Body,
    flow: &Flow,
    origins: &mut Origins,
    mut names: Names,
    new_params: &SecondaryMap<BlockId, SmallVec<[Value; 4]>>,
) {
    let (mut scopes, mut insts) = (Scopes::default(), Vec::new());
    for block in flow.preorder() {
        let height = scopes.enter(flow, block, names.undo.len());
        for (variable, earlier) in names.undo.drain(height..).rev() {
            names.current[variable] = earlier;
        }
        let mut params = std::mem::take(&mut body[block].params);
        params.extend_from_slice(&new_params[block]);
        for (param, position) in params.iter_mut().zip(0..) {
            if names.current[*param].is_some() {
                *param = names.define(body, *param);
                origins.set(*param, Origin::Param(block, position));
            }
        }
        body[block].params = params;
        let is_renamed = |value: Value| names.current[value].is_some();
        let changes = |edge: &Edge| {
            !new_params[edge.target].is_empty() || edge.args.iter().any(|&arg| is_renamed(arg))
        };
        for (inst, data) in body.insts(block).map(|inst| (inst, &body[inst])) {
            if data.operands.iter().any(|it| it.value().is_some_and(is_renamed))
                || data.edges.iter().any(changes)
            {
                insts.push(inst);
            }
        }
        for inst in insts.drain(..) {
            let (data, mut results) = (&mut body[inst], SmallVec::<[_; 4]>::new());
            for (position, operand) in data.operands.iter_mut().enumerate() {
                match operand.value().filter(|&value| names.current[value].is_some()) {
                    Some(variable) if operand.access().writes() => {
                        results.push((position, variable));
                    }
                    Some(variable) => *operand = operand.with_value(names.read(variable)),
                    None => {}
                }
            }
            for edge in &mut data.edges {
                edge.args.extend_from_slice(&new_params[edge.target]);
                edge.args.iter_mut().for_each(|arg| *arg = names.read(*arg));
            }
            for (position, variable) in results {
                let value = names.define(body, variable);
                let operand = &mut body[inst].operands[position];
                *operand = operand.with_value(value);
                origins.set(value, Origin::Inst(inst));
            }
        }
    }
}
