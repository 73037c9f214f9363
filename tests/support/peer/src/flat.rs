//! A flat regsplit function in regalloc2's terms.

use dropin::{
    Block, Function, Inst, InstRange, MachineEnv, Operand, OperandConstraint, OperandKind,
    OperandPos, PReg, PRegSet, RegClass, VReg,
};
use regsplit_machine_ir::{self as ir, Access, Bank, Constraint, RegMask, RegSet};

use crate::{Case, Error};

const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

impl Case {
    /// [`Case::from_flat`], if the function is in SSA form and regalloc2 can express it.
    pub fn from_ssa(function: &ir::Function) -> Option<Self> {
        let written = function.all_operands().iter().filter(|operand| operand.access().writes());
        let params = function.blocks().flat_map(|block| function.params(block)).copied();
        let mut defined: Vec<_> =
            written.filter_map(|operand| operand.value()).chain(params).collect();
        defined.sort_unstable();
        defined.is_sorted_by(|a, b| a < b).then(|| Self::from_flat(function).ok())?
    }

    /// Restates `function`, which must be in SSA form.
    ///
    /// Edges get a block of their own where regalloc2 demands it. What it has no word for is lost:
    /// frequencies and remats go, a copy is an ordinary instruction, a partial clobber is a whole
    /// one, and a bank's values all have its largest size.
    ///
    /// # Errors
    /// If it has a tuple, an operand that is modified, undefined or physical, or a class that is
    /// not a bank's first 2^n registers.
    pub fn from_flat(function: &ir::Function) -> Result<Self, Error> {
        let mut restated = Restated { vreg_count: function.value_count(), ..Restated::default() };
        for info in (0..function.value_count()).map(|n| function.class_info(value(n))) {
            let units = &mut restated.slot_units[info.bank.index()];
            *units = usize::from(info.lane_bytes.div_ceil(8)).max(*units);
        }
        restated.add_blocks(function)?;
        Ok(Self::from_dropin(&restated, machine_env(function.reg_file())))
    }
}

fn value(number: usize) -> ir::Value {
    ir::Value::from_u32(number as u32)
}

fn preg(reg: ir::PReg) -> PReg {
    PReg::from_index(reg.index())
}

fn machine_env(file: &ir::RegFile) -> MachineEnv {
    let of_bank = |set: RegSet, bank| set.iter().filter(move |reg| reg.bank() == bank).map(preg);
    let by_class = |set| Bank::ALL.map(|bank| of_bank(set, bank).collect());
    MachineEnv {
        preferred_regs_by_class: by_class(file.allocatable - file.callee_saved),
        non_preferred_regs_by_class: by_class(file.allocatable & file.callee_saved),
        scratch_by_class: Bank::ALL.map(|bank| of_bank(file.scratch, bank).next()),
        fixed_stack_slots: file.memory.iter().map(preg).collect(),
    }
}

fn vreg(function: &ir::Function, value: ir::Value) -> VReg {
    VReg::new(value.as_u32() as usize, CLASSES[function.class_info(value).bank.index()])
}

fn operand(function: &ir::Function, operand: ir::Operand) -> Option<Operand> {
    let value = operand.value().filter(|&value| function.class_info(value).lanes == 1)?;
    let (kind, pos) = match operand.access() {
        Access::Read => (OperandKind::Use, OperandPos::Early),
        Access::LateRead => (OperandKind::Use, OperandPos::Late),
        Access::Def => (OperandKind::Def, OperandPos::Late),
        Access::EarlyDef => (OperandKind::Def, OperandPos::Early),
        _ => return None,
    };
    let constraint = match operand.constraint() {
        Constraint::Reg => class_constraint(function.reg_file(), function.class(value))?,
        Constraint::Class(class) => class_constraint(function.reg_file(), class)?,
        Constraint::Fixed(reg) => OperandConstraint::FixedReg(preg(reg)),
        Constraint::Tied(input @ ..32) => OperandConstraint::Reuse(input.into()),
        Constraint::Any | Constraint::State => OperandConstraint::Any,
        Constraint::Stack | Constraint::StackState => OperandConstraint::Stack,
        _ => return None,
    };
    Some(Operand::new(vreg(function, value), constraint, kind, pos))
}

fn class_constraint(file: &ir::RegFile, class: ir::RegClass) -> Option<OperandConstraint> {
    let (all, wanted) = (file.allocatable[file.class(class).bank], file.allocatable_starts(class));
    if wanted == all {
        return Some(OperandConstraint::Reg);
    }
    let mut limits = (0..6).map(|log| 1u8 << log);
    let limit = limits.find(|limit| all & RegMask::range(0, limit - 1) == wanted)?;
    Some(OperandConstraint::Limit(limit.into()))
}

