//! Functions that build addresses in every way that a hint is about, and nearly so.
//!
//! They name a handful of physical registers, so that sequences keep running into one another.
//! Those registers and all of memory hold pointers, so that even a mistaken access usually works.

use regsplit_machine_ir::aarch64::{GPR64, Opcode, v, x};
use regsplit_machine_ir::editable::{
    BlockId, Builder, InstData, Module, Op, Reg, Symbol, SymbolRef,
};
use regsplit_machine_ir::{Access, Constraint, Operand, PReg};
use regsplit_testgen::Dice;

const REGS: [PReg; 6] = [x(0), x(8), x(19), x(1), x(20), x(9)];
/// Sums up all that the function has looked at.
pub(super) const CHECKSUM: u8 = 22;
/// Rotates, and decides branches.
const PATH: PReg = x(23);
/// Some pointer, which outlives calls.
const POINTER: PReg = x(21);
const TEMPORARY: PReg = x(15);

/// What generated functions refer to.
#[derive(Clone, Debug)]
pub struct Surroundings {
    /// Data, aligned to 16, that `adrp` reaches.
    pub reachable: Vec<Symbol>,
    /// Data, aligned to 16, that may lie anywhere.
    pub anywhere: Vec<Symbol>,
    /// A function of one integer, which returns nothing.
    pub callee: Symbol,
}

/// Defines a function that takes a pointer, and bits that choose its path.
pub fn address_heavy(
    module: &mut Module,
    name: &str,
    around: &Surroundings,
    dice: &mut Dice,
) -> Symbol {
    let regs = &REGS[..dice.within(2..=REGS.len())];
    let mut writer = Writer { b: module.function(name), dice, around, regs, open: Vec::new() };
    writer.put(Opcode::MOV_X, &[POINTER], &[x(0)], &[]);
    writer.put(Opcode::MOV_X, &[PATH], &[x(1)], &[]);
    writer.put(Opcode::MOVZ_X, &[x(CHECKSUM)], &[], &[1, 0]);
    regs.iter().for_each(|&reg| writer.put(Opcode::MOV_X, &[reg], &[POINTER], &[]));
    let blocks = Vec::from_iter((0..writer.dice.within(1..=12)).map(|_| writer.b.block()));
    writer.b.jump(blocks[0]);
    for (index, &block) in blocks.iter().enumerate() {
        writer.b.enter(block);
        (0..writer.dice.below(7)).for_each(|_| writer.step());
        writer.end_block(&blocks, index);
    }
    writer.b.finish()
}

/// A sequence that has begun, and the register that it has got to.
#[derive(Clone, Copy)]
enum Open {
    Page(PReg, SymbolRef),
    GotPage(PReg, SymbolRef),
    Address(PReg),
}

struct Writer<'a, 'm, 'd> {
    b: Builder<'m>,
    dice: &'a mut Dice<'d>,
    around: &'a Surroundings,
    regs: &'a [PReg],
    open: Vec<Open>,
}

