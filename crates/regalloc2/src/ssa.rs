//! The check behind [`RegallocOptions::validate_ssa`](crate::RegallocOptions::validate_ssa).

use alloc::vec::Vec;

use cranelift_entity::SecondaryMap;
use regsplit_contract::analysis::{DepthFirst, Dominators};
use regsplit_contract::{self as ir, Value};

use crate::bridge::{Lowering, Relaid};
use crate::{Block, Function, Inst, MachineEnv, PRegSet, RegAllocError};

mod sealed {
    /// Stands for an analysis of the published crate, whose type a client cannot name either.
    #[derive(Debug, Default)]
    pub struct CFGInfo(());
}

/// Checks that the blocks of `f` end properly, and that each virtual register has one definition,
/// which dominates its uses. Unreachable code is exempt. Pass `&Default::default()` for `_cfg`.
pub fn validate_ssa<F: Function>(f: &F, _cfg: &sealed::CFGInfo) -> Result<(), RegAllocError> {
    let no_registers = MachineEnv {
        preferred_regs_by_class: [PRegSet::empty(); 3],
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let (relaid, mut lowering) = (Relaid::new(f)?, Lowering::default());
    let function = lowering.lower::<dyn Function>(&relaid, &no_registers);
    function
        .map_err(|refusal| refusal.after_relaying())
        .and_then(|function| validate::<dyn Function>(&relaid, &function, &lowering))
        .map_err(|error| relaid.restore_error(error))
}

/// Validates `func`, which `lowering` has just turned into `function`.
pub(crate) fn validate<F: Function + ?Sized>(
    func: &F,
    function: &ir::Function,
    lowering: &Lowering,
) -> Result<(), RegAllocError> {
    for block in (0..func.num_blocks()).map(Block::new) {
        let insts = func.block_insns(block);
        let ends = |inst| func.is_branch(inst) || func.is_ret(inst);
        if insts.iter().find(|&inst| ends(inst)) != Some(insts.last()) {
            return Err(RegAllocError::BB(block));
        }
    }
    find_definitions(function).and_then(|sites| check_uses(function, &sites)).map_err(
        |(value, inst)| {
            let inst = inst.map_or(Inst::invalid(), |inst| Inst(inst.as_u32()));
            RegAllocError::SSA(lowering.vreg(value), inst)
        },
    )
}

/// A value's block, and its instruction unless it is a parameter.
type Sites = SecondaryMap<Value, Option<(ir::Block, Option<ir::Inst>)>>;
type Violation = (Value, Option<ir::Inst>);

fn find_definitions(function: &ir::Function) -> Result<Sites, Violation> {
    let mut sites = Sites::new();
    for block in function.blocks() {
        let params = function.params(block).iter().map(|&param| (param, None));
        let results = function.insts(block).iter().flat_map(|inst| {
            let writes = function.operands(inst).iter().filter(|op| op.access().writes());
            writes.filter_map(move |operand| Some((operand.value()?, Some(inst))))
        });
        for (value, inst) in params.chain(results) {
            if sites[value].replace((block, inst)).is_some() {
                return Err((value, inst));
            }
        }
    }
    Ok(sites)
}

fn check_uses(function: &ir::Function, sites: &Sites) -> Result<(), Violation> {
    let (mut order, mut dominators) = (DepthFirst::default(), Dominators::default());
    order.compute(function.cfg());
    dominators.compute(function.cfg(), &order);
    for block in function.blocks() {
        let is_defined_before = |value: Value, point: ir::Inst| match sites[value] {
            Some((home, inst)) if home == block => inst < Some(point),
            Some((home, _)) => dominators.dominates(home, block),
            None => false,
        };
        let insts = function.insts(block);
        for inst in insts.iter() {
            let reads = function.operands(inst).iter().filter(|op| op.access().reads());
            let mut values = reads.filter_map(|operand| operand.value());
            if let Some(value) = values.find(|&value| !is_defined_before(value, inst)) {
                return Err((value, Some(inst)));
            }
        }
        let mut args = function.edges(block).flat_map(|(_, args)| args);
        if let Some(&value) = args.find(|&&value| !is_defined_before(value, insts.end())) {
            return Err((value, Some(function.terminator(block))));
        }
    }
    Ok(())
}
