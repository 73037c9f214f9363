//! Strict mode: every callee is as destructive as the convention allows, and is held to it. Each
//! safepoint moves the heap.

use std::sync::Arc;

use regsplit_machine_ir::aarch64::{Abi, FP, LR, SP, call_clobbers, v, x};
use regsplit_machine_ir::sites::{CodeSite, Frame, SiteKind, SiteTable, exit_frame};
use regsplit_machine_ir::{Clobbers, PReg, RegSet};

use crate::calls::ARG_REGS;
use crate::heap::{Heap, Move};
use crate::semantics::Machine;
use crate::{Cpu, Fault, Memory, Options};

/// How many bytes below the stack pointer a call overwrites. More would find a value that is kept
/// further down, and slow every return.
const TRASHED_STACK: usize = 128;

/// What a function must leave as it found it, or as for the link register, return to. The last
/// counts only where it belongs to the platform.
const PRESERVED: [PReg; 22] = {
    let mut regs = [LR; 22];
    (regs[1], regs[21]) = (SP, x(18));
    let mut index = 0;
    while index < 19 {
        regs[2 + index as usize] = if index < 11 { x(19 + index) } else { v(index - 3) };
        index += 1;
    }
    regs
};

/// An endless supply of numbers that are neither valid addresses nor alike.
#[derive(Debug, Default)]
pub(crate) struct Junk(u32);

impl Junk {
    pub(crate) fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9);
        0xdead_beef << 32 | u64::from(self.0)
    }

    pub(crate) fn vector(&mut self) -> u128 {
        u128::from(self.word()) << 64 | u128::from(self.word())
    }

    fn fill(&mut self, cpu: &mut Cpu, regs: impl Iterator<Item = PReg>) {
        regs.for_each(|reg| cpu.set(reg, self.vector()));
        cpu.set_nzcv((self.word() >> 28) as u8);
    }
}

/// Finds the function that holds an address: its start, and its table.
pub(crate) type SiteLookup<'host> = dyn Fn(u64) -> Option<(u64, Arc<SiteTable>)> + 'host;

/// What the host has told of its program.
#[derive(Default)]
pub(crate) struct Runtime<'host> {
    pub(crate) sites: Option<Box<SiteLookup<'host>>>,
    pub(crate) heap: Option<Heap>,
}

/// A call in progress.
#[derive(Debug)]
struct Activation {
    /// What the registers of [`PRESERVED`] held at the call.
    preserved: [u64; PRESERVED.len()],
    /// The table of the caller, and the offset of the return address.
    caller: Option<(Arc<SiteTable>, u32)>,
    /// The registers that the call must keep whole beyond the standard convention, and their contents.
    extra: Vec<(PReg, u128)>,
}

impl Activation {
    fn site(&self) -> Option<&CodeSite> {
        self.caller.as_ref().and_then(|(table, offset)| table.returning_to(*offset))
    }

    fn is_safepoint(&self, kind: SiteKind) -> bool {
        self.site().is_some_and(|site| site.kind == kind && site.roots.is_some())
    }

    fn pinned(&self) -> RegSet {
        self.caller.as_ref().map_or(RegSet::EMPTY, |(table, _)| table.pinned())
    }

    /// What `reg`, which is one of [`PRESERVED`], held at the call.
    fn held(&self, reg: PReg) -> u64 {
        PRESERVED.iter().zip(self.preserved).find(|it| *it.0 == reg).map_or(0, |it| it.1)
    }

    /// Changes the caller's references, as a collector would.
    fn relocate(&self, memory: &mut Memory, moved: Move) -> Result<(), Fault> {
        let Some(site) = self.site().filter(|site| site.roots.is_some()) else { return Ok(()) };
        let frame = match site.exit {
            Some(_) => Frame::of_exit(self.held(SP) - u64::from(exit_frame::BYTES_ABOVE), memory)?,
            None => Frame::new(self.held(LR), self.held(FP)),
        };
        frame.relocate(site, memory, |_, old| Ok(moved.forward(old)))
    }
}

/// The calls in progress, each with what it must preserve.
#[derive(Debug)]
pub(crate) struct Strict {
    calls: Vec<Activation>,
    /// x18, where it belongs to the platform.
    reserved: RegSet,
    junk: Junk,
}

impl Strict {
    pub(crate) fn new(options: &Options) -> Self {
        let reserved = (options.abi == Abi::Apple).then_some(x(18)).into_iter().collect();
        Self { calls: Vec::new(), reserved, junk: Junk::default() }
    }

    /// Forgets the calls that a fault cut short.
    pub(crate) fn reset(&mut self) {
        self.calls.clear();
    }

    /// Leaves nothing of an earlier run in the registers.
    pub(crate) fn trash_all(&mut self, cpu: &mut Cpu) {
        self.junk.fill(cpu, (0..31).map(x).chain((0..32).map(v)));
    }

