//! The invariant conditions under which the blocks of a loop run.

use hashbrown::HashMap;
use regsplit_machine_ir::aarch64::{Cond, Opcode};
use regsplit_machine_ir::editable::BlockId;
use smallvec::SmallVec;

use crate::alias::{Sum, Sums};
use crate::flags;
use crate::flow::LoopView;
use crate::values::ValueGraph;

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

/// The guards of those of `blocks` that have one. They are those of `cycle`, with dominators first.
pub(super) fn find(
    graph: ValueGraph,
    sums: &mut Sums,
    cycle: LoopView,
    blocks: &[BlockId],
) -> HashMap<BlockId, Guard> {
    let (mut guards, mut tests) = (HashMap::<BlockId, Guard>::new(), HashMap::new());
    for &block in blocks {
        let Some(idom) = cycle.flow.idom(block).filter(|&idom| cycle.contains(idom)) else {
            continue;
        };
        let mut guard = guards.get(&idom).copied().unwrap_or_default();
        if let [taken, other] = graph.body.edges(idom)
            && (taken.target == block) != (other.target == block)
            && cycle.flow.preds(block).eq([idom])
            && let Some((test, is_inverted)) = test_of(graph, sums, cycle, idom)
        {
            let next = tests.len() as u32;
            let bit = 1_u32.checked_shl(*tests.entry(test).or_insert(next)).unwrap_or(0);
            guard.0[usize::from((taken.target == block) != is_inverted)] |= bit;
        }
        if guard != Guard::default() {
            guards.insert(block, guard);
        }
    }
    guards
}

/// What the branch that ends `block` asks, if that is the same throughout `cycle`, and whether it is
/// taken when the answer is no.
fn test_of(
    graph: ValueGraph,
    sums: &mut Sums,
    cycle: LoopView,
    block: BlockId,
) -> Option<(Test, bool)> {
    let body = graph.body;
    let branch = body.terminator(block)?;
    let mut data = &body[branch];
    let mut cond = None;
    let (opcode, is_inverted) = match data.opcode()? {
        Opcode::CBNZ_W => (Opcode::CBZ_W, true),
        Opcode::CBNZ_X => (Opcode::CBZ_X, true),
        Opcode::TBNZ_W => (Opcode::TBZ_W, true),
        Opcode::TBNZ_X => (Opcode::TBZ_X, true),
        Opcode::B_COND => {
            let asked = Cond::from_imm(data.imms[0])?;
            let [plain, opposite] = [asked, asked.invert()].map(i64::from);
            (data, cond) = (&body[flags::setter(body, branch)?], Some(plain.min(opposite)));
            (data.opcode().filter(|opcode| !opcode.desc().reads_flags())?, opposite < plain)
        }
        opcode => (opcode, false),
    };
    graph.chain(cycle, &data.operands)?;
    let inputs = data.input_positions().map(|position| data.operands[position]);
    let inputs = inputs.map(|input| sums.of_operand(graph, input)).collect::<Option<_>>()?;
    let imms = data.imms.iter().copied().chain(cond).collect();
    Some((Test { opcode, inputs, imms }, is_inverted))
}
