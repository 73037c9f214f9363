//! Gives each definition of a variable a value of its own.

use cranelift_entity::{EntitySet, SecondaryMap, packed_option::PackedOption};
use regsplit_machine_ir::Value;
use regsplit_machine_ir::editable::{BlockId, Body};

use super::origins::{Origin, Origins};
use crate::flow::Scopes;
use crate::{Flow, Pred, reach};

/// Where one variable is defined and used. A block is listed at most once in each list.
#[derive(Clone, Default)]
struct DefsAndUses {
    defined: Vec<BlockId>,
    /// The blocks that read it before they define it.
    exposed: Vec<BlockId>,
}

/// Renames the variables that are defined on every path to their readers, and says if there were any.
pub(super) fn rename_variables(body: &mut Body, flow: &Flow, origins: &Origins) -> bool {
    let mut renamed = EntitySet::new();
    let mut new_params = SecondaryMap::<BlockId, Vec<Value>>::new();
    let mut defines = SecondaryMap::<BlockId, PackedOption<Value>>::new();
    let entry = body.entry();
    for (variable, blocks) in
        defs_and_uses(body, origins).iter().filter(|it| !it.1.defined.is_empty())
    {
        blocks.defined.iter().for_each(|&block| defines[block] = variable.into());
        // A definition goes by its block, and the caller stands for none.
        let found = reach::search(
            blocks.exposed.iter().copied(),
            |block| flow.preds(block).map(Some).chain((Some(block) == entry).then_some(None)),
            |pred: Pred| pred.is_none_or(|block| defines[block] == variable.into()).then_some(pred),
        );
        if found.defs().all(|def| def.is_some()) {
            renamed.insert(variable);
            found.phis.iter().for_each(|&block| new_params[block].push(variable));
        }
    }
    if renamed.is_empty() {
        return false;
    }
    for block in flow.preorder() {
        body[block].params.extend(&new_params[block]);
        let branch = body.terminator(block).expect("no block is empty");
        body[branch].edges.iter_mut().for_each(|edge| edge.args.extend(&new_params[edge.target]));
    }
    rename(body, flow, &renamed);
    true
}

fn defs_and_uses(body: &Body, origins: &Origins) -> SecondaryMap<Value, DefsAndUses> {
    let mut all = SecondaryMap::<Value, DefsAndUses>::new();
    for block in body.blocks() {
        let params = body[block].params.iter().map(|&param| (param, true));
        let operands = body.insts(block).map(|inst| &body[inst]).flat_map(|data| {
            let reads = data.read_values().map(|value| (value, false));
            reads.chain(data.written_values().map(|value| (value, true)))
        });
        for (value, is_definition) in params.chain(operands) {
            if origins.of(value) == Origin::Variable && all[value].defined.last() != Some(&block) {
                let DefsAndUses { defined, exposed } = &mut all[value];
                let list = if is_definition { defined } else { exposed };
                list.extend((list.last() != Some(&block)).then_some(block));
            }
        }
    }
    all
}

/// The latest name of each variable, in a walk of the dominator tree.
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
}

fn rename(body: &mut Body, flow: &Flow, renamed: &EntitySet<Value>) {
    let (mut names, mut scopes) = (Names::default(), Scopes::default());
    for block in flow.preorder() {
        let height = scopes.enter(flow, block, names.undo.len());
        for (variable, earlier) in names.undo.drain(height..).rev() {
            names.current[variable] = earlier;
        }
        let mut params = std::mem::take(&mut body[block].params);
        params
            .iter_mut()
            .filter(|it| renamed.contains(**it))
            .for_each(|it| *it = names.define(body, *it));
        body[block].params = params;
        for inst in Vec::from_iter(body.insts(block)) {
            let before = body[inst].operands.clone();
            body[inst].map_values(|value| names.read(value));
            for (position, operand) in before.into_iter().enumerate() {
                if let Some(value) =
                    operand.value().filter(|&v| renamed.contains(v) && operand.access().writes())
                {
                    body[inst].operands[position] = operand.with_value(names.define(body, value));
                }
            }
        }
    }
}
