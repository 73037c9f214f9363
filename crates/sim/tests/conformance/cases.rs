//! One instruction, and a state to run it in.

use regsplit_machine_ir::aarch64::{
    AddrMode, Control, ImmKind, MachineInst, MemKind, Opcode, Reloc, SP, SystemRegister, ZR, v, x,
};
use regsplit_machine_ir::{Bank, PReg};
use regsplit_sim::{Fault, Options, Protection, Simulator};

use crate::samples::{Choices, Random};

/// Where the instructions lie, here and in `driver.c`.
const CODE: u64 = 0x2000_0000;
/// Where [`State::memory`] lies, here and in `driver.c`.
const DATA: u64 = 0x3000_0000;
/// The vector registers of a [`State`]. Tuples wrap around among them.
const VECTORS: [u8; 8] = [30, 31, 0, 1, 2, 3, 4, 5];

/// How far the instruction lies from the start of its [`frame`].
const INST_OFFSET: u64 = 12;
/// How far from the instruction a branch can land.
const LANDINGS: [i64; 2] = [12, 20];
const FRAME_BYTES: usize = 40;
/// What [`State::path`] holds after a trap.
const TRAPPED: u64 = 99;

/// The registers of a [`State`], but for the stack pointer.
pub(crate) fn state_regs() -> impl Iterator<Item = PReg> {
    (0..8).map(x).chain(VECTORS.map(v))
}

/// What an instruction may read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct State {
    pub(crate) general: [u64; 8],
    pub(crate) sp: u64,
    pub(crate) nzcv: u64,
    /// Afterwards, where execution went: 1 for the next instruction, or 2 or 3 for a landing.
    pub(crate) path: u64,
    /// Afterwards, the link register.
    pub(crate) link: u64,
    pub(crate) vectors: [u128; 8],
    pub(crate) memory: [u8; 96],
}

impl State {
    pub(crate) fn of(simulator: &Simulator<'_>) -> Self {
        let cpu = simulator.cpu();
        Self {
            general: std::array::from_fn(|number| cpu.x(number as u8)),
            sp: cpu.sp(),
            nzcv: cpu.nzcv().into(),
            path: cpu.x(8),
            link: cpu.x(30),
            vectors: VECTORS.map(|number| cpu.v(number)),
            memory: simulator.memory().read_array(DATA).unwrap(),
        }
    }

    pub(crate) fn load_into(&self, simulator: &mut Simulator<'_>) {
        simulator.memory_mut().write(DATA, &self.memory).unwrap();
        let cpu = simulator.cpu_mut();
        (0..).zip(self.general).for_each(|(number, value)| cpu.set_x(number, value));
        VECTORS.iter().zip(self.vectors).for_each(|(&number, value)| cpu.set_v(number, value));
        *cpu.system_register(SystemRegister::CntvctEl0) = 0;
        cpu.set_sp(self.sp);
        cpu.set_nzcv(self.nzcv as u8);
    }

    pub(crate) fn get(&self, reg: PReg) -> u128 {
        match reg {
            SP => self.sp.into(),
            ZR => 0,
            _ if reg.bank() == Bank::INT => self.general[usize::from(reg.number())].into(),
            _ => self.vectors[usize::from(reg.number() + 2) % 32],
        }
    }

    pub(crate) fn set(&mut self, reg: PReg, value: u128) {
        match reg {
            SP => self.sp = value as u64,
            ZR => {}
            _ if reg.bank() == Bank::INT => self.general[usize::from(reg.number())] = value as u64,
            _ => self.vectors[usize::from(reg.number() + 2) % 32] = value,
        }
    }
}

pub(crate) struct Case {
    pub(crate) prelude: MachineInst,
    pub(crate) inst: MachineInst,
    /// The address of the instruction's [`frame`].
    pub(crate) entry: u64,
    pub(crate) before: State,
    /// Where in [`State::memory`] the instruction's access starts, if it has a base.
    pub(crate) accessed: Option<usize>,
}

/// What runs first: `clrex`, or for most exclusive stores the load that lets them succeed.
fn prelude(inst: MachineInst, random: &mut Random) -> MachineInst {
    let is_store = inst.desc().memory().is_some_and(|effect| effect.exclusive && effect.writes());
    if !is_store || random.below(4) == 0 {
        return MachineInst::new(Opcode::CLREX, &[], &[]).unwrap();
    }
    let load = inst.opcode().to_string().replace("stlx", "ldax").replace("stx", "ldx");
    let (stored, base) = inst.regs()[1..].split_at(inst.regs().len() - 2);
    let regs = [&[x(13), x(14)][..stored.len()], base].concat();
    MachineInst::new(Opcode::from_name(&load).unwrap(), &regs, &[]).unwrap()
}

