//! The entry points.

use alloc::vec::Vec;
use core::fmt;

use regsplit_contract as ir;
use regsplit_greedy::{AllocError, Allocator, Effort, LivenessError, Options};

use crate::bridge::{Lone, Lowering, Raising, Refusal, Relaid};
use crate::listing::Listing;
use crate::{Algorithm, Function, Inst, MachineEnv, Output, RegAllocError, RegallocOptions};
use crate::{regsplit, ssa};

/// The allocator's buffers. Once they have grown, a run allocates no memory.
#[derive(Default)]
pub struct Ctx {
    /// The result of the latest [`run_with_ctx`]. It may be taken.
    pub output: Output,
    lowering: Lowering,
    pub(crate) allocator: Allocator,
    raising: Raising,
}

impl fmt::Debug for Ctx {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ctx").field("output", &self.output).finish_non_exhaustive()
    }
}

/// Allocates `func` to the registers of `env`.
///
/// With the feature `std`, each thread keeps a [`Ctx`] for its next call, unless the function was
/// very large.
pub fn run<F: Function>(
    func: &F,
    env: &MachineEnv,
    options: &RegallocOptions,
) -> Result<Output, RegAllocError> {
    let mut ctx = spare::take();
    run_with_ctx(func, env, options, &mut ctx)?;
    let output = core::mem::take(&mut ctx.output);
    spare::keep(ctx, func.num_insts());
    Ok(output)
}

/// Allocates `func` to the registers of `env`, in the buffers of `ctx`.
pub fn run_with_ctx<'a, F: Function>(
    func: &F,
    env: &MachineEnv,
    options: &RegallocOptions,
    ctx: &'a mut Ctx,
) -> Result<&'a Output, RegAllocError> {
    regsplit::notify_observer(func, env);
    match ctx.allocate(func, env, options) {
        Ok(()) => {}
        Err(Refusal::Layout) => ctx.allocate_relaid(func, env, options)?,
        Err(Refusal::Error(error)) => return Err(error),
    }
    if options.verbose_log {
        log::info!("regsplit allocated:\n{}", Listing { func, output: Some(&ctx.output) });
    }
    Ok(&ctx.output)
}

impl Ctx {
    fn allocate<F: Function + ?Sized>(
        &mut self,
        func: &F,
        env: &MachineEnv,
        options: &RegallocOptions,
    ) -> Result<(), Refusal> {
        self.output.clear();
        let function = self.lowering.lower(func, env)?;
        let mut result = Ok(());
        if options.validate_ssa {
            result = ssa::validate(func, &function, &self.lowering);
        }
        let by_last_slot = func.multi_spillslot_named_by_last_slot();
        let result = result.and_then(|()| self.allocate_lowered(&function, options, by_last_slot));
        self.lowering.recycle(function);
        result.map_err(Refusal::Error)
    }

    fn allocate_lowered(
        &mut self,
        function: &ir::Function,
        options: &RegallocOptions,
        by_last_slot: bool,
    ) -> Result<(), RegAllocError> {
        regsplit::dump(function);
        let mut settings = Options::default();
        settings.effort = match options.algorithm {
            Algorithm::Ion => Effort::Full,
            Algorithm::Fastalloc => Effort::Low,
        };
        let allocation = self.allocator.allocate(function, &settings).map_err(|error| {
            log::warn!("regsplit cannot allocate the function: {error}");
            match error {
                AllocError::Liveness(LivenessError::Undefined { .. }) => RegAllocError::EntryLivein,
                _ => RegAllocError::TooManyLiveRegs,
            }
        })?;
        self.raising.raise(allocation, &self.lowering, by_last_slot, &mut self.output)
    }

    /// Allocates the reachable code in the core's layout, and each other instruction on its own.
    #[cold]
    fn allocate_relaid(
        &mut self,
        func: &dyn Function,
        env: &MachineEnv,
        options: &RegallocOptions,
    ) -> Result<(), RegAllocError> {
        let relaid = Relaid::new(func)?;
        self.allocate::<dyn Function>(&relaid, env, options)
            .map_err(|refusal| relaid.restore_error(refusal.after_relaying()))?;

        let (mut allocs, mut offsets) = (Vec::new(), Vec::new());
        let mut aside = Ctx::default();
        for inst in (0..func.num_insts()).map(Inst::new) {
            offsets.push(allocs.len() as u32);
            if let Some(renumbered) = relaid.renumbered(inst) {
                allocs.extend(self.output.inst_allocs(renumbered));
            } else {
                let lone = Lone::new(func, inst);
                aside
                    .allocate::<dyn Function>(&lone, env, options)
                    .map_err(Refusal::after_relaying)?;
                allocs.extend(aside.output.inst_allocs(Lone::INST));
                self.output.num_spillslots =
                    self.output.num_spillslots.max(aside.output.num_spillslots);
            }
        }
        (self.output.allocs, self.output.inst_alloc_offsets) = (allocs, offsets);
        relaid.restore_points(&mut self.output);
        Ok(())
    }
}

/// The context that [`run`] reuses. Cranelift has none of its own.
#[cfg(feature = "std")]
mod spare {
    use alloc::boxed::Box;
    use core::cell::Cell;

    use super::Ctx;

    /// The most instructions whose buffers a thread keeps. Too high, and idle threads hold much
    /// memory; too low, and ordinary functions pay for growing them again.
    const MAX_INSTS: usize = 20_000;

    std::thread_local! {
        static SPARE: Cell<Option<Box<Ctx>>> = const { Cell::new(None) };
    }

    pub(super) fn take() -> Box<Ctx> {
        SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default()
    }

    pub(super) fn keep(ctx: Box<Ctx>, insts: usize) {
        if insts <= MAX_INSTS {
            // This fails only while the thread ends, and then nothing is worth keeping.
            let _ = SPARE.try_with(|spare| spare.set(Some(ctx)));
        }
    }
}

#[cfg(not(feature = "std"))]
mod spare {
    use super::Ctx;

    pub(super) fn take() -> Ctx {
        Ctx::default()
    }

    pub(super) fn keep(_: Ctx, _: usize) {}
}
