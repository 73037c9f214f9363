//! Runs steps. Calls nest on a list, never on the host's stack.

use super::InterpretError;
use super::layout::Layout;
use super::step::{Action, Exit, FrameAddress, Place, Program, Source, Step, Transfer};
use crate::bytes::{from_le_bytes, low_bytes};
use crate::{Arg, Fault, Simulator};

/// What a value holds before it is defined.
const UNDEFINED: u128 = 0xdead_beef_dead_beef_dead_beef_dead_beef;
/// The most slots that waiting callers may hold: 256 MiB of them. More lets deeper recursion
/// through, and endless recursion take more of the host's memory.
const MAX_SLOTS: usize = 1 << 24;

/// A call in progress.
#[derive(Clone, Copy)]
struct Frame<'a> {
    program: &'a Program,
    /// The position of the step that is running.
    position: usize,
    first_slot: usize,
    /// The stack pointer on entry.
    top: u64,
}

impl<'a> Frame<'a> {
    fn step(&self) -> &'a Step {
        &self.program.steps[self.position]
    }

    fn bottom(&self) -> u64 {
        self.top.wrapping_sub(self.program.frame_bytes)
    }

    fn address(&self, address: FrameAddress) -> u64 {
        match address {
            FrameAddress::AboveBottom(offset) => self.bottom().wrapping_add(offset),
            FrameAddress::AboveTop(offset) => self.top.wrapping_add(offset),
        }
    }
}

/// One call from the host, from start to end.
pub(super) struct Run<'a, 'host> {
    simulator: &'a mut Simulator<'host>,
    layout: &'a Layout,
    programs: &'a [Option<Program>],
    frames: Vec<Frame<'a>>,
    slots: Vec<u128>,
    /// Block arguments on their way.
    in_flight: Vec<u128>,
    steps_left: u64,
}

impl<'a, 'host> Run<'a, 'host> {
    pub(super) fn new(
        simulator: &'a mut Simulator<'host>,
        layout: &'a Layout,
        programs: &'a [Option<Program>],
    ) -> Self {
        let steps_left = simulator.options.step_limit;
        let (frames, slots, in_flight) = Default::default();
        Self { simulator, layout, programs, frames, slots, in_flight, steps_left }
    }

    pub(super) fn call(mut self, address: u64, args: &[Arg]) -> Result<(), InterpretError> {
        let started = self.simulator.pass_args(args).and_then(|()| self.enter(address));
        started.map_err(|fault| InterpretError { place: None, loc: None, fault })?;
        while let Some(&frame) = self.frames.last() {
            self.step(frame).map_err(|fault| InterpretError {
                place: Some((frame.program.name.clone(), frame.step().inst)),
                loc: frame.step().loc,
                fault,
            })?;
        }
        Ok(())
    }

    fn step(&mut self, frame: Frame<'a>) -> Result<(), Fault> {
        let step = frame.step();
        self.steps_left = self.steps_left.checked_sub(1).ok_or(Fault::StepLimit)?;
        self.simulator.tally.add(step.category);
        self.transfer(frame, &step.before);
        let mut exit = 0;
        match &step.action {
            Action::Nothing | Action::Jump => {}
            Action::Compute(action) => action(&mut self.simulator.machine.cpu),
            Action::Access(action) => {
                action(&mut self.simulator.machine).map_err(|fault| *fault)?
            }
            &Action::Load { to, from, bytes } => {
                let loaded = self.simulator.memory().read(frame.address(from), bytes.into())?;
                self.set(frame, to, from_le_bytes(loaded));
            }
            &Action::Store { to, from, bytes } => {
                let stored = self.get(frame, from.into()).to_le_bytes();
                self.simulator.memory_mut().write(frame.address(to), &stored[..bytes.into()])?;
            }
            Action::Branch(test) => exit = usize::from(!test.holds(self.simulator.cpu())),
            &Action::Switch(index) => {
                let index = self.get(frame, index.into()) as u64;
                let case = usize::try_from(index).ok().filter(|&case| case < step.exits.len());
                exit = case.ok_or(Fault::NoSuchCase { index })?;
            }
            &Action::Indirect(address) => {
                let address = self.get(frame, address.into()) as u64;
                let leads_there = |exit: &Exit| Layout::block_address(exit.block) == address;
                exit = step.exits.iter().position(leads_there).ok_or(Fault::BadJump { address })?;
            }
            &Action::Call(callee) => return self.enter(self.get(frame, callee) as u64),
            &Action::TailCall(callee) => {
                let address = self.get(frame, callee) as u64;
                self.leave(frame);
                return self.enter(address);
            }
            Action::Return => {
                self.leave(frame);
                self.finish_step(0);
                return Ok(());
            }
            Action::Guard { test: Some(test), .. } if !test.holds(self.simulator.cpu()) => {}
            &Action::Guard { tag, ref state, .. } => {
                let state = state.iter().map(|&source| self.get(frame, source) as u64).collect();
                return Err(Fault::SideExit { tag, state });
            }
            &Action::Trap(code) => return Err(Fault::Trap { code }),
        }
        self.finish_step(exit);
        Ok(())
    }