#[derive(Default)]
struct RestatedBlock {
    insts: std::ops::Range<usize>,
    params: Vec<VReg>,
    succs: Vec<Block>,
    args: Vec<Vec<VReg>>,
    preds: Vec<Block>,
    cold: bool,
}

#[derive(Default)]
struct Restated {
    blocks: Vec<RestatedBlock>,
    insts: Vec<(Vec<Operand>, PRegSet)>,
    /// For each instruction that ends a block, whether the block has successors.
    branches: Vec<Option<bool>>,
    vreg_count: usize,
    slot_units: [usize; 3],
}

impl Restated {
    /// Adds each block, followed by the blocks of its edges.
    fn add_blocks(&mut self, function: &ir::Function) -> Result<(), Error> {
        let mut entries = vec![0; function.block_count()];
        entries[0] = 1;
        for &succ in function.blocks().flat_map(|block| function.cfg().succs(block)) {
            entries[succ.as_u32() as usize] += 1;
        }
        let needs_block = |from, to: ir::Block| {
            let is_jump = function.cfg().succs(from).len() == 1
                && function.operands(function.terminator(from)).is_empty();
            !is_jump && entries[to.as_u32() as usize] > 1
        };
        let mut numbers = vec![Block(0)];
        for block in function.blocks() {
            let split = function.cfg().succs(block).iter().filter(|&&to| needs_block(block, to));
            numbers.push(Block::new(numbers[numbers.len() - 1].index() + 1 + split.count()));
        }

        let vregs = |values: &[ir::Value]| values.iter().map(|&v| vreg(function, v)).collect();
        for block in function.blocks() {
            let (params, cold) = (vregs(function.params(block)), function.is_cold(block));
            let insts = self.add_insts(function, block)?;
            let home = self.blocks.len();
            self.blocks.push(RestatedBlock { insts, params, cold, ..RestatedBlock::default() });
            for (target, args) in function.edges(block) {
                let mut from = home;
                if needs_block(block, target) {
                    from = self.add_edge_block(home, cold || function.is_cold(target));
                }
                self.blocks[from].succs.push(numbers[target.as_u32() as usize]);
                self.blocks[from].args.push(vregs(args));
            }
        }
        self.link();
        Ok(())
    }

    fn add_insts(
        &mut self,
        function: &ir::Function,
        block: ir::Block,
    ) -> Result<std::ops::Range<usize>, Error> {
        let start = self.insts.len();
        for inst in function.insts(block).iter() {
            let operands = function.operands(inst).iter().map(|&op| operand(function, op));
            let operands = operands.collect::<Option<Vec<_>>>();
            let operands =
                operands.ok_or_else(|| Error(format!("regalloc2 cannot express {inst}")))?;
            let clobbers = function.clobbers(inst).map(|lost| lost.whole | lost.upper);
            let mut clobbers: PRegSet = clobbers.unwrap_or_default().iter().map(preg).collect();
            for result in operands.iter().filter(|op| op.kind() == OperandKind::Def) {
                if let OperandConstraint::FixedReg(reg) = result.constraint() {
                    clobbers.remove(reg);
                }
            }
            self.insts.push((operands, clobbers));
        }
        Ok(start..self.insts.len())
    }

    /// Adds a block that only jumps, as the next successor of `from`.
    fn add_edge_block(&mut self, from: usize, cold: bool) -> usize {
        let (block, insts) = (self.blocks.len(), self.insts.len()..self.insts.len() + 1);
        self.insts.push(Default::default());
        self.blocks.push(RestatedBlock { insts, cold, ..RestatedBlock::default() });
        self.blocks[from].succs.push(Block::new(block));
        self.blocks[from].args.push(Vec::new());
        block
    }

    fn link(&mut self) {
        self.branches = vec![None; self.insts.len()];
        for index in 0..self.blocks.len() {
            let succs = self.blocks[index].succs.clone();
            self.branches[self.blocks[index].insts.end - 1] = Some(!succs.is_empty());
            for succ in succs {
                self.blocks[succ.index()].preds.push(Block::new(index));
            }
        }
    }
}

impl Function for Restated {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }
    fn entry_block(&self) -> Block {
        Block(0)
    }
    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }
    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].succs
    }
    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].preds
    }
    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }
    fn is_ret(&self, inst: Inst) -> bool {
        self.branches[inst.index()] == Some(false)
    }
    fn is_branch(&self, inst: Inst) -> bool {
        self.branches[inst.index()] == Some(true)
    }
    fn branch_blockparams(&self, block: Block, _: Inst, succ: usize) -> &[VReg] {
        &self.blocks[block.index()].args[succ]
    }
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.insts[inst.index()].0
    }
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.insts[inst.index()].1
    }
    fn num_vregs(&self) -> usize {
        self.vreg_count
    }
    fn spillslot_size(&self, class: RegClass) -> usize {
        self.slot_units[class as usize]
    }
    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].cold
    }
}
