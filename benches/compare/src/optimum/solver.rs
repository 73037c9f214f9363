//! Talks to the program in `solver/`: a line of JSON for a function, and one back.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use regsplit_peer::dropin::{
    Allocation, Block, Edit, Function, Operand, OperandConstraint, OperandKind, OperandPos, Output,
    PReg, PRegSet, ProgPoint, SpillSlot, VReg,
};
use regsplit_peer::{Case, block_weights};
use serde::Deserialize;
use serde_json::{Value, json};

/// Every spill slot of a solution has room for a vector, in the client's units.
const SLOT_UNITS: usize = 2;

pub(super) struct Solver {
    child: Child,
    answers: BufReader<ChildStdout>,
}

pub(super) struct Solution {
    /// No allocation of the model costs less than this, in weighted moves.
    pub(super) bound: f64,
    /// The best allocation that was found.
    pub(super) output: Option<Output>,
}

#[derive(Deserialize)]
struct Answer {
    bound: f64,
    insts: Option<Vec<AnsweredInst>>,
}

/// A place is a register's index, or -1 - n for the nth spill slot.
#[derive(Deserialize)]
struct AnsweredInst {
    moves: Vec<(isize, isize)>,
    places: Vec<isize>,
}

impl Solver {
    pub(super) fn start(command: &[String]) -> Result<Self, Box<dyn Error>> {
        let mut process = Command::new(&command[0]);
        process.args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = process.spawn().map_err(|error| format!("{}: {error}", command[0]))?;
        let answers = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok(Self { child, answers })
    }

    pub(super) fn solve(&mut self, case: &Case) -> Result<Solution, Box<dyn Error>> {
        writeln!(self.child.stdin.as_ref().expect("it is piped"), "{}", describe(case))?;
        let mut line = String::new();
        if self.answers.read_line(&mut line)? == 0 {
            return Err("the solver has stopped".into());
        }
        let Answer { bound, insts } = serde_json::from_str(&line)?;
        Ok(Solution { bound, output: insts.as_deref().map(to_output) })
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        _ = self.child.wait();
    }
}

fn describe(case: &Case) -> Value {
    let (func, env) = (&case.ours, case.ours.machine_env());
    let mut values = BTreeMap::new();
    let mut number = |vreg: VReg| {
        values.insert(vreg.vreg(), vreg.class() as u8);
        vreg.vreg()
    };
    let mut blocks = Vec::new();
    for (block, weight) in (0..).map(Block).zip(block_weights(func)) {
        let (range, mut insts, mut edges) = (func.block_insns(block), Vec::new(), Vec::new());
        for inst in range.iter() {
            let operands = func.inst_operands(inst).iter();
            let operands: Vec<_> = operands.map(|&op| describe_operand(op, &mut number)).collect();
            insts.push(
                json!({ "operands": operands, "clobbers": indices(func.inst_clobbers(inst)) }),
            );
        }
        for (index, succ) in func.block_succs(block).iter().enumerate() {
            let args = func.branch_blockparams(block, range.last(), index);
            edges.push((succ.index(), Vec::from_iter(args.iter().copied().map(&mut number))));
        }
        let params = Vec::from_iter(func.block_params(block).iter().copied().map(&mut number));
        blocks.push(
            json!({ "weight": weight as u64, "params": params, "insts": insts, "edges": edges }),
        );
    }
    let banks = env.preferred_regs_by_class.iter().zip(&env.non_preferred_regs_by_class);
    let banks =
        banks.map(|(&a, &b)| json!({ "caller_saved": indices(a), "callee_saved": indices(b) }));
    json!({ "banks": Vec::from_iter(banks), "blocks": blocks, "values": Vec::from_iter(values) })
}

fn describe_operand(operand: Operand, number: impl FnOnce(VReg) -> usize) -> Value {
    let constraint = operand.constraint();
    let places = match constraint {
        OperandConstraint::FixedReg(reg) => Some(vec![reg.index()]),
        OperandConstraint::Limit(count) => {
            Some((0..count).map(|number| PReg::new(number, operand.class()).index()).collect())
        }
        OperandConstraint::Stack => Some(Vec::new()),
        _ => None,
    };
    json!({
        "value": operand.as_fixed_nonallocatable().is_none().then(|| number(operand.vreg())),
        "is_def": operand.kind() == OperandKind::Def,
        "is_late": operand.pos() == OperandPos::Late,
        "places": places,
        "may_be_in_slot": matches!(constraint, OperandConstraint::Any | OperandConstraint::Stack),
        "reuses": if let OperandConstraint::Reuse(input) = constraint { Some(input) } else { None },
    })
}

fn indices(regs: PRegSet) -> Vec<usize> {
    regs.into_iter().map(PReg::index).collect()
}

fn to_output(insts: &[AnsweredInst]) -> Output {
    let (mut output, mut units) = (Output::default(), 0);
    let mut allocation = |place: isize| match usize::try_from(place) {
        Ok(index) => Allocation::reg(PReg::from_index(index)),
        Err(_) => {
            let end = place.unsigned_abs() * SLOT_UNITS;
            units = end.max(units);
            Allocation::stack(SpillSlot::new(end - SLOT_UNITS))
        }
    };
    for (inst, answered) in (0..).map(regsplit_peer::dropin::Inst).zip(insts) {
        for &(from, to) in &answered.moves {
            let edit = Edit::Move { from: allocation(from), to: allocation(to) };
            output.edits.push((ProgPoint::before(inst), edit));
        }
        output.inst_alloc_offsets.push(output.allocs.len() as u32);
        output.allocs.extend(answered.places.iter().copied().map(&mut allocation));
    }
    Output { num_spillslots: units, ..output }
}
