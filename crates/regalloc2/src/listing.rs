//! A function as text for people, with or without its allocation.

use core::fmt;

use crate::{Block, Edit, Function, Inst, InstOrEdit, Output, VReg};

pub(crate) struct Listing<'a> {
    pub(crate) func: &'a dyn Function,
    pub(crate) output: Option<&'a Output>,
}

impl Listing<'_> {
    fn write_block(&self, f: &mut fmt::Formatter<'_>, block: Block) -> fmt::Result {
        write_target(f, block, self.func.block_params(block))?;
        writeln!(f, "{}:", if self.func.is_block_cold(block) { " cold" } else { "" })?;
        let insts = self.func.block_insns(block);
        for step in self.output.unwrap_or(&Output::default()).insts_and_edits(insts) {
            match step {
                InstOrEdit::Inst(inst) => self.write_inst(f, inst)?,
                InstOrEdit::Edit(Edit::Move { from, to }) => writeln!(f, "      {to} <- {from}")?,
            }
        }
        for (index, &succ) in self.func.block_succs(block).iter().enumerate() {
            f.write_str("  -> ")?;
            write_target(f, succ, self.func.branch_blockparams(block, insts.last(), index))?;
            writeln!(f)?;
        }
        Ok(())
    }

    fn write_inst(&self, f: &mut fmt::Formatter<'_>, inst: Inst) -> fmt::Result {
        write!(f, "  inst{}:", inst.0)?;
        for (position, operand) in self.func.inst_operands(inst).iter().enumerate() {
            write!(f, "{} {operand}", if position == 0 { "" } else { "," })?;
            if let Some(output) = self.output {
                write!(f, " = {}", output.inst_allocs(inst)[position])?;
            }
        }
        match self.func.inst_clobbers(inst) {
            clobbers if clobbers.len() == 0 => writeln!(f),
            clobbers => writeln!(f, " clobbers {clobbers}"),
        }
    }
}

fn write_target(f: &mut fmt::Formatter<'_>, block: Block, vregs: &[VReg]) -> fmt::Result {
    write!(f, "block{}(", block.0)?;
    for (position, vreg) in vregs.iter().enumerate() {
        write!(f, "{}{vreg}", if position == 0 { "" } else { ", " })?;
    }
    f.write_str(")")
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (0..self.func.num_blocks()).try_for_each(|block| self.write_block(f, Block::new(block)))
    }
}
