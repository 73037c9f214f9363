//! The simulator as one more processor of the host's own address space.
//!
//! Addresses are the host's, those of the stack included. So a runtime shares its heap with simulated
//! code and walks its frames just as it would natively. A host function may change the code, or call
//! it again: the inner call goes on below the outer one's stack pointer.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use regsplit_machine_ir::aarch64::Abi;
use regsplit_machine_ir::sites::SiteTable;

use crate::calls::pass_args;
use crate::counts::{Category, Tally};
use crate::cpu::Gpr;
use crate::memory::BUS_STACK_GUARD;
use crate::semantics::{Machine, Op};
use crate::simulator::decode;
use crate::strict::{Runtime, Strict};
use crate::{Arg, Bus, Counts, Cpu, Fault, HostCall, Memory, Options, SimError};

/// The size of each thread's stack.
const STACK_BYTES: u64 = 8 << 20;
/// Where the outermost function returns to. No host has code there.
const HOST_RETURN: u64 = 0x1000;
/// How many translated instructions a thread keeps. Too few, and a long loop displaces itself.
const DECODED: usize = 1 << 13;
/// How many instructions a thread runs in one turn. Fewer spend the time on the lock; more keep
/// other threads waiting.
const TURN: u64 = 1 << 12;

/// The process that an [`InProcess`] simulator runs in.
pub trait Process {
    /// Its memory.
    fn bus(&self) -> impl Bus + 'static;

    /// The word at `pc`, if that is among the simulated code.
    fn fetch(&self, pc: u64) -> Option<u32>;

    /// Runs the host function at `address`, and gives its result. `None` if there is none.
    fn call_host(&self, address: u64, call: &mut HostCall) -> Option<Result<Option<Arg>, Fault>>;

    /// Where to go on when the instruction at `pc` meets a bad address, if anywhere.
    fn fault_handler(&self, pc: u64) -> Option<u64>;

    /// The start and the table of the function that holds `address`, for strict mode.
    fn sites(&self, address: u64) -> Option<(u64, Arc<SiteTable>)>;
}

/// Runs the code of a [`Process`], on any number of threads. They take turns, so each instruction is
/// atomic to the others.
#[derive(Debug)]
pub struct InProcess {
    options: Options,
    turn: Mutex<Tally>,
}

/// A translation, which holds for as long as the word at `pc` stays the same.
struct Decoded {
    pc: u64,
    word: u32,
    op: Op,
    category: Category,
}

struct Thread {
    /// The guard and then the stack, which are only ever reached through a bus.
    _memory: Vec<u8>,
    bottom: u64,
    /// The end of what no waiting call uses.
    top: Cell<u64>,
    decoded: RefCell<Vec<Option<Decoded>>>,
}

thread_local! {
    static THREAD: Thread = {
        let mut memory = vec![0; (BUS_STACK_GUARD + STACK_BYTES) as usize + 16];
        let bottom = (memory.as_mut_ptr() as u64).next_multiple_of(16) + BUS_STACK_GUARD;
        let decoded = RefCell::new(std::iter::repeat_with(|| None).take(DECODED).collect());
        Thread { _memory: memory, bottom, top: Cell::new(bottom + STACK_BYTES), decoded }
    };
}

/// Gives a call's part of the stack back, even if a host function panics.
struct Activation<'a> {
    thread: &'a Thread,
    top: u64,
}

impl Drop for Activation<'_> {
    fn drop(&mut self) {
        self.thread.top.set(self.top);
    }
}

/// A bus with a hole below the stack.
struct Guarded<B> {
    bus: B,
    guard: Range<u64>,
}

impl<B: Bus> Bus for Guarded<B> {
    fn read(&self, address: u64, len: usize) -> Option<&[u8]> {
        if self.guard.contains(&address) { None } else { self.bus.read(address, len) }
    }

    fn write(&mut self, address: u64, len: usize) -> Option<&mut [u8]> {
        if self.guard.contains(&address) { None } else { self.bus.write(address, len) }
    }
}

impl InProcess {
    /// A simulator with the step limit and the strictness of `options`. Each thread has a stack of
    /// 8 MiB.
    pub fn new(options: Options) -> Self {
        Self { options, turn: Mutex::default() }
    }

