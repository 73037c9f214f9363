//! Instructions with boundary and random operands.

use regsplit_machine_ir::PReg;
use regsplit_machine_ir::aarch64::{ImmField, MachineInst, Opcode, SP, ZR, v, x};

/// SplitMix64.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub(crate) fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

/// Every value of a small field. Of a large one, those that lie next to a power of two, which
/// include both ends and set each bit alone.
pub(crate) fn boundaries(field: ImmField) -> Vec<i64> {
    let mut values: Vec<_> = field.values().take(8193).collect();
    if values.len() > 8192 || values.len() > 256 && values.iter().all(|value| value.abs() < 1 << 24)
    {
        let powers = || (0..34).map(|exponent| 1_i64 << exponent);
        let near = |power| [0, 1, 2, 4, 8, 16, 4096].into_iter().map(move |step| power - step);
        values = powers().flat_map(near).chain(powers().map(|power| -power)).collect();
        values.retain(|&value| field.accepts(value));
    }
    values.sort_unstable();
    values.dedup();
    values
}

/// What each field of one opcode may be given.
pub(crate) struct Choices {
    opcode: Opcode,
    regs: Vec<Vec<PReg>>,
    imms: Vec<Vec<i64>>,
    targets: Vec<i64>,
}

impl Choices {
    pub(crate) fn new(opcode: Opcode, regs: &[PReg]) -> Self {
        let desc = opcode.desc();
        let regs = desc
            .regs()
            .iter()
            .map(|field| regs.iter().copied().filter(|&reg| field.accepts(reg)).collect());
        Self {
            opcode,
            regs: regs.collect(),
            imms: desc.imms().iter().map(|&field| boundaries(field)).collect(),
            targets: desc.target().map_or(vec![0], |reloc| boundaries(reloc.field())),
        }
    }

    /// A random instruction that has an encoding after `change`, if a hundred tries find one.
    fn try_draw(
        &self,
        random: &mut Random,
        change: impl Fn(&mut MachineInst),
    ) -> Option<MachineInst> {
        let mut draw = || {
            let regs: Vec<_> = self.regs.iter().map(|regs| random.pick(regs)).collect();
            let imms: Vec<_> =
                self.imms.iter().map(|imms| pick_often_at_an_end(random, imms)).collect();
            let inst = MachineInst::new(self.opcode, &regs, &imms).unwrap();
            let mut inst = inst.with_target(random.pick(&self.targets));
            change(&mut inst);
            inst
        };
        (0..100).map(|_| draw()).find(|inst| inst.encode().is_ok())
    }

    pub(crate) fn draw(&self, random: &mut Random) -> MachineInst {
        self.try_draw(random, |_| {}).unwrap()
    }
}

fn pick_often_at_an_end(random: &mut Random, values: &[i64]) -> i64 {
    let any = random.pick(values);
    random.pick(&[values[0], values[values.len() - 1], any, any, any])
}

/// For each opcode, instructions that give each field each of its registers and boundary values.
pub(crate) fn boundary_insts() -> Vec<MachineInst> {
    let numbers = [0, 1, 2, 4, 8, 15, 16, 28, 30];
    let regs = [&numbers.map(x)[..], &numbers.map(v), &[v(31), SP, ZR]].concat();
    let mut random = Random(1);
    let mut insts = Vec::new();
    for opcode in Opcode::all() {
        let choices = Choices::new(opcode, &regs);
        let mut add = |change: &dyn Fn(&mut MachineInst)| {
            let inst = choices.try_draw(&mut random, change);
            insts.push(inst.unwrap_or_else(|| panic!("{opcode} refuses a value that it lists")));
        };
        for (index, regs) in choices.regs.iter().enumerate() {
            regs.iter().for_each(|&reg| add(&|inst| inst.regs_mut()[index] = reg));
        }
        for (index, imms) in choices.imms.iter().enumerate() {
            imms.iter().for_each(|&imm| add(&|inst| inst.imms_mut()[index] = imm));
        }
        choices.targets.iter().for_each(|&target| add(&|inst| *inst = inst.with_target(target)));
    }
    insts
}