impl Writer<'_, '_, '_> {
    fn put(&mut self, opcode: Opcode, results: &[PReg], inputs: &[PReg], imms: &[i64]) {
        self.b.push(InstData::machine(opcode, results, inputs, imms));
    }

    fn refer(&mut self, opcode: Opcode, result: PReg, inputs: &[PReg], target: SymbolRef) {
        self.b.push(InstData::machine(opcode, &[result], inputs, &[]).with_symbol(target));
    }

    fn reg(&mut self) -> PReg {
        self.regs[self.dice.below(self.regs.len())]
    }

    fn observe(&mut self, reg: PReg) {
        self.put(Opcode::MADD_X, &[x(CHECKSUM)], &[x(CHECKSUM), PATH, reg], &[]);
    }

    fn step(&mut self) {
        let (reg, other) = (self.reg(), self.reg());
        match self.dice.below(16) {
            0..=7 if !self.open.is_empty() => {
                let index = self.open.len() - 1 - self.dice.below(self.open.len().min(3));
                let again = self.dice.chance(10);
                let open = if again { self.open[index] } else { self.open.remove(index) };
                self.continue_sequence(open, reg);
            }
            0..=11 => self.begin_sequence(reg),
            12 => self.observe(reg),
            13 => self.put(Opcode::MOV_X, &[reg], &[other], &[]),
            14 => self.put(Opcode::MOV_W, &[reg], &[POINTER], &[]),
            _ if self.dice.chance(30) => self.rivals(),
            _ if self.dice.chance(30) => self.access(reg),
            _ => self.call(),
        }
    }

    /// Two sequences that overlap, of which the second writes a register of the first.
    fn rivals(&mut self) {
        let mut regs = REGS;
        self.dice.shuffle(&mut regs);
        let [first, second, address, ..] = regs;
        let [a, b] = [(); 2].map(|()| {
            SymbolRef::from(self.around.reachable[self.dice.below(self.around.reachable.len())])
        });
        self.refer(Opcode::ADRP, first, &[], a);
        if self.dice.chance(50) {
            self.refer(Opcode::ADD_LO12, address, &[first], a);
            self.refer(Opcode::ADRP, second, &[], b);
            if self.dice.chance(30) {
                self.call();
            }
            self.access(address);
            self.refer(Opcode::ADD_LO12, first, &[second], b);
            self.observe(first);
        } else {
            self.refer(Opcode::ADRP, second, &[], b);
            let [left, right, join] = [(); 3].map(|()| self.b.block());
            self.branch(left, right);
            for (block, page, target) in [(left, first, a), (right, second, b)] {
                self.b.enter(block);
                self.refer(Opcode::ADD_LO12, address, &[page], target);
                self.b.jump(join);
            }
            self.b.enter(join);
            self.observe(address);
        }
        regs[..3].iter().for_each(|&reg| self.put(Opcode::MOV_X, &[reg], &[POINTER], &[]));
    }

    fn begin_sequence(&mut self, reg: PReg) {
        let is_got = self.dice.chance(35);
        let symbols = if is_got { &self.around.anywhere } else { &self.around.reachable };
        let symbol = symbols[self.dice.below(symbols.len())];
        let addend = if is_got { 0 } else { self.dice.one_of([0, 0, 0, 0, 16, 8, 8, 2]) };
        let target = SymbolRef { symbol, addend };
        self.refer(if is_got { Opcode::ADRP_GOT } else { Opcode::ADRP }, reg, &[], target);
        self.open.push(if is_got { Open::GotPage(reg, target) } else { Open::Page(reg, target) });
    }

    fn continue_sequence(&mut self, open: Open, other: PReg) {
        let (opcode, base, mut target) = match open {
            Open::Address(base) => return self.access(base),
            Open::Page(base, target) if self.dice.chance(30) => {
                let (opcode, to) = self.load();
                let opcode = opcode.with_addr_mode(regsplit_machine_ir::aarch64::AddrMode::Lo12);
                let target = SymbolRef { addend: target.addend & !15, ..target };
                self.refer(opcode.expect("a load has the form"), to, &[base], target);
                return self.loaded(to);
            }
            Open::Page(base, target) => (Opcode::ADD_LO12, base, target),
            Open::GotPage(base, target) => (Opcode::LDR_GOT, base, target),
        };
        if opcode == Opcode::ADD_LO12 && self.dice.chance(5) {
            target.addend += 16;
        }
        let to = if self.dice.chance(40) { base } else { other };
        self.refer(opcode, to, &[base], target);
        self.open.push(Open::Address(to));
    }

    fn load(&mut self) -> (Opcode, PReg) {
        let reg = self.reg();
        self.dice.one_of([
            (Opcode::LDR_X, reg),
            (Opcode::LDR_W, reg),
            (Opcode::LDRSW, reg),
            (Opcode::LDRB, TEMPORARY),
            (Opcode::LDRSH_X, TEMPORARY),
            (Opcode::LDR_D, v(0)),
            (Opcode::LDR_Q, v(0)),
        ])
    }

    fn loaded(&mut self, reg: PReg) {
        if reg == v(0) {
            self.put(Opcode::FMOV_X_D, &[TEMPORARY], &[reg], &[]);
            self.observe(TEMPORARY);
        } else if reg == TEMPORARY || self.dice.chance(70) {
            self.observe(reg);
        }
    }

    fn access(&mut self, base: PReg) {
        let offset = [self.dice.one_of([0, 0, 16, 4080])];
        if self.dice.chance(40) {
            let (opcode, data) = (self.dice.one_of([Opcode::STR_X, Opcode::STR_W]), self.reg());
            return self.put(opcode, &[], &[data, base], &offset);
        }
        let (opcode, to) = self.load();
        self.put(opcode, &[to], &[base], &offset);
        self.loaded(to);
    }

    fn call(&mut self) {
        let argument = Operand::physical(x(0), Access::Read);
        self.b.push(InstData::new(Op::Call, [argument]).with_symbol(self.around.callee));
        // The others hold junk, which strict mode makes the same in each run.
        let restored = if self.dice.chance(50) { 0..19 } else { 0..8 };
        for &reg in self.regs.iter().filter(|reg| restored.contains(&reg.number())) {
            self.put(Opcode::MOV_X, &[reg], &[POINTER], &[]);
        }
    }

    /// Mostly goes on to the next block, where the open sequences continue.
    fn end_block(&mut self, blocks: &[BlockId], index: usize) {
        let Some(&next) = blocks.get(index + 1) else { return self.ret() };
        let anywhere = blocks[self.dice.below(blocks.len())];
        self.put(Opcode::ROR_X_IMM, &[PATH], &[PATH], &[1]);
        match self.dice.below(8) {
            0 => self.b.jump(next),
            1..=3 => self.branch(anywhere, next),
            4 => self.switch([anywhere, next]),
            _ => {
                // A side path, which picks up the same open sequences, and leaves or joins in again.
                let (side, open) = (self.b.block(), self.open.clone());
                self.branch(side, next);
                self.b.enter(side);
                (0..self.dice.below(4)).for_each(|_| self.step());
                match self.dice.below(3) {
                    0 => self.ret(),
                    1 => self.b.jump(next),
                    _ => self.b.jump(anywhere),
                }
                self.open = open;
            }
        }
    }

    fn branch(&mut self, taken: BlockId, other: BlockId) {
        let test = InstData::machine(Opcode::TBZ_X, &[] as &[PReg], &[PATH], &[0]);
        self.b.push(test.with_edges([taken.into(), other.into()]));
    }

    fn switch(&mut self, cases: [BlockId; 2]) {
        let [a, b, index] = [GPR64; 3].map(|class| self.b.variable(class));
        self.b.push(InstData::machine(Opcode::AND_X_IMM, &[Reg::from(index)], &[PATH], &[1]));
        let [a, b] = [a, b].map(|value| Operand::new(value, Access::EarlyDef, Constraint::Reg));
        let switch = InstData::new(Op::Switch, [a, b, Operand::read(index)]);
        self.b.push(switch.with_edges(cases.map(Into::into)));
    }

    fn ret(&mut self) {
        if self.dice.chance(50) {
            self.put(Opcode::MOV_X, &[x(0)], &[POINTER], &[]);
        }
        self.put(Opcode::MOV_X, &[x(1)], &[x(CHECKSUM)], &[]);
        let results = [x(0), x(1)].map(|reg| Operand::physical(reg, Access::Read));
        self.b.push(InstData::new(Op::Return, results));
    }
}
