//! A function whose blocks can be filled in any order.

use cranelift_entity::{EntityRef, PrimaryMap};
use regsplit_machine_ir::{
    Block, Clobbers, DebugValue, Exclusive, Function, FunctionBuilder, Inst, InstKind, InstRange,
    Operand, Reference, RegClass, RegFile, Remat, RematCost, Value,
};

use super::Style;
use crate::Dice;

/// A random function, and what an allocator should make of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// The function. Every value that it reads is defined on all paths.
    pub function: Function,
    /// The only instruction whose operands cannot all be placed at once, if there is one.
    pub unsolvable: Option<Inst>,
}

#[derive(Clone, Default)]
pub(super) struct DraftInst {
    pub(super) kind: InstKind,
    pub(super) operands: Vec<Operand>,
    pub(super) clobbers: Option<Clobbers>,
    pub(super) has_remat: bool,
    pub(super) exclusive: Option<Exclusive>,
    pub(super) is_safepoint: bool,
    pub(super) is_unsolvable: bool,
}

impl DraftInst {
    pub(super) fn new(kind: InstKind, operands: impl Into<Vec<Operand>>) -> Self {
        Self { kind, operands: operands.into(), ..Self::default() }
    }
}

#[derive(Clone, Default)]
pub(super) struct DraftBlock {
    pub(super) params: Vec<Value>,
    pub(super) insts: Vec<DraftInst>,
    pub(super) edges: Vec<(Block, Vec<Value>)>,
}

pub(super) struct Draft {
    pub(super) classes: PrimaryMap<Value, RegClass>,
    pub(super) blocks: Vec<DraftBlock>,
    pub(super) references: Vec<(Value, Reference)>,
}

impl Draft {
    /// Adds what does not affect solvability: frequencies, valid ranges and debug values.
    pub(super) fn finish(self, dice: &mut Dice, style: &Style, file: RegFile) -> Sample {
        let mut builder = FunctionBuilder::new();
        for &class in self.classes.values() {
            builder.new_value(class);
        }
        self.references.iter().for_each(|&(value, kind)| builder.add_reference(value, kind));
        let inst_count = self.blocks.iter().map(|block| block.insts.len()).sum();
        let (has_frequencies, is_extreme) = (dice.chance(50), dice.chance(10));
        let mut unsolvable = None;
        for block in self.blocks {
            builder.add_params(block.params);
            for draft in block.insts {
                let inst = match draft.clobbers {
                    Some(clobbers) => builder.push_clobbering_inst(draft.operands, clobbers),
                    None => builder.push_inst_of_kind(draft.kind, draft.operands),
                };
                draft.exclusive.into_iter().for_each(|half| builder.set_exclusive(half));
                if draft.is_safepoint {
                    builder.set_safepoint();
                }
                if draft.has_remat {
                    builder.add_remat(remat(dice, inst, inst_count));
                }
                unsolvable = unsolvable.or(draft.is_unsolvable.then_some(inst));
            }
            block.edges.into_iter().for_each(|(target, args)| builder.add_edge(target, args));
            match (has_frequencies, is_extreme) {
                (true, true) => builder.set_frequency(dice.one_of([1.0, 0.0, 1e-30, f32::MAX])),
                (true, false) => builder.set_frequency(dice.one_of([1.0, 0.01, 0.5, 8.0, 100.0])),
                (false, _) if dice.chance(15) => builder.set_cold(),
                (false, _) => {}
            }
            builder.end_block();
        }
        if !self.classes.is_empty() && dice.chance(30) {
            for _ in 0..dice.within(1..=style.block_count + 4) {
                let value = Value::new(dice.below(self.classes.len()));
                let insts = ranges(dice, 1, inst_count)[0];
                builder.add_debug_value(DebugValue { value, insts, label: dice.below(40) as u32 });
            }
        }
        if dice.chance(8) {
            builder.set_returns_twice();
        }
        let function = builder.finish(file.into()).expect("generated functions are valid");
        Sample { function, unsolvable }
    }
}

fn remat(dice: &mut Dice, inst: Inst, inst_count: usize) -> Remat {
    let mut remat = Remat::new(inst, dice.one_of([RematCost::Move, RematCost::Load]));
    if dice.chance(25) {
        let count = dice.below(4);
        remat.valid = Some(ranges(dice, count, inst_count));
    }
    remat
}

/// Ascending ranges, of which some may be empty.
fn ranges(dice: &mut Dice, count: usize, inst_count: usize) -> Vec<InstRange> {
    let mut bounds: Vec<_> =
        (0..2 * count).map(|_| Inst::new(dice.below(inst_count + 1))).collect();
    bounds.sort_unstable();
    bounds.chunks(2).map(|pair| InstRange::new(pair[0], pair[1])).collect()
}
