//! How often a loop runs, and how its addresses move.

use regsplit_machine_ir::Value;
use regsplit_machine_ir::aarch64::{Cond, Opcode};
use regsplit_machine_ir::editable::{BlockId, Edge};

use crate::alias::{Atom, Sum, Sums};
use crate::flags;
use crate::flow::LoopView;
use crate::values::{Origin, ValueGraph};

/// The largest step of a counter, and stride of an address. With fewer than 2³³ iterations, the
/// length of a range then cannot overflow.
pub(super) const MAX_STRIDE: i64 = 1 << 24;

/// A value that is `first + stride * k` after the loop has gone round `k` times, modulo 2⁶⁴.
#[derive(Clone, Copy)]
pub(super) struct Affine {
    pub(super) first: Sum,
    pub(super) stride: Sum,
}

/// A counter's way to the bound that ends its loop.
pub(super) struct Count {
    /// How far it has to go, as an unsigned number. It is huge if the counter starts past its bound.
    pub(super) distance: Sum,
    /// How far it goes in an iteration.
    pub(super) step: i64,
    /// The most times that the loop goes round, if the distance is not huge.
    pub(super) rounds: Sum,
    /// The first of this pair must be at least the second, unsigned, or the counter may pass its
    /// bound unnoticed.
    pub(super) condition: Option<[Sum; 2]>,
}

/// A loop with one way in and one way round.
pub(super) struct Induction<'a> {
    pub(super) graph: ValueGraph<'a>,
    pub(super) cycle: LoopView<'a>,
    pub(super) entry: &'a Edge,
    pub(super) latch: BlockId,
}

