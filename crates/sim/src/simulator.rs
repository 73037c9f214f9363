//! The loop that fetches and runs machine code.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use regsplit_machine_ir::aarch64::{Abi, MachineInst};
use regsplit_machine_ir::sites::SiteTable;

use crate::calls::pass_args;
use crate::counts::{Category, Tally};
use crate::cpu::Gpr;
use crate::heap::Heap;
use crate::memory::STACK_TOP;
use crate::semantics::{Machine, Op, translate};
use crate::strict::{Runtime, Strict};
use crate::{Arg, Counts, Cpu, Fault, HostCall, MapError, Memory, Options, Protection, SimError};

/// Where the outermost function returns to.
const HOST_RETURN: u64 = STACK_TOP + 0x1000;

type HostFn<'host> = Box<dyn FnMut(&mut HostCall<'_>) -> Result<Option<Arg>, Fault> + 'host>;

/// An executable region. Each word is translated when it first runs, so data among the code is
/// never looked at.
struct Code {
    start: u64,
    insts: Vec<Option<(Op, Category)>>,
}

/// What made execution leave the inner loop.
enum Exit {
    /// The next instruction is in another region, or nowhere.
    Elsewhere,
    /// A call, which strict mode wants to see.
    Called,
    /// A return, likewise.
    Returned,
}

/// Where a run has got to.
struct Progress {
    /// The next instruction.
    pc: u64,
    /// The last instruction that was started, which gets the blame for a fault.
    last_pc: u64,
    steps_left: u64,
}

/// An AArch64 processor with its memory. Host functions may borrow for `'host`.
pub struct Simulator<'host> {
    pub(crate) options: Options,
    pub(crate) machine: Machine,
    pub(crate) tally: Tally,
    /// In the order of their addresses.
    code: Vec<Code>,
    hosts: BTreeMap<u64, HostFn<'host>>,
    strict: Option<Strict>,
    runtime: Runtime<'host>,
}

impl<'host> Simulator<'host> {
    /// A simulator with a stack, nothing else mapped, and zero in every other register.
    pub fn new(options: Options) -> Self {
        let mut machine = Machine { cpu: Cpu::new(), memory: Memory::new(options.stack_bytes) };
        machine.cpu.set_sp(STACK_TOP);
        let strict = options.strict.then(|| Strict::new(&options));
        let (code, hosts) = (Vec::new(), BTreeMap::new());
        Self {
            options,
            machine,
            tally: Tally::default(),
            code,
            hosts,
            strict,
            runtime: Runtime::default(),
        }
    }

    pub(crate) fn set_abi(&mut self, abi: Abi) {
        self.options.abi = abi;
        self.strict = self.options.strict.then(|| Strict::new(&self.options));
    }

    /// Puts `bytes` at `address`. For zeroed memory pass `vec![0; size]`, which costs nothing until
    /// it is touched.
    pub fn map(
        &mut self,
        address: u64,
        bytes: impl Into<Vec<u8>>,
        protection: Protection,
    ) -> Result<(), MapError> {
        let bytes = bytes.into();
        let words = if protection == Protection::Execute { bytes.len() / 4 } else { 0 };
        self.check_free(address, bytes.len(), protection)?;
        self.machine.memory.map(address, bytes, protection)?;
        if words > 0 {
            let position = self.code.partition_point(|code| code.start < address);
            let insts = std::iter::repeat_with(|| None).take(words).collect();
            self.code.insert(position, Code { start: address, insts });
        }
        Ok(())
    }

    /// Takes away the region that starts at `address`, and gives its bytes back. Code is patched by
    /// unmapping it and mapping it again.
    pub fn unmap(&mut self, address: u64) -> Option<Vec<u8>> {
        self.code.retain(|code| code.start != address);
        self.machine.memory.unmap(address)
    }

