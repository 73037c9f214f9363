//! A client's function, written block by block.

use regalloc2::checker::{Checker, CheckerErrors};
use regalloc2::{
    Algorithm, Allocation, Block, Function, Inst, InstRange, MachineEnv, Operand,
    OperandConstraint, Output, PReg, PRegSet, RegAllocError, RegClass, RegallocOptions, VReg,
};

pub(crate) fn v(number: usize) -> VReg {
    VReg::new(number, RegClass::Int)
}

pub(crate) fn float(number: usize) -> VReg {
    VReg::new(number, RegClass::Float)
}

pub(crate) fn p(number: usize) -> PReg {
    PReg::new(number, RegClass::Int)
}

pub(crate) fn at(number: usize) -> Allocation {
    Allocation::reg(p(number))
}

pub(crate) fn def(number: usize) -> Operand {
    Operand::reg_def(v(number))
}

pub(crate) fn read(number: usize) -> Operand {
    Operand::reg_use(v(number))
}

pub(crate) fn under(constraint: OperandConstraint, operand: Operand) -> Operand {
    Operand::new(operand.vreg(), constraint, operand.kind(), operand.pos())
}

/// A machine with `count` integer and as many floating-point registers.
pub(crate) fn machine(count: usize) -> MachineEnv {
    let regs = |class| (0..count).map(|number| PReg::new(number, class)).collect();
    MachineEnv {
        preferred_regs_by_class: [regs(RegClass::Int), regs(RegClass::Float), PRegSet::empty()],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct BlockData {
    pub(crate) insts: InstRange,
    params: Vec<VReg>,
    succs: Vec<Block>,
    args: Vec<Vec<VReg>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Client {
    pub(crate) blocks: Vec<BlockData>,
    pub(crate) entry: usize,
    pub(crate) labels: Vec<(VReg, Inst, Inst, u32)>,
    pub(crate) clobbers: Vec<(usize, PReg)>,
    pub(crate) cold: Vec<usize>,
    pub(crate) named_by_last_slot: bool,
    pub(crate) multiple_defs: bool,
    insts: Vec<Vec<Operand>>,
    /// For each instruction that ends a block, whether it branches.
    ends: Vec<Option<bool>>,
    preds: Vec<Vec<Block>>,
}

impl Client {
    /// More virtual registers than any test uses.
    pub(crate) const VREGS: usize = 1000;

    /// One block, whose last instruction returns.
    pub(crate) fn straight(insts: &[&[Operand]]) -> Self {
        Self::default().block(&[], insts, &[])
    }

    pub(crate) fn block(
        mut self,
        params: &[VReg],
        insts: &[&[Operand]],
        edges: &[(usize, &[VReg])],
    ) -> Self {
        let start = Inst::new(self.insts.len());
        self.insts.extend(insts.iter().map(|operands| operands.to_vec()));
        self.ends
            .extend((1..=insts.len()).map(|n| (n == insts.len()).then_some(!edges.is_empty())));
        for &(target, _) in edges {
            self.preds.resize(self.preds.len().max(target + 1), Vec::new());
            self.preds[target].push(Block::new(self.blocks.len()));
        }
        self.blocks.push(BlockData {
            insts: InstRange::new(start, Inst::new(self.insts.len())),
            params: params.to_vec(),
            succs: edges.iter().map(|edge| Block::new(edge.0)).collect(),
            args: edges.iter().map(|edge| edge.1.to_vec()).collect(),
        });
        self
    }

    /// Makes `inst` claim to return.
    pub(crate) fn returning_at(mut self, inst: usize) -> Self {
        self.ends[inst] = Some(false);
        self
    }

    /// Allocates at both efforts, checks both results, and returns that of the full effort.
    #[track_caller]
    pub(crate) fn allocate(&self, env: &MachineEnv) -> Output {
        let [_, output] = [Algorithm::Fastalloc, Algorithm::Ion].map(|algorithm| {
            let options = RegallocOptions { algorithm, validate_ssa: true, verbose_log: true };
            let output = regalloc2::run(self, env, &options).unwrap();
            self.check(env, &output).unwrap();
            output
        });
        output
    }

    #[track_caller]
    pub(crate) fn refusal(&self, validate_ssa: bool) -> RegAllocError {
        let options = RegallocOptions { validate_ssa, ..RegallocOptions::default() };
        regalloc2::run(self, &machine(2), &options).unwrap_err()
    }

    pub(crate) fn check(&self, env: &MachineEnv, output: &Output) -> Result<(), CheckerErrors> {
        let mut checker = Checker::new(self, env);
        checker.prepare(output);
        checker.run()
    }
}

impl Function for Client {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }
    fn entry_block(&self) -> Block {
        Block::new(self.entry)
    }
    fn block_insns(&self, block: Block) -> InstRange {
        self.blocks[block.index()].insts
    }
    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].succs
    }
    fn block_preds(&self, block: Block) -> &[Block] {
        self.preds.get(block.index()).map_or(&[], Vec::as_slice)
    }
    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }
    fn is_ret(&self, inst: Inst) -> bool {
        self.ends[inst.index()] == Some(false)
    }
    fn is_branch(&self, inst: Inst) -> bool {
        self.ends[inst.index()] == Some(true)
    }
    fn branch_blockparams(&self, block: Block, _: Inst, succ: usize) -> &[VReg] {
        &self.blocks[block.index()].args[succ]
    }
    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.insts[inst.index()]
    }
    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        self.clobbers.iter().filter(|site| site.0 == inst.index()).map(|site| site.1).collect()
    }
    fn num_vregs(&self) -> usize {
        Self::VREGS
    }
    fn debug_value_labels(&self) -> &[(VReg, Inst, Inst, u32)] {
        &self.labels
    }
    fn spillslot_size(&self, class: RegClass) -> usize {
        match class {
            RegClass::Int => 1,
            RegClass::Float => 2,
            RegClass::Vector => panic!("like Cranelift, this client has no size for vectors"),
        }
    }
    fn multi_spillslot_named_by_last_slot(&self) -> bool {
        self.named_by_last_slot
    }
    fn allow_multiple_vreg_defs(&self) -> bool {
        self.multiple_defs
    }
    fn is_block_cold(&self, block: Block) -> bool {
        self.cold.contains(&block.index())
    }
}