/// Code that runs `inst`, notes in x8 where it went, and returns through x17.
fn frame(prelude: MachineInst, inst: MachineInst) -> [u8; FRAME_BYTES] {
    let new = |opcode, regs: &[PReg], imms: &[i64]| MachineInst::new(opcode, regs, imms).unwrap();
    let note = |path| new(Opcode::MOVZ_X, &[x(8)], &[path, 0]);
    let leave = new(Opcode::BR, &[x(17)], &[]);
    let keep_link = new(Opcode::MOV_X, &[x(17), x(30)], &[]);
    let link_to_landing = new(Opcode::ADR, &[x(30)], &[]).with_target(4 + LANDINGS[1]);
    let insts =
        [prelude, keep_link, link_to_landing, inst, note(1), leave, note(2), leave, note(3), leave];
    insts.map(|inst| inst.encode().unwrap().to_le_bytes()).as_flattened().try_into().unwrap()
}

/// Cases for one opcode, and the code that they enter.
pub(crate) struct Batch {
    pub(crate) code: Vec<u8>,
    pub(crate) cases: Vec<Case>,
}

impl Batch {
    /// Makes `insts` instructions of each opcode, and `states` states for each.
    pub(crate) fn new(opcodes: &[Opcode], insts: usize, states: usize) -> Self {
        let general = [x(0), x(1), x(2), x(3), x(4), x(6), SP, ZR];
        let regs = [&general[..], &[v(30), v(31), v(0), v(1), v(2)]].concat();
        let mut batch = Self { code: Vec::new(), cases: Vec::new() };
        for &opcode in opcodes {
            let mut random = Random(opcode.index() as u64);
            let choices = Choices::new(opcode, &regs);
            for _ in 0..insts {
                let inst = std::iter::repeat_with(|| runnable(&choices, &mut random));
                let inst = inst.flatten().next().unwrap();
                let entry = CODE + batch.code.len() as u64;
                let prelude = prelude(inst, &mut random);
                batch.code.extend(frame(prelude, inst));
                batch
                    .cases
                    .extend((0..states).map(|_| Case::new(prelude, inst, entry, &mut random)));
            }
        }
        batch
    }

    pub(crate) fn simulator(&self) -> Simulator<'static> {
        let mut options = Options::default();
        (options.stack_bytes, options.step_limit) = (16, 1000);
        let mut simulator = Simulator::new(options);
        simulator.map(CODE, self.code.clone(), Protection::Execute).unwrap();
        simulator.map(DATA, [0; 96], Protection::ReadWrite).unwrap();
        simulator
    }
}

/// An instruction whose target lies in its frame, and whose address can be steered.
fn runnable(choices: &Choices, random: &mut Random) -> Option<MachineInst> {
    let inst = choices.draw(random);
    let (desc, regs) = (inst.desc(), inst.regs());
    let aimed = match desc.target() {
        Some(Reloc::Literal19) => inst.with_target(random.pick(&[-8, -4, 0, 4, 12])),
        Some(_) if desc.control() != Control::Next => inst.with_target(random.pick(&LANDINGS)),
        _ => inst,
    };
    let base = desc.memory().and_then(|effect| effect.base).map(usize::from);
    let index_is_base = base.is_some_and(|base| regs.get(base + 1) == Some(&regs[base]));
    let jumps_to_zero = jumps_to_register(inst) && regs[0] == ZR;
    (!index_is_base && !jumps_to_zero).then_some(aimed)
}

fn jumps_to_register(inst: MachineInst) -> bool {
    [Opcode::BR, Opcode::BLR, Opcode::TAIL_BR].contains(&inst.opcode())
}

impl Case {
    fn new(prelude: MachineInst, inst: MachineInst, entry: u64, random: &mut Random) -> Self {
        let mut before = State {
            general: [(); 8].map(|()| random.next()),
            sp: random.next(),
            nzcv: random.below(16),
            path: 0,
            link: 0,
            vectors: [(); 8].map(|()| u128::from(random.next()) << 64 | u128::from(random.next())),
            memory: [(); 96].map(|()| random.next() as u8),
        };
        give_edge_values(inst, &mut before, random);
        if jumps_to_register(inst) {
            let landing = entry + INST_OFFSET + random.pick(&LANDINGS) as u64;
            before.set(inst.regs()[0], landing.into());
        }
        let accessed = aim_at_memory(inst, &mut before, random);
        Self { prelude, inst, entry, before, accessed }
    }

    /// The state after the instruction has run in `before`.
    pub(crate) fn simulate(&self, simulator: &mut Simulator<'_>, before: &State) -> State {
        before.load_into(simulator);
        match simulator.run(self.entry) {
            Ok(_) => State::of(simulator),
            Err(error) if matches!(error.fault, Fault::Trap { .. }) => {
                State { path: TRAPPED, ..*before }
            }
            Err(error) => panic!("{:?}: {error}", self.inst),
        }
    }
}