    /// What a call from `site` may destroy. A side exit destroys nothing.
    fn clobbers(&self, site: Option<&CodeSite>) -> Clobbers {
        let clobbers = match site {
            Some(site) if site.exit.is_some() => Clobbers::default(),
            _ => site.and_then(|site| site.clobbers).unwrap_or_else(call_clobbers),
        };
        Clobbers::new(clobbers.whole - self.reserved, clobbers.upper)
    }

    /// Notes a call, once the link register is set.
    pub(crate) fn enter(&mut self, machine: &mut Machine, runtime: &Runtime) -> Result<(), Fault> {
        let cpu = &mut machine.cpu;
        if !cpu.sp().is_multiple_of(16) {
            return Err(Fault::MisalignedStack { sp: cpu.sp() });
        }
        // Each caller but the host has to keep its link register on the stack.
        if self.calls.len() as u64
            > (machine.memory.stack_top() - machine.memory.stack_bottom()) / 8 + 1
        {
            return Err(Fault::StackOverflow);
        }
        let back = cpu.get(LR) as u64;
        let caller = runtime.sites.as_ref().and_then(|lookup| lookup(back));
        let mut call = Activation {
            preserved: PRESERVED.map(|reg| cpu.get(reg) as u64),
            caller: caller.map(|(start, table)| (table, (back - start) as u32)),
            extra: Vec::new(),
        };
        let clobbers = self.clobbers(call.site());
        if call.site().is_some_and(|site| site.clobbers.is_some()) {
            let kept = call_clobbers().destroying(16) - clobbers.destroying(16) - call.pinned();
            call.extra.extend(kept.iter().map(|reg| (reg, cpu.get(reg))));
        }
        self.calls.push(call);
        // x8 may carry the address of a result.
        self.junk.fill(cpu, (9..=17).map(x).filter(|&reg| clobbers.whole.contains(reg)));
        Ok(())
    }

    /// Checks a return, and trashes all but the first `results` registers of each bank. If the call
    /// was a safepoint, or that of a poll's handler, it also moves the heap.
    pub(crate) fn leave(
        &mut self,
        machine: &mut Machine,
        runtime: &mut Runtime,
        results: u8,
    ) -> Result<Option<Move>, Fault> {
        let Machine { cpu, memory } = machine;
        let (call, results) = (self.calls.pop(), results.min(ARG_REGS));
        let clobbers = self.clobbers(call.as_ref().and_then(Activation::site));
        call.iter().try_for_each(|call| check(call, cpu, clobbers))?;

        self.junk.fill(cpu, clobbers.whole.iter().filter(|reg| reg.number() >= results));
        for reg in (clobbers.upper - clobbers.whole).iter() {
            cpu.set(reg, u128::from(self.junk.word()) << 64 | u128::from(cpu.get(reg) as u64));
        }
        // Close to the bottom of the stack there is less to trash, and no fault.
        let below = cpu.sp().wrapping_sub(TRASHED_STACK as u64);
        if let Ok(dead) = memory.writable(below, TRASHED_STACK) {
            dead.fill(0xdd);
        }

        let (Some(call), Some(heap)) = (call, &mut runtime.heap) else { return Ok(None) };
        let is_in_poll = self.calls.last().is_some_and(|it| it.is_safepoint(SiteKind::Poll));
        if !call.is_safepoint(SiteKind::Call) && !is_in_poll {
            return Ok(None);
        }
        let moved = heap.advance(memory)?;
        self.calls.iter().chain([&call]).try_for_each(|call| call.relocate(memory, moved))?;
        for reg in (0..results).map(x).filter(|&reg| clobbers.whole.contains(reg)) {
            cpu.set(reg, moved.forward(cpu.get(reg) as u64).into());
        }
        Ok(Some(moved))
    }
}

/// Compares the registers that `call` must preserve with what they held.
fn check(call: &Activation, cpu: &Cpu, clobbers: Clobbers) -> Result<(), Fault> {
    // The handler of a side exit may set any register but those that hold the frame together.
    let is_exit = call.site().is_some_and(|site| site.exit.is_some());
    let is_kept = |reg: PReg| {
        [LR, SP, FP].contains(&reg) || !(is_exit || (clobbers.whole | call.pinned()).contains(reg))
    };
    let low = PRESERVED.into_iter().zip(call.preserved).filter(|it| is_kept(it.0));
    let low = low.map(|(reg, expected)| (reg, expected, cpu.get(reg) as u64));
    let halves = call.extra.iter().flat_map(|&(reg, held)| {
        [0, 64].map(|shift| (reg, (held >> shift) as u64, (cpu.get(reg) >> shift) as u64))
    });
    match low.chain(halves).find(|it| it.1 != it.2) {
        Some((reg, expected, found)) => Err(Fault::NotPreserved { reg, expected, found }),
        None => Ok(()),
    }
}
