//! Compares the accesses of machine code with those of the program as written, in a world where
//! memory reads differently each time and any access may fault.

use std::cell::RefCell;
use std::rc::Rc;

use regsplit_jit::Compiler;
use regsplit_machine_ir::text;
use regsplit_sim::{Bus, Fault, HostCall, Interpreter, Options, Simulator};
use regsplit_testgen::Dice;

use super::program::{self, LINKS, OBJECT_BYTES};
use super::run::{self, ARENA, HOST, Inputs, TABLE};

const GLOBAL: u64 = 0x50_0000;
const NOISE_BYTES: usize = 4099;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Event {
    Load { address: u64, bytes: usize },
    Store { address: u64, bytes: Vec<u8> },
    Call(i64),
    End(Result<u64, Fault>),
}

type Trace = Rc<RefCell<Vec<Event>>>;

/// All memory but the frame and the constants.
struct Restless {
    trace: Trace,
    /// The position in the trace at which an access faults.
    fault_at: usize,
    noise: Vec<u8>,
    /// Pointers into the arena, and last one to the table.
    pointers: [[u8; 8]; 8],
    /// The latest store, whose bytes arrive only after it is asked for, and its place in the trace.
    pending: (Vec<u8>, Option<usize>),
}

impl Restless {
    /// Notes an access, and gives its position unless it faults.
    fn note(&self, address: u64, event: Event) -> Option<usize> {
        let mut trace = self.trace.borrow_mut();
        trace.push(event);
        Some(trace.len() - 1).filter(|&position| position != self.fault_at && address >= ARENA)
    }

    fn complete_store(&mut self) {
        if let (stored, Some(position)) = std::mem::take(&mut self.pending)
            && let Event::Store { bytes, .. } = &mut self.trace.borrow_mut()[position]
        {
            *bytes = stored;
        }
    }
}

impl Bus for Restless {
    fn read(&self, address: u64, bytes: usize) -> Option<&[u8]> {
        let position = self.note(address, Event::Load { address, bytes })?;
        Some(match address.wrapping_sub(TABLE) as usize / 8 {
            LINKS => &self.pointers[7],
            0..LINKS => &self.pointers[position % 7],
            _ => &self.noise[position * 8 % (NOISE_BYTES - 16)..][..bytes],
        })
    }

    fn write(&mut self, address: u64, bytes: usize) -> Option<&mut [u8]> {
        self.complete_store();
        let position = self.note(address, Event::Store { address, bytes: Vec::new() })?;
        self.pending = (vec![0; bytes], Some(position));
        Some(&mut self.pending.0)
    }
}

impl Drop for Restless {
    fn drop(&mut self) {
        self.complete_store();
    }
}

/// What `run` does in a new world.
fn trace_of(fault_at: usize, run: impl FnOnce(Simulator) -> Result<u64, Fault>) -> Vec<Event> {
    let mut options = Options::strict();
    (options.step_limit, options.stack_bytes) = (1 << 28, 1 << 14);
    let (mut simulator, trace) = (Simulator::new(options), Trace::default());
    let pointer = |index| if index == 7 { TABLE } else { ARENA + 512 + 24 * index as u64 };
    simulator.memory_mut().attach(Restless {
        trace: trace.clone(),
        fault_at,
        noise: (0..NOISE_BYTES).map(|index| (index * index / 7 + index) as u8).collect(),
        pointers: std::array::from_fn(|index| pointer(index).to_le_bytes()),
        pending: Default::default(),
    });
    let calls = trace.clone();
    let observe = move |call: &mut HostCall| {
        let (value, pointer) = (call.next_i64()?, call.next_address()?);
        calls.borrow_mut().push(Event::Call(value));
        call.memory_mut().write(pointer, &value.to_le_bytes()).map(|()| None)
    };
    simulator.define_host(HOST, observe).unwrap();
    let end = Event::End(run(simulator));
    [trace.take(), vec![end]].concat()
}

fn resolve(name: &str) -> Option<u64> {
    Some(match name {
        "g" => GLOBAL,
        "h" => GLOBAL + 2 * OBJECT_BYTES as u64,
        _ => HOST,
    })
}

/// Generates a program and has `compiler` compile it. Its code must make the same loads, stores and
/// calls as the interpreter does, in the same order, and end in the same way. Gives how many runs a
/// bad address ended, or else the first difference.
pub fn accesses_as_written(compiler: &mut Compiler, dice: &mut Dice) -> Result<u64, String> {
    let regs = dice.one_of([8, 9, 12, 32]);
    let runs = [8, 60, 600, 1 << 20].map(|most| (Inputs::generate(dice), dice.below(most)));
    let source = (program::generate(dice))
        .replace("data @g size 2048 align 16", "extern @g")
        .replace("data @h size 2048 align 16", "extern @h");
    let mut module =
        text::parse(&source).unwrap_or_else(|error| panic!("{error}\n{source}")).module;
    module.limit_regs(regs);
    let function = module.symbol_named("f").unwrap();
    let compiled = compiler.compile(&module).unwrap_or_else(|error| panic!("{error}\n{source}"));

    let mut faults = 0;
    for (inputs, fault_at) in runs {
        let args = inputs.args(GLOBAL);
        let written = trace_of(fault_at, |simulator| {
            let mut interpreter = Interpreter::new(&module, simulator, resolve).unwrap();
            interpreter.call(function, &args).map(|cpu| cpu.x(0)).map_err(|error| error.fault)
        });
        let executed = trace_of(fault_at, |mut simulator| {
            let entry = run::load(&mut simulator, compiled.program(), resolve).address(function);
            simulator.call(entry.unwrap(), &args).map(|cpu| cpu.x(0)).map_err(|error| error.fault)
        });
        let mut pairs = written.iter().zip(&executed).enumerate();
        if let Some((position, (written, executed))) = pairs.find(|(_, (a, b))| a != b) {
            return Err(format!(
                "event {position} is {executed:x?}, not {written:x?}, with {inputs:?}\n{source}"
            ));
        }
        faults += u64::from(matches!(written[..], [.., Event::End(Err(Fault::BadAddress { .. }))]));
    }
    Ok(faults)
}
