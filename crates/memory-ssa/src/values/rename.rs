//! Gives each definition of a variable a value of its own.

use cranelift_entity::{EntityRef, SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{BlockId, Body, Edge, InstId};
use smallvec::SmallVec;

use super::for_each_read;
use super::origins::{Origin, Origins};
use crate::Flow;
use crate::flow::Scopes;
use crate::reach::Reaching;
use crate::tables::refill;

/// A use or a definition of a variable.
#[derive(Clone, Copy)]
struct Occurrence {
    variable: Value,
    block: BlockId,
    is_definition: bool,
}

#[derive(Clone, Default)]
struct BlockInfo {
    /// The variables that it needs a parameter for.
    new_params: SmallVec<[Value; 4]>,
    /// The latest of the variables so far that it defines.
    defines: PackedOption<Value>,
    /// Whether it names a variable, or has an edge to a block with a new parameter.
    may_change: bool,
}

#[derive(Default)]
pub(crate) struct Renamer {
    /// By variable, and then in layout order. Of those in one block, only the first and the first
    /// definition are listed.
    occurrences: Vec<Occurrence>,
    /// The block in which each variable was listed last, and whether as defined.
    latest: SecondaryMap<Value, Option<(BlockId, bool)>>,
    blocks: SecondaryMap<BlockId, BlockInfo>,
    found: Reaching<BlockId>,
    names: Names,
    scopes: Scopes,
}

impl Renamer {
    /// Renames the variables that are defined on every path to their readers.
    pub(crate) fn run(&mut self, body: &mut Body, flow: &Flow, origins: &mut Origins) {
        if origins.has_variables() {
            refill(&mut self.blocks, body.block_id_count());
            self.list_occurrences(body, origins);
            self.place_params(body, flow);
            self.rename(body, flow, origins);
        }
    }

    fn list_occurrences(&mut self, body: &Body, origins: &Origins) {
        let Self { occurrences, latest, blocks, .. } = self;
        occurrences.clear();
        refill(latest, body.values().len());
        for block in body.blocks() {
            let mut note = |variable, is_definition| {
                if latest[variable].is_none_or(|it| it.0 != block || is_definition && !it.1) {
                    latest[variable] = Some((block, is_definition));
                    occurrences.push(Occurrence { variable, block, is_definition });
                    blocks[block].may_change = true;
                }
            };
            let is_variable = |&value: &Value| matches!(origins.of(value), Origin::Variable);
            body[block].params.iter().copied().filter(is_variable).for_each(|it| note(it, true));
            for data in body.insts(block).map(|inst| &body[inst]) {
                for_each_read(data, |value| {
                    if is_variable(&value) {
                        note(value, false);
                    }
                });
                data.written_values().filter(is_variable).for_each(|value| note(value, true));
            }
        }
        occurrences.sort_by_key(|it| it.variable);
    }

    fn place_params(&mut self, body: &Body, flow: &Flow) {
        let Self { occurrences, blocks, found, names, .. } = self;
        refill(&mut names.current, body.values().len());
        // A definition goes by its block, and the caller's by one that does not exist.
        let (entry, caller) = (body.entry(), BlockId::new(body.block_id_count()));
        for all in occurrences.chunk_by(|a, b| a.variable == b.variable) {
            let variable = all[0].variable;
            let definitions = all.iter().filter(|it| it.is_definition);
            definitions.for_each(|it| blocks[it.block].defines = variable.into());
            let defines = |block: &BlockId| blocks[*block].defines == variable.into();
            let firsts = all.chunk_by(|a, b| a.block == b.block).map(|in_block| in_block[0]);
            found.search(
                firsts.filter(|first| !first.is_definition).map(|first| first.block),
                |block| flow.preds(block).map(Some).chain((Some(block) == entry).then_some(None)),
                |pred| pred.map_or(Some(caller), |block| Some(block).filter(defines)),
            );
            if !found.has_met(caller) {
                names.current[variable] = variable.into();
                for &block in found.phis() {
                    blocks[block].new_params.push(variable);
                    flow.preds(block).chain([block]).for_each(|it| blocks[it].may_change = true);
                }
            }
        }
    }

    fn rename(&mut self, body: &mut Body, flow: &Flow, origins: &mut Origins) {
        let Self { blocks, names, scopes, .. } = self;
        scopes.clear();
        names.undo.clear();
        for block in flow.preorder().filter(|&block| blocks[block].may_change) {
            let height = scopes.enter(flow, block, names.undo.len());
            for (variable, earlier) in names.undo.drain(height..).rev() {
                names.current[variable] = earlier;
            }
            names.rename_params(body, origins, block, &blocks[block].new_params);
            let mut next = body.insts(block).next();
            while let Some(inst) = next {
                let is_renamed = |value: Value| names.current[value].is_some();
                let changes = |edge: &Edge| {
                    !blocks[edge.target].new_params.is_empty()
                        || edge.args.iter().any(|&arg| is_renamed(arg))
                };
                let data = &body[inst];
                if data.operands.iter().any(|it| it.value().is_some_and(is_renamed))
                    || data.edges.iter().any(changes)
                {
                    for edge in &mut body[inst].edges {
                        edge.args.extend_from_slice(&blocks[edge.target].new_params);
                    }
                    names.rename_inst(body, origins, inst);
                }
                next = body.next_inst(inst);
            }
        }
    }
}

/// The latest name of each variable that is renamed, in a walk of the dominator tree.
#[derive(Default)]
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

    fn rename_params(
        &mut self,
        body: &mut Body,
        origins: &mut Origins,
        block: BlockId,
        new: &[Value],
    ) {
        if !new.is_empty() {
            body[block].params.extend_from_slice(new);
        }
        for position in 0..body[block].params.len() {
            let param = body[block].params[position];
            if self.current[param].is_some() {
                let value = self.define(body, param);
                body[block].params[position] = value;
                origins.set(value, Origin::Param(block, position as u32));
            }
        }
    }

    fn rename_inst(&mut self, body: &mut Body, origins: &mut Origins, inst: InstId) {
        let (data, mut results) = (&mut body[inst], SmallVec::<[_; 4]>::new());
        for (position, operand) in data.operands.iter_mut().enumerate() {
            match operand.value().filter(|&value| self.current[value].is_some()) {
                Some(variable) if operand.access().writes() => results.push((position, variable)),
                Some(variable) => *operand = operand.with_value(self.read(variable)),
                None => {}
            }
        }
        data.edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|it| *it = self.read(*it));
        for (position, variable) in results {
            let value = self.define(body, variable);
            let operand = &mut body[inst].operands[position];
            *operand = operand.with_value(value);
            origins.set(value, Origin::Inst(inst));
        }
    }
}