/// Fills the elements that `inst` reads with values at which results change in kind.
fn give_edge_values(inst: MachineInst, state: &mut State, random: &mut Random) {
    let mnemonic = inst.desc().mnemonic();
    let imms = inst.desc().imms().iter().zip(inst.imms());
    // Drawing a value twice makes operands equal, and sums and differences zero.
    let mut seen: Vec<_> = imms
        .filter(|(field, _)| field.kind() == ImmKind::Int)
        .map(|(_, &imm)| imm as u64)
        .collect();
    for (field, &reg) in inst.desc().regs().iter().zip(inst.regs()) {
        let view = field.view();
        let bits = 8 * u32::from(view.element_bytes.min(8));
        let is_float = view.bank() == Bank::FLOAT && mnemonic.starts_with('f');
        let mut contents = state.get(reg);
        for lane in 0..u32::from(view.elements) {
            let value = match random.below(8) {
                0 => random.next(),
                1 if !seen.is_empty() => random.pick(&seen),
                2 if !seen.is_empty() && !is_float => random.pick(&seen).wrapping_neg(),
                _ if is_float => edge_float(bits, random),
                _ => edge_integer(bits, random),
            };
            seen.push(value);
            let mask = u128::from(u64::MAX >> (64 - bits));
            contents &= !(mask << (lane * bits));
            contents |= (u128::from(value) & mask) << (lane * bits);
        }
        state.set(reg, contents);
    }
}

fn edge_integer(bits: u32, random: &mut Random) -> u64 {
    let any = random.below(bits.into()) as u32;
    let power = 1_u64 << random.pick(&[0, 0, bits / 2 - 1, bits / 2, bits - 1, bits - 1, any, any]);
    let small = random.below(70);
    // The last lies just past halfway between two floats, which double rounding gets wrong.
    let awkward = power | power >> 24 | 1;
    let value = random.pick(&[power - 1, power, power, power + 1, small, awkward]);
    random.pick(&[value, value.wrapping_neg()])
}

fn edge_float(bits: u32, random: &mut Random) -> u64 {
    let of =
        |value: f64| if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits() };
    let (infinity, fraction_bits) = (of(f64::INFINITY), if bits == 32 { 23 } else { 52 });
    let payload = random.below((1 << (fraction_bits - 1)) - 1) + 1;
    let limit =
        of(2_f64.powi(random.pick(&[0, 23, 31, 32, 52, 63, 64, 127, 128, -126, -149, -150])));
    let magnitude = match random.below(12) {
        0 | 1 => 0,
        2 => infinity,
        3 => infinity | payload,
        4 => infinity | 1 << (fraction_bits - 1) | payload,
        5 => random.pick(&[1, payload, 1 << fraction_bits, infinity - 1]),
        6 | 7 => (limit + random.below(3)).saturating_sub(1),
        8 | 9 => of(random.below(12) as f64 / 2.0),
        _ => of(random.next() as f64 / 1e17),
    };
    magnitude ^ random.below(2) << (bits - 1)
}

/// Sets the base so that the access falls within [`State::memory`], and says where.
fn aim_at_memory(inst: MachineInst, state: &mut State, random: &mut Random) -> Option<usize> {
    let effect = inst.desc().memory()?;
    let base = usize::from(effect.base?);
    let imm = inst.imms().first().map_or(0, |&imm| imm as u64);
    let index = || state.get(inst.regs()[base + 1]) as u64;
    let offset = match effect.mode {
        AddrMode::Offset | AddrMode::Unscaled | AddrMode::PreIndex => imm,
        AddrMode::Index => index() << imm,
        AddrMode::IndexUxtw => u64::from(index() as u32) << imm,
        AddrMode::IndexSxtw => (index() as i32 as u64) << imm,
        AddrMode::Lo12 => inst.target() as u64,
        _ => 0,
    };
    let alignment = match inst.regs()[base] {
        SP => 16,
        _ if effect.ordered || effect.exclusive || effect.kind == MemKind::Atomic => {
            effect.bytes.into()
        }
        _ => 1,
    };
    let address = (DATA + 16 + random.below(16)).wrapping_sub(offset) & !(alignment - 1);
    state.set(inst.regs()[base], address.into());
    let start = (address.wrapping_add(offset) - DATA) as usize;

    // Lets a compare-and-swap match in all of its registers, in the first alone, or in none.
    if effect.kind == MemKind::Atomic {
        let regs = inst.desc().regs()[0].view().regs;
        let size = usize::from(effect.bytes / regs);
        for lane in 0..random.below(u64::from(regs) + 1) as usize {
            let bytes = state.get(inst.regs()[0].lane(lane as u8)).to_le_bytes();
            state.memory[start + lane * size..][..size].copy_from_slice(&bytes[..size]);
        }
    }
    Some(start)
}
