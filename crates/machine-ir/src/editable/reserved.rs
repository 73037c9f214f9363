//! Copy propagation for reserved registers, which the coalescer cannot join with a value.
//!
//! ```text
//!     %context = copy x28
//!     %a = ldr_x %context, 8      =>      %a = ldr_x x28, 8
//! ```
//!
//! A copy goes if every reader can name the register, and nothing may write that on a path from the
//! copy to a reader. A call or a poll may: the register belongs to the runtime.

use alloc::{collections::BTreeMap, vec::Vec};

use cranelift_entity::{EntityRef, SecondaryMap};

use super::{BlockId, Body, InstData, InstId, Op, Reg, Survey};
use crate::aarch64::{self, LR};
use crate::{Access, Constraint, Operand, PReg, RegSet, Value};

/// How many edges are followed for each instruction of the function, over all copies. With fewer, some
/// that live long are kept; without a limit, many such take quadratic time.
const STEPS_PER_INST: usize = 16;

/// A copy that may go.
struct Candidate {
    copy: InstId,
    reg: PReg,
    readers: Vec<InstId>,
}

impl Body {
    /// Removes the copies of reserved registers that are only read. The body must be valid.
    pub(super) fn forward_reserved_registers(&mut self, survey: &Survey) {
        // A stored allocation, a watch and a function that was thawed are about the values as they are.
        let is_fixed = self.is_allocated || !self.watches.is_empty() || survey.has_opaque;
        if !survey.has_copies_of_registers || is_fixed || !aarch64::has_classes(&self.reg_file) {
            return;
        }
        let mut candidates = candidates(self);
        if candidates.is_empty() {
            return;
        }
        let mut paths = Paths::new(self, candidates.values().map(|it| it.reg).collect());
        candidates.retain(|_, candidate| paths.keep_register(self, candidate));
        for (value, Candidate { copy, reg, readers }) in candidates {
            self.remove(copy);
            for reader in readers {
                let data = &mut self[reader];
                let operands = data.operands.iter_mut().filter(|it| it.value() == Some(value));
                operands.for_each(|operand| *operand = Operand::physical(reg, Access::Read));
                // The inputs of a rematerialised instruction are values.
                data.remat = None;
            }
        }
    }
}

/// The value that `data` defines, and the reserved register that it copies there.
#[inline]
fn copied_register(body: &Body, data: &InstData) -> Option<(Value, PReg)> {
    let (Op::Copy, &[to, from]) = (&data.op, &data.operands[..]) else { return None };
    let (Some(Reg::Value(value)), Some(Reg::Physical(reg))) = (Reg::of(to), Reg::of(from)) else {
        return None;
    };
    let (file, usual) =
        (&body.reg_file, [Operand::def(value), Operand::physical(reg, Access::Read)]);
    let is_reserved = reg != LR && !(file.allocatable | file.scratch | file.memory).contains(reg);
    let info = (value.index() < body.values().len()).then(|| file.class(body.class(value)))?;
    let is_plain = [to, from] == usual && data.site.is_none() && data.remat.is_none();
    (is_reserved && is_plain && (info.bank, info.lanes) == (reg.bank(), 1)).then_some((value, reg))
}

/// The values that only a copy of a reserved register defines, and whose readers can all name that.
fn candidates(body: &Body) -> BTreeMap<Value, Candidate> {
    let mut candidates = BTreeMap::from_iter(body.all_insts().filter_map(|copy| {
        let (value, reg) = copied_register(body, &body[copy])?;
        Some((value, Candidate { copy, reg, readers: Vec::new() }))
    }));
    for (inst, data) in body.all_insts().map(|inst| (inst, &body[inst])) {
        for (position, value) in data.operands.iter().map(|it| it.value()).enumerate() {
            let Some((value, candidate)) =
                value.and_then(|it| Some((it, candidates.get_mut(&it)?)))
            else {
                continue;
            };
            if can_name(body, data, position, candidate.reg) {
                candidate.readers.push(inst);
            } else if inst != candidate.copy {
                candidates.remove(&value);
            }
        }
        data.edges.iter().flat_map(|edge| &edge.args).for_each(|arg| _ = candidates.remove(arg));
    }
    let params = body.blocks().flat_map(|block| &body[block].params).copied();
    let moving =
        body.references.iter().flat_map(|(&value, it)| it.base().into_iter().chain([value]));
    params.chain(moving).for_each(|value| _ = candidates.remove(&value));
    candidates
}

