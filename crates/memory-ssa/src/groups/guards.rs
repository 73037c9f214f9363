//! The invariant conditions under which the blocks of a loop run.

use hashbrown::HashMap;
use regsplit_machine_ir::aarch64::{Cond, Opcode};
use regsplit_machine_ir::editable::{BlockId, Body};
use smallvec::SmallVec;

use crate::alias::{Sum, Sums};
use crate::flags;
use crate::flow::LoopView;

/// A question about invariant values, in one of its two spellings.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Test {
    opcode: Opcode,
    inputs: SmallVec<[Sum; 2]>,
    imms: SmallVec<[i64; 2]>,
}

/// The tests of a loop that must have come out true, and false, for a block to run: one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Guard([u32; 2]);

impl Guard {
    /// Whether at most one of the two blocks runs between entering the loop and leaving it.
    pub(super) fn excludes(self, other: Self) -> bool {
        self.0[0] & other.0[1] != 0 || self.0[1] & other.0[0] != 0
    }
}

/// The guard of each of `blocks`, which are those of `cycle` with dominators first.
pub(super) fn find(
    body: &Body,
    sums: &Sums,
    cycle: LoopView,
    blocks: &[BlockId],
) -> HashMap<BlockId, Guard> {
    let (mut guards, mut tests) = (HashMap::<BlockId, Guard>::new(), HashMap::new());
    for &block in blocks {
        let idom = cycle.flow.idom(block).filter(|&idom| cycle.contains(idom));
        let mut guard = idom.map_or(Guard::default(), |idom| guards[&idom]);
        if let Some(idom) = idom.filter(|&idom| cycle.flow.preds(block).eq([idom]))
            && let [taken, other] = body.edges(idom)
            && (taken.target == block) != (other.target == block)
            && let Some((test, is_inverted)) = test_of(body, sums, idom)
            && test
                .inputs
                .iter()
                .all(|it| !sums.anchor(it.base).is_some_and(|home| cycle.contains(home)))
        {
            let next = tests.len() as u32;
            let bit = 1_u32.checked_shl(*tests.entry(test).or_insert(next)).unwrap_or(0);
            guard.0[usize::from((taken.target == block) != is_inverted)] |= bit;
        }
        guards.insert(block, guard);
    }
    guards
}

/// What the branch that ends `block` asks, and whether it is taken when the answer is no.
fn test_of(body: &Body, sums: &Sums, block: BlockId) -> Option<(Test, bool)> {
    let branch = body.terminator(block)?;
    let mut data = &body[branch];
    let mut imms = data.imms.clone();
    let (opcode, is_inverted) = match data.opcode()? {
        Opcode::CBNZ_W => (Opcode::CBZ_W, true),
        Opcode::CBNZ_X => (Opcode::CBZ_X, true),
        Opcode::TBNZ_W => (Opcode::TBZ_W, true),
        Opcode::TBNZ_X => (Opcode::TBZ_X, true),
        Opcode::B_COND => {
            let cond = Cond::from_imm(imms[0])?;
            let [plain, opposite] = [cond, cond.invert()].map(i64::from);
            data = &body[flags::setter(body, branch)?];
            imms = data.imms.iter().copied().chain([plain.min(opposite)]).collect();
            (data.opcode().filter(|opcode| !opcode.desc().reads_flags())?, opposite < plain)
        }
        opcode => (opcode, false),
    };
    let inputs = data.input_positions().map(|position| sums.of_operand(data.operands[position]));
    Some((Test { opcode, inputs: inputs.collect::<Option<_>>()?, imms }, is_inverted))
}