    /// Makes a call or a jump to `address`, where nothing is mapped, run `function` and return. It
    /// gives its result, if it has one, or a fault that ends the program.
    pub fn define_host(
        &mut self,
        address: u64,
        function: impl FnMut(&mut HostCall<'_>) -> Result<Option<Arg>, Fault> + 'host,
    ) -> Result<(), MapError> {
        self.check_free(address, 4, Protection::Execute)?;
        self.hosts.insert(address, Box::new(function));
        Ok(())
    }

    /// Tells strict mode how to find the function that holds an address: its start, and its table.
    /// It then follows side exits, safepoints, pinned registers and each call's own convention.
    pub fn set_sites(&mut self, lookup: impl Fn(u64) -> Option<(u64, Arc<SiteTable>)> + 'host) {
        self.runtime.sites = Some(Box::new(lookup));
    }

    /// Maps a zeroed heap, and gives its address.
    ///
    /// Strict mode moves it at each safepoint, as the call or the poll's handler returns. It mends
    /// the roots of every frame, and each result and each aligned word of the heap that points into
    /// the heap. Any other pointer is then a bad address.
    pub fn map_heap(&mut self, bytes: u32) -> Result<u64, MapError> {
        if let Some(Heap { address, .. }) = self.runtime.heap {
            return Err(MapError::Occupied { address });
        }
        Ok(self.runtime.heap.insert(Heap::map(&mut self.machine.memory, bytes)?).address)
    }

    /// Where that heap is now.
    pub fn heap_address(&self) -> Option<u64> {
        self.runtime.heap.map(|heap| heap.address)
    }

    fn check_free(&self, address: u64, len: usize, protection: Protection) -> Result<(), MapError> {
        if protection == Protection::Execute && !address.is_multiple_of(4) {
            return Err(MapError::Misaligned { address });
        }
        self.machine.memory.find_room(address, len)?;
        match self.hosts.range(address..address + len as u64).next() {
            Some((&address, _)) => Err(MapError::Occupied { address }),
            None => Ok(()),
        }
    }

    /// Calls the function at `address` on an empty stack. Its results are in the registers.
    pub fn call(&mut self, address: u64, args: &[Arg]) -> Result<&Cpu, SimError> {
        self.pass_args(args).map_err(|fault| SimError { pc: address, fault })?;
        self.run(address)
    }

    pub(crate) fn pass_args(&mut self, args: &[Arg]) -> Result<(), Fault> {
        if let Some(strict) = &mut self.strict {
            strict.trash_all(&mut self.machine.cpu);
        }
        pass_args(&mut self.machine, self.options.abi, args, self.options.strict)
    }

    /// Calls the function at `address` with the registers as they are, but for the link register.
    pub fn run(&mut self, address: u64) -> Result<&Cpu, SimError> {
        let steps_left = self.options.step_limit;
        let mut progress = Progress { pc: address, last_pc: address, steps_left };
        match self.run_to_return(&mut progress) {
            Ok(()) => Ok(&self.machine.cpu),
            Err(fault) => Err(SimError { pc: progress.last_pc, fault }),
        }
    }

    /// [`Simulator::run`], on a budget of steps that is shared with the caller.
    pub(crate) fn run_within(&mut self, address: u64, steps_left: &mut u64) -> Result<(), Fault> {
        let mut progress = Progress { pc: address, last_pc: address, steps_left: *steps_left };
        let outcome = self.run_to_return(&mut progress);
        *steps_left = progress.steps_left;
        outcome
    }

    fn run_to_return(&mut self, progress: &mut Progress) -> Result<(), Fault> {
        self.machine.cpu[Gpr::LINK] = HOST_RETURN;
        if let Some(strict) = &mut self.strict {
            strict.reset();
            strict.enter(&mut self.machine, &self.runtime)?;
        }
        while progress.pc != HOST_RETURN {
            let Some(code) = find_code(&mut self.code, progress.pc) else {
                self.run_host(progress)?;
                continue;
            };
            let exit =
                code.run(&mut self.machine, &mut self.tally, progress, self.options.strict)?;
            match (exit, &mut self.strict) {
                (Exit::Called, Some(strict)) => strict.enter(&mut self.machine, &self.runtime)?,
                (Exit::Returned, Some(strict)) => {
                    strict.leave(&mut self.machine, &mut self.runtime, self.options.result_regs)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn run_host(&mut self, progress: &mut Progress) -> Result<(), Fault> {
        let address = progress.pc;
        let function = self.hosts.get_mut(&address).ok_or(Fault::BadJump { address })?;
        let mut result = function(&mut HostCall::new(&mut self.machine, self.options.abi))?;
        progress.pc = self.machine.cpu[Gpr::LINK];
        // A host function that returned to a host function would run for ever, and count nothing.
        if self.hosts.contains_key(&progress.pc) {
            return Err(Fault::BadJump { address: progress.pc });
        }
        if let Some(strict) = &mut self.strict {
            let moved = strict.leave(&mut self.machine, &mut self.runtime, 0)?;
            if let (Some(moved), Some(Arg::I64(bits))) = (moved, &mut result) {
                *bits = moved.forward(*bits as u64) as i64;
            }
        }
        if let Some(result) = result {
            result.put(&mut self.machine.cpu, 0, self.options.strict);
        }
        Ok(())
    }

    /// The registers.
    pub fn cpu(&self) -> &Cpu {
        &self.machine.cpu
    }

    /// The registers, to set before [`Simulator::run`].
    pub fn cpu_mut(&mut self) -> &mut Cpu {
        &mut self.machine.cpu
    }

    /// The memory.
    pub fn memory(&self) -> &Memory {
        &self.machine.memory
    }

    /// The memory, to write to.
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.machine.memory
    }

    /// What has run since the simulator was made, an instruction that faulted included.
    pub fn counts(&self) -> Counts {
        self.tally.counts()
    }
}

impl fmt::Debug for Simulator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Simulator");
        fields
            .field("options", &self.options)
            .field("machine", &self.machine)
            .finish_non_exhaustive()
    }
}

fn find_code(code: &mut [Code], pc: u64) -> Option<&mut Code> {
    let position = code.partition_point(|code| code.start <= pc).checked_sub(1)?;
    Some(&mut code[position]).filter(|code| code.index(pc) < code.insts.len())
}

impl Code {
    /// The position of the instruction at `pc`. If that is misaligned, it is past the end.
    #[inline]
    fn index(&self, pc: u64) -> usize {
        usize::try_from(pc.wrapping_sub(self.start).rotate_right(2)).unwrap_or(usize::MAX)
    }

    /// Runs for as long as execution stays in this region, or if `strict`, in one function.
    fn run(
        &mut self,
        machine: &mut Machine,
        tally: &mut Tally,
        progress: &mut Progress,
        strict: bool,
    ) -> Result<Exit, Fault> {
        let Progress { mut pc, mut last_pc, mut steps_left } = *progress;
        let outcome = loop {
            let index = self.index(pc);
            let Some(slot) = self.insts.get_mut(index) else { break Ok(Exit::Elsewhere) };
            last_pc = pc;
            if steps_left == 0 {
                break Err(Fault::StepLimit);
            }
            let Some((op, category)) = slot else {
                match fetch(&machine.memory, pc) {
                    Ok(inst) => *slot = Some(inst),
                    Err(fault) => break Err(fault),
                }
                continue;
            };
            steps_left -= 1;
            tally.add(*category);
            pc += 4;
            match op {
                Op::Compute(action) => action(&mut machine.cpu),
                Op::Access(action) => {
                    if let Err(fault) = action(machine) {
                        break Err(*fault);
                    }
                }
                Op::Branch { test, target } => {
                    if test.holds(&machine.cpu) {
                        pc = *target;
                    }
                }
                Op::Jump(target) => pc = target.address(&machine.cpu),
                Op::Call(target) => {
                    let callee = target.address(&machine.cpu);
                    machine.cpu[Gpr::LINK] = std::mem::replace(&mut pc, callee);
                    if strict {
                        break Ok(Exit::Called);
                    }
                }
                Op::Return => {
                    pc = machine.cpu[Gpr::LINK];
                    if strict {
                        break Ok(Exit::Returned);
                    }
                }
                Op::Trap(code) => break Err(Fault::Trap { code: *code }),
            }
        };
        *progress = Progress { pc, last_pc, steps_left };
        outcome
    }
}

#[cold]
fn fetch(memory: &Memory, pc: u64) -> Result<(Op, Category), Fault> {
    decode(u32::from_le_bytes(memory.read_array(pc)?), pc)
}

#[cold]
pub(crate) fn decode(word: u32, pc: u64) -> Result<(Op, Category), Fault> {
    let category = MachineInst::decode(word).map(|inst| Category::of(&inst));
    translate(word, pc).zip(category).ok_or(Fault::UnknownInstruction { word })
}