/// Whether the operand at `position` is a plain read, which `reg` could replace.
fn can_name(body: &Body, data: &InstData, position: usize, reg: PReg) -> bool {
    let operand = data.operands[position];
    if operand.value().is_none_or(|value| operand != Operand::read(value)) {
        return false;
    }
    if let (Op::Copy, &[to, _], 1) = (&data.op, &data.operands[..], position) {
        let classes = [to, operand].map(|it| it.value().map(|value| body.class(value)));
        return classes[0] == classes[1]
            && to.value().is_some_and(|it| !body.references.contains_key(&it));
    }
    let field = data.opcode().or(data.exit_test()).and_then(|it| it.desc().regs().get(position));
    field.is_some_and(|field| field.access() == Access::Read && field.accepts(reg))
}

/// The registers that `data` may change.
fn written_registers(data: &InstData, all: RegSet) -> RegSet {
    if matches!(data.op, Op::Call | Op::Poll(_) | Op::Raw(_)) {
        return all;
    }
    let written = data.operands.iter().filter(|operand| operand.access().writes());
    let fixed = written.filter_map(|operand| match operand.constraint() {
        Constraint::Fixed(reg) => Some(reg),
        _ => None,
    });
    fixed.collect::<RegSet>() & all
}

/// Walks back from the readers of a copy to the copy, as liveness does.
struct Paths {
    preds: SecondaryMap<BlockId, Vec<BlockId>>,
    /// Where each instruction is in the layout.
    positions: SecondaryMap<InstId, u32>,
    /// The positions at which each register may be written, ascending.
    writes: BTreeMap<PReg, Vec<u32>>,
    /// For each block, the latest copy that was found to be live at its end.
    live_out: SecondaryMap<BlockId, Option<InstId>>,
    steps_left: usize,
}

impl Paths {
    fn new(body: &Body, regs: RegSet) -> Self {
        let (mut preds, mut positions) = (SecondaryMap::<_, Vec<_>>::new(), SecondaryMap::new());
        let mut writes = BTreeMap::from_iter(regs.iter().map(|reg| (reg, Vec::new())));
        for block in body.blocks() {
            body.edges(block).iter().for_each(|edge| preds[edge.target].push(block));
        }
        for (inst, position) in body.all_insts().zip(0..) {
            positions[inst] = position;
            for reg in written_registers(&body[inst], regs).iter() {
                writes.entry(reg).or_default().push(position);
            }
        }
        let steps_left = STEPS_PER_INST * body.inst_id_count();
        Self { preds, positions, writes, live_out: SecondaryMap::new(), steps_left }
    }

    /// Whether every path to a reader passes the copy, and does not write its register after that.
    fn keep_register(&mut self, body: &Body, candidate: &Candidate) -> bool {
        let &Candidate { copy, reg, ref readers } = candidate;
        let (positions, writes) = (&self.positions, &self.writes[&reg]);
        let is_written = |start: u32, end: u32| {
            writes.get(writes.partition_point(|&it| it < start)).is_some_and(|&it| it < end)
        };
        let block_of = |inst| body.block_of(inst).expect("the instruction is in the layout");
        // Each entry is a block, and the position in it before which the value is needed.
        let mut worklist = Vec::from_iter(readers.iter().map(|&it| (block_of(it), positions[it])));
        while let Some((block, end)) = worklist.pop() {
            let has_copy = block == block_of(copy) && positions[copy] < end;
            let first = if has_copy { Some(copy) } else { body.insts(block).next() };
            if first.is_none_or(|first| is_written(positions[first], end)) {
                return false;
            } else if has_copy {
                continue;
            } else if Some(block) == body.entry() || self.steps_left < self.preds[block].len() {
                return false;
            }
            self.steps_left -= self.preds[block].len();
            for &pred in &self.preds[block] {
                if self.live_out[pred].replace(copy) != Some(copy) {
                    worklist.extend(body.terminator(pred).map(|last| (pred, positions[last] + 1)));
                }
            }
        }
        true
    }
}