impl Induction<'_> {
    /// How `sum` changes from one iteration to the next, if it is always by the same amount.
    pub(super) fn affine(&self, sums: &mut Sums, sum: Sum) -> Option<Affine> {
        let flow = self.cycle.flow;
        let mut whole = Affine { first: sum, stride: Sum::ZERO };
        for (atom, factor) in self.varying_terms(sums, sum) {
            let (now, part) = match atom {
                Atom::Value(value) => (sums.of(self.graph, value)?, self.counter(sums, value)?),
                Atom::Op(Opcode::MUL_X, inputs, _) => {
                    let [a, b] = [inputs[0], inputs[1]];
                    (sums.multiply(flow, a, b)?, self.product(sums, a, b)?)
                }
                _ => return None,
            };
            let rest = sums.add(flow, whole.first, factor.wrapping_neg(), now)?;
            whole.first = sums.add(flow, rest, factor, part.first)?;
            whole.stride = sums.add(flow, whole.stride, factor, part.stride)?;
        }
        Some(whole)
    }

    fn varying_terms(&self, sums: &Sums, sum: Sum) -> Vec<(Atom, i64)> {
        let terms = sums.varying_terms(sum.base, |block| self.cycle.contains(block));
        terms.map(|(atom, factor)| (atom.clone(), factor)).collect()
    }

    /// A parameter of the header, to which each iteration adds something invariant.
    fn counter(&self, sums: &mut Sums, value: Value) -> Option<Affine> {
        let Origin::Param(block, position) = self.graph.origins.of(value) else { return None };
        let mut edges =
            self.graph.body.edges(self.latch).iter().filter(|edge| edge.target == block);
        let back =
            edges.next().filter(|_| block == self.cycle.header() && edges.next().is_none())?;
        let [first, next] =
            [self.entry, back].map(|edge| sums.of(self.graph, edge.args[position as usize]));
        let now = sums.of(self.graph, value)?;
        let stride = sums.add(self.cycle.flow, next?, -1, now)?;
        self.varying_terms(sums, stride).is_empty().then_some(Affine { first: first?, stride })
    }

    fn product(&self, sums: &mut Sums, a: Sum, b: Sum) -> Option<Affine> {
        let (varying, factor) = match (self.affine(sums, a)?, self.affine(sums, b)?) {
            (varying, Affine { first, stride: Sum::ZERO })
            | (Affine { first, stride: Sum::ZERO }, varying) => (varying, first),
            _ => return None,
        };
        let mut scale = |sum| sums.multiply(self.cycle.flow, sum, factor);
        Some(Affine { first: scale(varying.first)?, stride: scale(varying.stride)? })
    }

    /// The count that the last test of a 64-bit counter before the latch gives.
    pub(super) fn count(&self, sums: &mut Sums) -> Option<Count> {
        let dominators =
            std::iter::successors(Some(self.latch), |&block| self.cycle.flow.idom(block));
        dominators.take_while(|&block| self.cycle.contains(block)).find_map(|block| {
            let (cond, left, right) = self.condition_to_stay(sums, block)?;
            match (self.affine(sums, left)?, self.affine(sums, right)?) {
                (counter, Affine { first, stride: Sum::ZERO }) => {
                    self.count_to(sums, counter, cond, first)
                }
                (Affine { first, stride: Sum::ZERO }, counter) => {
                    self.count_to(sums, counter, mirror(cond), first)
                }
                _ => None,
            }
        })
    }

    /// The comparison that must hold at the end of `block` for the loop to go on.
    fn condition_to_stay(&self, sums: &mut Sums, block: BlockId) -> Option<(Cond, Sum, Sum)> {
        let body = self.graph.body;
        let (branch, [taken, other]) = (body.terminator(block)?, body.edges(block)) else {
            return None;
        };
        let (cond, compare) = match body[branch].opcode()? {
            Opcode::B_COND => {
                (Cond::from_imm(body[branch].imms[0])?, &body[flags::setter(body, branch)?])
            }
            Opcode::CBZ_X => (Cond::Eq, &body[branch]),
            Opcode::CBNZ_X => (Cond::Ne, &body[branch]),
            _ => return None,
        };
        let mut inputs =
            compare.input_positions().map(|it| sums.of_operand(self.graph, compare.operands[it]));
        let left = inputs.next()??;
        let right = match compare.opcode()? {
            Opcode::CMP_X | Opcode::SUBS_X => inputs.next()??,
            Opcode::CMP_X_IMM | Opcode::SUBS_X_IMM => Sum::constant(compare.imms[0]),
            Opcode::CBZ_X | Opcode::CBNZ_X => Sum::constant(0),
            _ => return None,
        };
        match [taken, other].map(|edge| self.cycle.contains(edge.target)) {
            [true, false] => Some((cond, left, right)),
            [false, true] => Some((cond.invert(), left, right)),
            _ => None,
        }
    }

    fn count_to(&self, sums: &mut Sums, counter: Affine, cond: Cond, bound: Sum) -> Option<Count> {
        let stride =
            counter.stride.as_constant().filter(|it| (-MAX_STRIDE..=MAX_STRIDE).contains(it))?;
        let (flow, sign, step) = (self.cycle.flow, stride.signum(), stride.abs());
        // The end of the counter's range, past which it wraps.
        let (limit, is_inclusive) = match (sign, cond) {
            (1, Cond::Lt | Cond::Le) => (Some(i64::MAX), cond == Cond::Le),
            (1, Cond::Lo | Cond::Ls) => (Some(-1), cond == Cond::Ls),
            (-1, Cond::Gt | Cond::Ge) => (Some(i64::MIN), cond == Cond::Ge),
            (-1, Cond::Hi | Cond::Hs) => (Some(0), cond == Cond::Hs),
            (1 | -1, Cond::Ne) if step.count_ones() == 1 => (None, false),
            _ => return None,
        };
        let mut from_to = |from: Sum, to: Sum| {
            if sign > 0 { sums.add(flow, to, -1, from) } else { sums.add(flow, from, -1, to) }
        };
        let distance = from_to(counter.first, bound)?;
        let overshoot = step - 1 + i64::from(is_inclusive);
        let condition = match (limit, distance.as_constant()) {
            _ if overshoot == 0 => None,
            (Some(limit), _) => {
                Some([from_to(bound, Sum::constant(limit))?, Sum::constant(overshoot)])
            }
            (None, Some(distance)) => Some([0, distance & overshoot].map(Sum::constant)),
            (None, None) => Some([
                Sum::constant(0),
                sums.apply(flow, Opcode::AND_X_IMM, &[distance], &[overshoot])?,
            ]),
        };
        let (way, shift) = (distance.plus(overshoot), step.ilog2());
        let rounds = match way.as_constant() {
            _ if shift == 0 => way,
            Some(way) => Sum::constant(way / step),
            None => sums.apply(flow, Opcode::LSR_X_IMM, &[way], &[shift.into()])?,
        };
        Some(Count { distance, step, rounds, condition })
    }
}

/// The condition that holds of `b` and `a` when `cond` holds of `a` and `b`.
fn mirror(cond: Cond) -> Cond {
    const PAIRS: [[Cond; 2]; 4] =
        [[Cond::Lt, Cond::Gt], [Cond::Le, Cond::Ge], [Cond::Lo, Cond::Hi], [Cond::Ls, Cond::Hs]];
    let pair = PAIRS.into_iter().find(|pair| pair.contains(&cond));
    pair.map_or(cond, |[a, b]| if cond == a { b } else { a })
}
