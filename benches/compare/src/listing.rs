//! Prints one allocated function, tersely, with the weights that the overhead gives its blocks.

use std::mem::take;

use regsplit_peer::dropin::{
    Allocation, Block, Edit, Function, Inst, InstOrEdit, Operand, OperandConstraint, OperandKind,
    Output, VReg,
};
use regsplit_peer::{Case, Cost, block_weights};

/// The widest that a column gets. A longer line pushes its neighbour aside.
const COLUMN: usize = 56;

/// The text of one allocation: a group of lines for each instruction, block heading and ending.
pub(crate) struct Listing(Vec<Vec<String>>);

impl Listing {
    pub(crate) fn new(title: &str, case: &Case, output: &Output) -> Self {
        let func = &case.ours;
        let mut groups = vec![vec![format!("== {title}")]];
        for (block, weight) in (0..).map(Block).zip(block_weights(func)) {
            let cold = if func.is_block_cold(block) { ", cold" } else { "" };
            let name = target(block, func.block_params(block));
            groups.push(vec![format!("{name}: weight {weight}{cold}")]);
            let mut edits = Vec::new();
            for step in output.block_insts_and_edits(func, block) {
                match step {
                    InstOrEdit::Inst(inst) => {
                        groups.extend([take(&mut edits), vec![inst_line(func, output, inst)]]);
                    }
                    InstOrEdit::Edit(edit) => edits.push(edit_line(edit)),
                }
            }
            for (index, &succ) in func.block_succs(block).iter().enumerate() {
                let args = func.branch_blockparams(block, func.block_insns(block).last(), index);
                edits.push(format!("        -> {}", target(succ, args)));
            }
            groups.push(edits);
        }
        let overhead = Cost::of(case, output).overhead();
        groups.push(vec![format!("overhead {:.3} = {:.3?}", overhead.total(), overhead.parts())]);
        Self(groups)
    }
}

/// Prints listings of one function side by side, with each instruction on one row.
pub(crate) fn print(listings: &[Listing]) {
    for group in 0..listings[0].0.len() {
        let columns = || listings.iter().map(|listing| &listing.0[group]);
        for row in 0..columns().map(Vec::len).max().unwrap_or(0) {
            let cells = columns().map(|lines| lines.get(row).map_or("", String::as_str));
            let cells: Vec<_> = cells.map(|cell| format!("{cell:COLUMN$}")).collect();
            println!("{}", cells.join(" | ").trim_end());
        }
    }
}

fn edit_line(&Edit::Move { from, to }: &Edit) -> String {
    let kind = match (from.is_stack(), to.is_stack()) {
        (true, _) => "RELOAD",
        (_, true) => "SPILL",
        _ => "MOVE",
    };
    format!("        {kind} {to} <- {from}")
}

fn target(block: Block, vregs: &[VReg]) -> String {
    let vregs: Vec<_> = vregs.iter().map(VReg::to_string).collect();
    format!("block{}({})", block.0, vregs.join(", "))
}

fn inst_line(func: &impl Function, output: &Output, inst: Inst) -> String {
    let of_kind = |kind| {
        let placed = func.inst_operands(inst).iter().zip(output.inst_allocs(inst));
        let placed = placed.filter(|(op, _)| op.kind() == kind).map(|(&op, &at)| operand(op, at));
        placed.collect::<Vec<_>>().join(", ")
    };
    let call = if func.inst_clobbers(inst).len() > 0 { "call " } else { "" };
    format!("{:6}  {} = {call}{}", inst.0, of_kind(OperandKind::Def), of_kind(OperandKind::Use))
}

/// `v7:p3i`, with a `!` if the register is fixed, or else any constraint other than a register.
fn operand(operand: Operand, place: Allocation) -> String {
    match operand.constraint() {
        _ if operand.as_fixed_nonallocatable().is_some() => place.to_string(),
        OperandConstraint::Reg => format!("{}:{place}", operand.vreg()),
        OperandConstraint::FixedReg(_) => format!("{}:{place}!", operand.vreg()),
        other => format!("{}:{place} {other}", operand.vreg()),
    }
}
