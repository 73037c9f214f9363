//! Single instructions, and values for them to work on.

use std::sync::LazyLock;

use regsplit_machine_ir::aarch64::{
    AddrMode, Control, FPR8, FPR16, FPR32, FPR64, FPR128, GPR32, GPR64, MachineInst, MemEffect,
    Opcode, Reloc,
};
use regsplit_machine_ir::editable::{InstData, Op, Raw, SymbolRef, Typed, X};
use regsplit_machine_ir::{Bank, Constraint, PReg, RegClass, Value};

use super::{MEMORY_BYTES, SCRATCH_BYTES, Writer};

/// The largest offset of an access from the middle of the scratch memory, in bytes.
const MAX_OFFSET: i64 = 256;

/// An opcode, and the values that each of its immediates may take.
struct Choice {
    opcode: Opcode,
    imms: Vec<Vec<i64>>,
}

/// Every instruction that neither branches nor gives an address.
static CHOICES: LazyLock<Vec<Choice>> = LazyLock::new(|| {
    let is_usable = |opcode: &Opcode| {
        let desc = opcode.desc();
        let is_addressless = matches!(desc.target(), None | Some(Reloc::AccessLo12 { .. }));
        let is_exclusive = desc.memory().is_some_and(|effect| effect.exclusive);
        desc.control() == Control::Next && is_addressless && !is_exclusive
    };
    let choice = |opcode: Opcode| {
        let is_near = |imm: &i64| opcode.desc().memory().is_none() || imm.abs() <= MAX_OFFSET;
        let imms = opcode.desc().imms().iter().map(|imm| imm.values().filter(is_near).collect());
        Choice { opcode, imms: imms.collect() }
    };
    Opcode::all().filter(is_usable).map(choice).collect()
});

/// The class of one register, and the instructions that load and store it.
fn lane_forms(bank: Bank, bytes: u16) -> (RegClass, Opcode, Opcode) {
    match (bank, bytes) {
        (Bank::INT, 4) => (GPR32, Opcode::LDR_W, Opcode::STR_W),
        (Bank::INT, _) => (GPR64, Opcode::LDR_X, Opcode::STR_X),
        (_, 1) => (FPR8, Opcode::LDR_B, Opcode::STR_B),
        (_, 2) => (FPR16, Opcode::LDR_H, Opcode::STR_H),
        (_, 4) => (FPR32, Opcode::LDR_S, Opcode::STR_S),
        (_, 8) => (FPR64, Opcode::LDR_D, Opcode::STR_D),
        _ => (FPR128, Opcode::LDR_Q, Opcode::STR_Q),
    }
}

/// The same instruction as a raw one, unless it has a symbol or a register in two fields.
fn as_raw(data: InstData) -> InstData {
    let opcode = data.opcode().expect("it is from the table");
    let word = |numbers: &[u8]| {
        let fields = opcode.desc().regs().iter().zip(numbers);
        let regs = Vec::from_iter(fields.map(|(field, &n)| PReg::new(field.view().bank(), n)));
        MachineInst::new(opcode, &regs, &data.imms).and_then(|inst| inst.encode()).unwrap()
    };
    // Each field is found by changing one bit of its register.
    let numbers = &[0, 2, 4, 6][..opcode.desc().regs().len()];
    let mut raw = Raw::default();
    raw.word = word(numbers);
    for (position, &number) in numbers.iter().enumerate() {
        let mut changed = numbers.to_vec();
        changed[position] |= 8;
        let difference = word(&changed) ^ word(numbers);
        if data.symbol.is_some() || difference.count_ones() > 1 {
            return data;
        }
        let at = difference.trailing_zeros() - 3;
        raw.word ^= u32::from(number) << at;
        raw.fields.push(Some(at as u8));
    }
    // A tied input shares the field of its result.
    for position in numbers.len()..data.operands.len() {
        let tie = Constraint::Tied(position as u8);
        let result = data.operands.iter().position(|operand| operand.constraint() == tie);
        raw.fields.push(raw.fields[result.expect("only tied inputs follow the fields")]);
    }
    InstData::new(Op::Raw(raw.into()), data.operands)
}

impl Writer<'_, '_> {
    /// How many registers `class` has, and the forms of one.
    fn lanes_of(&mut self, class: RegClass) -> (u8, (RegClass, Opcode, Opcode)) {
        let info = self.b.body().reg_file.class(class);
        (info.lanes, lane_forms(info.bank, info.lane_bytes))
    }

    fn place(&self, offset: u32) -> SymbolRef {
        SymbolRef { symbol: self.memory, addend: offset as i32 }
    }

    /// A new value of `class`: a constant, a load, or a tuple of other values.
    pub(super) fn fresh(&mut self, class: RegClass) -> Value {
        let (lanes, (lane, load, _)) = self.lanes_of(class);
        let bits = (self.dice.below(1 << 16) as i64 - 100).wrapping_mul(self.dice.one_of([
            1,
            1 << 16,
            0x0123_4567_89ab_cdef,
        ]));
        let value = match (class, self.dice.chance(50)) {
            _ if lanes > 1 => {
                let parts = Vec::from_iter((0..lanes).map(|_| self.value(lane)));
                self.b.tuple(class, &parts)
            }
            (GPR64, true) => self.b.i64(bits),
            (GPR32, true) => self.b.i32(bits as i32),
            (FPR64, true) => self.b.f64(bits as f64 / 4.0),
            (FPR32, true) => self.b.f32(bits as f32 / 4.0),
            _ => {
                let (base, value) = (self.b.address(self.memory), self.b.variable(class));
                let offset = 16 * self.dice.below(SCRATCH_BYTES as usize / 16) as i64;
                self.b.push(InstData::machine(load, &[value], &[base], &[offset]));
                value
            }
        };
        self.values.push(value);
        value
    }

