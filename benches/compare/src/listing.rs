//! Prints one allocated function, tersely, with the weights that the overhead gives its blocks.

use regsplit_peer::dropin::{
    Allocation, Block, Edit, Function, Inst, InstOrEdit, Operand, OperandConstraint, OperandKind,
    Output, VReg,
};
use regsplit_peer::{Case, Cost, block_weights};

pub(crate) fn print(case: &Case, output: &Output) {
    let func = &case.ours;
    for (block, weight) in (0..).map(Block).zip(block_weights(func)) {
        let cold = if func.is_block_cold(block) { ", cold" } else { "" };
        println!("{}: weight {weight}{cold}", target(block, func.block_params(block)));
        for step in output.block_insts_and_edits(func, block) {
            match step {
                InstOrEdit::Inst(inst) => print_inst(func, output, inst),
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    let kind = match (from.is_stack(), to.is_stack()) {
                        (true, _) => "RELOAD",
                        (_, true) => "SPILL",
                        _ => "MOVE",
                    };
                    println!("        {kind} {to} <- {from}");
                }
            }
        }
        for (index, &succ) in func.block_succs(block).iter().enumerate() {
            let args = func.branch_blockparams(block, func.block_insns(block).last(), index);
            println!("        -> {}", target(succ, args));
        }
    }
    println!("{:.3?}\n", Cost::of(case, output).overhead());
}

fn target(block: Block, vregs: &[VReg]) -> String {
    let vregs: Vec<_> = vregs.iter().map(VReg::to_string).collect();
    format!("block{}({})", block.0, vregs.join(", "))
}

fn print_inst(func: &impl Function, output: &Output, inst: Inst) {
    let of_kind = |kind| {
        let placed = func.inst_operands(inst).iter().zip(output.inst_allocs(inst));
        let placed = placed.filter(|(op, _)| op.kind() == kind).map(|(&op, &at)| operand(op, at));
        placed.collect::<Vec<_>>().join(", ")
    };
    let call = if func.inst_clobbers(inst).len() > 0 { "call " } else { "" };
    println!("{:6}  {} = {call}{}", inst.0, of_kind(OperandKind::Def), of_kind(OperandKind::Use));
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