    /// Calls the function at `address`, which follows `abi`. Its results are in the registers.
    pub fn call(
        &self,
        process: &impl Process,
        abi: Abi,
        address: u64,
        args: &[Arg],
    ) -> Result<Cpu, SimError> {
        THREAD.with(|thread| {
            let activation = Activation { thread, top: thread.top.get() };
            let mut memory = Memory::without_regions(thread.bottom..activation.top);
            let guard = thread.bottom - BUS_STACK_GUARD..thread.bottom;
            memory.attach(Guarded { bus: process.bus(), guard });
            let options = Options { abi, ..self.options.clone() };
            let mut run = Run {
                process,
                thread,
                machine: Machine { cpu: Cpu::new(), memory },
                strict: options.strict.then(|| Strict::new(&options)),
                runtime: Runtime { sites: Some(Box::new(|at| process.sites(at))), heap: None },
                steps_left: options.step_limit,
                options,
                pc: address,
                last_pc: address,
            };
            match run.run(self, args) {
                Ok(()) => Ok(run.machine.cpu),
                Err(fault) => Err(SimError { pc: run.last_pc, fault }),
            }
        })
    }

    /// What all threads have run so far.
    pub fn counts(&self) -> Counts {
        self.take_turn().counts()
    }

    fn take_turn(&self) -> MutexGuard<'_, Tally> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One call from the host.
struct Run<'a, P> {
    process: &'a P,
    thread: &'a Thread,
    options: Options,
    machine: Machine,
    strict: Option<Strict>,
    runtime: Runtime<'a>,
    pc: u64,
    /// The last instruction that was started, which gets the blame for a fault.
    last_pc: u64,
    steps_left: u64,
}

impl<P: Process> Run<'_, P> {
    fn run(&mut self, simulator: &InProcess, args: &[Arg]) -> Result<(), Fault> {
        if let Some(strict) = &mut self.strict {
            strict.trash_all(&mut self.machine.cpu);
        }
        pass_args(&mut self.machine, self.options.abi, args, self.options.strict)?;
        self.machine.cpu[Gpr::LINK] = HOST_RETURN;
        self.called()?;
        while self.pc != HOST_RETURN {
            if self.process.fetch(self.pc).is_none() {
                self.run_host()?;
            } else if self.run_turn(&mut simulator.take_turn())? {
                std::thread::yield_now();
            }
        }
        Ok(())
    }

    /// Runs until execution leaves the code, or says that the turn is over.
    fn run_turn(&mut self, tally: &mut Tally) -> Result<bool, Fault> {
        let mut table = self.thread.decoded.borrow_mut();
        for _ in 0..TURN {
            let pc = self.pc;
            let Some(word) = self.process.fetch(pc) else { return Ok(false) };
            self.last_pc = pc;
            self.steps_left = self.steps_left.checked_sub(1).ok_or(Fault::StepLimit)?;
            let decoded = match &mut table[pc as usize / 4 % DECODED] {
                Some(known) if (known.pc, known.word) == (pc, word) => known,
                slot => {
                    let (op, category) = decode(word, pc)?;
                    slot.insert(Decoded { pc, word, op, category })
                }
            };
            tally.add(decoded.category);
            self.step(&decoded.op)?;
        }
        Ok(true)
    }

    fn step(&mut self, op: &Op) -> Result<(), Fault> {
        let (cpu, next) = (&mut self.machine.cpu, self.pc + 4);
        self.pc = match op {
            Op::Compute(action) => {
                action(cpu);
                next
            }
            Op::Access(action) => match action(&mut self.machine).map_err(|fault| *fault) {
                Ok(()) => next,
                Err(fault @ Fault::BadAddress { .. }) => {
                    self.process.fault_handler(self.pc).ok_or(fault)?
                }
                Err(fault) => return Err(fault),
            },
            Op::Branch { test, target } if test.holds(cpu) => *target,
            Op::Branch { .. } => next,
            Op::Jump(target) => target.address(cpu),
            Op::Call(target) => {
                self.pc = target.address(cpu);
                cpu[Gpr::LINK] = next;
                return self.called();
            }
            Op::Return => {
                self.pc = cpu[Gpr::LINK];
                return self.returned(self.options.result_regs);
            }
            Op::Trap(code) => return Err(Fault::Trap { code: *code }),
        };
        Ok(())
    }

    fn run_host(&mut self) -> Result<(), Fault> {
        let address = self.pc;
        self.thread.top.set(self.machine.cpu.sp());
        let mut call = HostCall::new(&mut self.machine, self.options.abi);
        let result = self.process.call_host(address, &mut call);
        let result = result.ok_or(Fault::BadJump { address })??;
        self.pc = self.machine.cpu[Gpr::LINK];
        self.returned(0)?;
        result.inspect(|result| result.put(&mut self.machine.cpu, 0, self.options.strict));
        Ok(())
    }

    fn called(&mut self) -> Result<(), Fault> {
        self.strict.as_mut().map_or(Ok(()), |strict| strict.enter(&mut self.machine, &self.runtime))
    }

    fn returned(&mut self, results: u8) -> Result<(), Fault> {
        let Some(strict) = &mut self.strict else { return Ok(()) };
        strict.leave(&mut self.machine, &mut self.runtime, results).map(drop)
    }
}