    /// Completes the innermost step, if there is one, and goes on to the next or takes an `exit`.
    fn finish_step(&mut self, exit: usize) {
        let Some(&frame) = self.frames.last() else { return };
        self.transfer(frame, &frame.step().after);
        let position = match frame.step().exits.get(exit) {
            Some(exit) => self.take_exit(frame, exit),
            None => frame.position + 1,
        };
        if let Some(frame) = self.frames.last_mut() {
            frame.position = position;
        }
    }

    fn take_exit(&mut self, frame: Frame<'a>, exit: &Exit) -> usize {
        self.in_flight.clear();
        for arg in &exit.args {
            self.in_flight.push(self.get(frame, arg.from));
        }
        for (index, arg) in exit.args.iter().enumerate() {
            self.set(frame, arg.to, self.in_flight[index]);
        }
        frame.program.block_starts[exit.block]
    }

    /// Starts the function at `address`. One that is not of the module runs to its end.
    fn enter(&mut self, address: u64) -> Result<(), Fault> {
        let index = self.layout.symbol_index(address);
        let Some(program) = index.and_then(|index| self.programs[index].as_ref()) else {
            self.simulator.run_within(address, &mut self.steps_left)?;
            self.finish_step(0);
            return Ok(());
        };
        let (top, first_slot) = (self.simulator.cpu().sp(), self.slots.len());
        let room = top.saturating_sub(self.simulator.memory().stack_bottom());
        if program.frame_bytes > room || first_slot > MAX_SLOTS {
            return Err(Fault::StackOverflow);
        }
        let frame = Frame { program, position: 0, first_slot, top };
        self.frames.push(frame);
        self.slots.resize(first_slot + program.slot_count, UNDEFINED);
        self.simulator.cpu_mut().set_sp(frame.bottom());
        self.transfer(frame, &program.prologue);
        Ok(())
    }

    fn leave(&mut self, frame: Frame<'a>) {
        self.transfer(frame, &frame.program.epilogue);
        self.simulator.cpu_mut().set_sp(frame.top);
        self.slots.truncate(frame.first_slot);
        self.frames.pop();
    }

    #[inline]
    fn transfer(&mut self, frame: Frame<'a>, transfers: &[Transfer]) {
        for transfer in transfers {
            self.set(
                frame,
                transfer.to,
                self.get(frame, transfer.from) & low_bytes(transfer.bytes),
            );
        }
    }

    #[inline]
    fn get(&self, frame: Frame<'a>, source: Source) -> u128 {
        match source {
            Source::Place(Place::Slot(slot)) => self.slots[frame.first_slot + slot],
            Source::Place(Place::Reg(reg)) => self.simulator.cpu().get(reg),
            Source::Constant(bits) => bits.into(),
            Source::Frame(address) => frame.address(address).into(),
        }
    }

    #[inline]
    fn set(&mut self, frame: Frame<'a>, place: Place, value: u128) {
        match place {
            Place::Slot(slot) => self.slots[frame.first_slot + slot] = value,
            Place::Reg(reg) => self.simulator.cpu_mut().set(reg, value),
        }
    }
}