    pub(super) fn value(&mut self, class: RegClass) -> Value {
        let body = self.b.body();
        let known = Vec::from_iter(self.values.iter().copied().filter(|&v| body.class(v) == class));
        self.dice.pick(&known).unwrap_or_else(|| self.fresh(class))
    }

    /// `class`, or now and then a wider one, which a field of `class` takes too.
    fn or_wider(&mut self, class: RegClass) -> RegClass {
        match class {
            GPR32 if self.dice.chance(20) => GPR64,
            FPR32 | FPR64 if self.dice.chance(20) => FPR128,
            _ => class,
        }
    }

    pub(super) fn compare(&mut self) {
        let inputs = [self.value(GPR64), self.value(GPR64)];
        self.b.effect(Opcode::CMP_X, &inputs, &[]);
    }

    pub(super) fn instruction(&mut self) {
        let Choice { opcode, imms } = &CHOICES[self.dice.below(CHOICES.len())];
        let desc = opcode.desc();
        let imms = Vec::from_iter(imms.iter().filter_map(|values| self.dice.pick(values)));
        if desc.check_imms(&imms).is_err() {
            return;
        }
        if desc.reads_flags() {
            self.compare();
        }
        let base = desc.memory().and_then(|effect| Some((usize::from(effect.base?), effect)));
        let (mut results, mut inputs, mut new) = (Vec::new(), Vec::new(), Vec::new());
        for (position, field) in desc.regs().iter().enumerate() {
            let class = self.or_wider(field.class());
            let input = field.access().reads().then(|| match base {
                Some((base, effect)) if position == base => self.base(effect),
                Some((base, _)) if position > base => self.index(),
                _ => self.value(class),
            });
            inputs.extend(input);
            if !field.access().writes() {
                continue;
            }
            let is_address = base.is_some_and(|(base, _)| position == base);
            if !is_address && results.is_empty() && self.dice.chance(50) {
                let in_place = input.filter(|_| self.dice.chance(70));
                results.push(in_place.unwrap_or_else(|| self.value(class)));
            } else {
                results.push(self.b.variable(class));
                new.extend(results.last().filter(|_| !is_address).copied());
            }
        }
        let mut data = InstData::machine(*opcode, &results, &inputs, &imms);
        data.symbol = desc.target().map(|_| self.place(SCRATCH_BYTES / 2));
        self.b.push(if self.dice.chance(10) { as_raw(data) } else { data });
        self.values.extend(new);
    }

    /// Changes 16 bytes or fewer of the scratch memory in an exclusive loop, perhaps of two blocks.
    pub(super) fn exclusive_update(&mut self) {
        let (address, step) =
            (self.b.address_of(self.place(SCRATCH_BYTES / 2)), X::from_value(self.value(GPR64)));
        let (retry, done) = (self.b.block(), self.b.block());
        self.b.jump(retry);
        self.b.enter(retry);
        let (low, high) = match self.dice.chance(50) {
            true => (self.b.ldaxr_x(address), None),
            false => {
                let (low, high) = self.b.ldxp_x(address);
                (low, Some(high))
            }
        };
        if self.dice.chance(50) {
            let store = self.b.block();
            self.b.tbz_x(low, 0, store, done);
            self.b.enter(store);
        }
        let new = self.b.add_x(low, step);
        let failed = match high {
            Some(high) => self.b.stlxp_x(high, new, address),
            None => self.b.stxr_x(new, address),
        };
        self.b.cbnz_w(failed, retry, done);
        self.b.enter(done);
        self.values.push(low.into());
    }

    fn base(&mut self, effect: MemEffect) -> Value {
        let middle = self.place(SCRATCH_BYTES / 2);
        if effect.mode != AddrMode::Lo12 {
            return self.b.address(middle);
        }
        let page = self.b.op(Opcode::ADRP, &[], &[]);
        self.b.last().symbol = Some(middle);
        page
    }

    fn index(&mut self) -> Value {
        let value = self.value(GPR64);
        self.b.op(Opcode::AND_X_IMM, &[value], &[15])
    }

    /// Stores `percent` of the values, each in a place of its own.
    pub(super) fn snapshot(&mut self, percent: usize) {
        let base = self.b.address(self.memory);
        for value in self.values.clone() {
            if !self.dice.chance(percent) {
                continue;
            }
            let class = self.b.body().class(value);
            let (lanes, (class, _, store)) = self.lanes_of(class);
            for lane in 0..lanes {
                let part = if lanes == 1 { value } else { self.b.lane(class, value, lane) };
                let offset = SCRATCH_BYTES + 16 * *self.snapshots % (MEMORY_BYTES - SCRATCH_BYTES);
                *self.snapshots += 1;
                if store.desc().check_imms(&[offset.into()]).is_ok() {
                    self.b.effect(store, &[part, base], &[offset.into()]);
                } else {
                    let far = self.b.address(self.place(offset));
                    self.b.effect(store, &[part, far], &[0]);
                }
            }
        }
    }
}
