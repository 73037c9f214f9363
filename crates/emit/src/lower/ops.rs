//! The code for one instruction of the body.

use regsplit_machine_ir::aarch64::{Control, MachineInst, Opcode, move_constant};
use regsplit_machine_ir::editable::{Definition, FrameArea, FramePlace, InstData, Op, SymbolRef};
use regsplit_machine_ir::{Bank, Operand, PReg, RegMask, aarch64};

use super::access::{Direction, FrameAccess};
use super::{Lowering, Terminator};
use crate::Obstacle;
use crate::item::{AsmInst, Item, Target};
use crate::limits::ADDENDS;
use crate::unwind::Cfi;

impl Lowering<'_> {
    /// Lowers `data`, whose operands are in `regs`.
    pub(super) fn op(&mut self, data: &InstData, regs: &[PReg]) -> Result<Terminator, Obstacle> {
        if matches!(data.op, Op::Opaque(_)) {
            return Err(Obstacle::Opaque);
        }
        if regs.len() != data.operands.len() {
            return Err(Obstacle::ForeignAllocation);
        }
        if data.symbol.is_some_and(|to| to.symbol.as_u32() as usize >= self.module.symbols().len())
        {
            return Err(Obstacle::ForeignSymbol);
        }
        match (&data.op, data.symbol) {
            (&Op::Machine(opcode), _) => return self.machine(opcode, data, regs),
            (Op::Jump, _) => return Ok(Terminator::Jump),
            (Op::Switch, _) => return Ok(self.switch(data, regs)),
            (Op::Args, _) => {}
            (Op::ExitStub, Some(handler)) => self.exit_stub(handler),
            (Op::Move, _) => self.move_reg(regs[0], regs[1], self.bytes_of(data.operands[0])),
            (&Op::Const(bits), _) => self.constant(regs[0], bits, self.bytes_of(data.operands[0])),
            (Op::Address, Some(symbol)) => self.address(regs[0], symbol),
            (&Op::BlockAddress(block), _) => {
                let block = self.frozen.flat_block(block).expect("a `br` leads to the block");
                self.push(AsmInst::new(Opcode::ADR, &regs[..1], &[]).to(block));
            }
            (Op::Raw(raw), _) => {
                let raw = Some(raw.encode(regs));
                self.push(AsmInst { raw, ..AsmInst::new(Opcode::NOP, &[], &[]) });
            }
            (&Op::FrameAddress(place), _) => {
                self.add_constant(regs[0], aarch64::SP, self.frame.offset_of(place).into());
            }
            (&Op::FrameLoad { place, bytes }, _) => {
                self.frame_access(data, Direction::Load, regs[0], place, bytes)?;
            }
            (&Op::FrameStore { place, bytes }, _) => {
                self.frame_access(data, Direction::Store, regs[0], place, bytes)?;
            }
            (Op::Call, _) => self.push(call([Opcode::BL, Opcode::BLR], data, regs)),
            (Op::TailCall, _) => self.leave(call([Opcode::TAIL_B, Opcode::TAIL_BR], data, regs)),
            (Op::Return, _) => {
                self.leave(AsmInst {
                    implicit_uses: passed(data, regs),
                    ..AsmInst::new(Opcode::RET, &[], &[])
                });
            }
            // The allocator deletes every copy.
            _ => return Err(Obstacle::ForeignAllocation),
        }
        Ok(Terminator::None)
    }

    /// The bytes that matter in each register of `operand`.
    pub(super) fn bytes_of(&self, operand: Operand) -> u8 {
        let info = operand.value().map(|value| self.frozen.function().class_info(value));
        info.map_or(16, |info| info.lane_bytes.min(16) as u8)
    }

    fn machine(
        &mut self,
        opcode: Opcode,
        data: &InstData,
        regs: &[PReg],
    ) -> Result<Terminator, Obstacle> {
        let desc = opcode.desc();
        let asm = AsmInst {
            target: data.symbol.map_or(Target::None, Target::Symbol),
            origin: self.origin,
            ..AsmInst::new(opcode, &regs[..desc.regs().len()], &data.imms)
        };
        // A narrower move to the same register clears the rest of it, which a wider value needs.
        let is_idle = desc.is_move()
            && regs[0] == regs[1]
            && self.bytes_of(data.operands[0]) <= desc.regs()[0].view().bytes();
        match desc.control() {
            Control::Branch => return Ok(Terminator::Branch(asm)),
            Control::IndirectJump => {
                self.push(asm);
                return Ok(Terminator::Indirect);
            }
            _ if is_idle => {}
            _ => self.push(asm),
        }
        Ok(Terminator::None)
    }

    pub(super) fn move_reg(&mut self, to: PReg, from: PReg, bytes: u8) {
        let opcode = match (to.bank(), bytes) {
            _ if to == from => return,
            (Bank::INT, _) if from == aarch64::SP => return self.add_constant(to, from, 0),
            (Bank::INT, ..=4) => Opcode::MOV_W,
            (Bank::INT, _) => Opcode::MOV_X,
            (_, ..=4) => Opcode::FMOV_S,
            (_, ..=8) => Opcode::FMOV_D,
            _ => Opcode::MOV_16B,
        };
        self.put(opcode, &[to, from], &[]);
    }

    pub(super) fn constant(&mut self, to: PReg, bits: u64, bytes: u8) {
        if to.bank() == Bank::INT {
            let put = |inst: MachineInst| self.put(inst.opcode(), inst.regs(), inst.imms());
            return move_constant(to, bits).for_each(put);
        }
        let (fmov, number, load) = match bytes {
            4 => (Opcode::FMOV_S_IMM, f32::from_bits(bits as u32).into(), Opcode::LDR_S_LIT),
            _ => (Opcode::FMOV_D_IMM, f64::from_bits(bits), Opcode::LDR_D_LIT),
        };
        let immediates = [(Opcode::MOVI_D, bits as i64), (fmov, number.to_bits() as i64)];
        match immediates.into_iter().find(|&(opcode, imm)| opcode.desc().imms()[0].accepts(imm)) {
            Some((opcode, imm)) => self.put(opcode, &[to], &[imm]),
            None => self
                .push(AsmInst { target: Target::Literal(bits), ..AsmInst::new(load, &[to], &[]) }),
        }
    }

    /// Sets `to` to `base + value`. `base` may be sp.
    pub(super) fn add_constant(&mut self, to: PReg, mut base: PReg, value: i64) {
        if value.abs() >= 1 << 24 {
            let temporary = if to == base { self.scratch() } else { to };
            self.constant(temporary, value as u64, 8);
            return self.put(Opcode::ADD_X_UXTX, &[to, base, temporary], &[0]);
        }
        let opcode = if value < 0 { Opcode::SUB_X_IMM } else { Opcode::ADD_X_IMM };
        let (high, low) = (value.abs() & !0xfff, value.abs() & 0xfff);
        if high != 0 {
            self.put(opcode, &[to, base], &[high]);
            base = to;
        }
        if low != 0 || base != to {
            self.put(opcode, &[to, base], &[low]);
        }
    }

    /// An external symbol may lie anywhere, so its address comes from the global offset table.
    fn address(&mut self, to: PReg, SymbolRef { symbol, addend }: SymbolRef) {
        let ([page, within], folded) = match self.module.definition(symbol) {
            Definition::External => ([Opcode::ADRP_GOT, Opcode::LDR_GOT], 0),
            _ if ADDENDS.contains(&addend) => ([Opcode::ADRP, Opcode::ADD_LO12], addend),
            _ => ([Opcode::ADRP, Opcode::ADD_LO12], 0),
        };
        let target = Target::Symbol(SymbolRef { symbol, addend: folded });
        self.push(AsmInst { target, ..AsmInst::new(page, &[to], &[]) });
        self.push(AsmInst { target, ..AsmInst::new(within, &[to, to], &[]) });
        self.add_constant(to, to, (addend - folded).into());
    }

    fn frame_access(
        &mut self,
        data: &InstData,
        direction: Direction,
        reg: PReg,
        place: FramePlace,
        bytes: u8,
    ) -> Result<(), Obstacle> {
        let access = FrameAccess::new(direction, reg, bytes, self.frame.offset_of(place));
        let access = access.ok_or(Obstacle::ForeignAllocation)?;
        // Only stack arguments are reordered and paired. The program wrote the other accesses.
        if data.memory.volatile || matches!(place.area, FrameArea::Object(_)) {
            self.flush_accesses();
            self.access(access);
            self.flush_accesses();
        } else {
            self.access(access);
        }
        Ok(())
    }

    /// The table follows the jump, where `adr` always reaches it.
    fn switch(&mut self, data: &InstData, regs: &[PReg]) -> Terminator {
        let (address, distance, index) = (regs[0], regs[1], regs[2]);
        let is_wide = self.bytes_of(data.operands[2]) == 8;
        let load = if is_wide { Opcode::LDRSW_REG } else { Opcode::LDRSW_UXTW };
        let table = self.labels.fresh();
        self.push(AsmInst::new(Opcode::ADR, &[address], &[]).to(table));
        self.put(load, &[distance, address, index], &[2]);
        self.put(Opcode::ADD_X, &[address, address, distance], &[]);
        self.put(Opcode::BR, &[address], &[]);
        self.items.push(Item::Label(table));
        Terminator::Table
    }

    /// Takes the frame down, and ends with `last`.
    pub(super) fn leave(&mut self, last: AsmInst) {
        if self.frame.bytes() == 0 {
            return self.push(last);
        }
        self.describe(Cfi::Remember);
        self.epilogue();
        self.push(last);
        self.describe(Cfi::Recall);
    }
}

fn call([direct, indirect]: [Opcode; 2], data: &InstData, regs: &[PReg]) -> AsmInst {
    let first_read = data.operands.iter().take_while(|operand| operand.access().writes()).count();
    let asm = match data.symbol {
        Some(symbol) => {
            AsmInst { target: Target::Symbol(symbol), ..AsmInst::new(direct, &[], &[]) }
        }
        None => AsmInst::new(indirect, &[regs[first_read]], &[]),
    };
    // To the search for linker hints every call follows C, so what this one keeps must seem read.
    let kept = data.clobbers().map(|own| (aarch64::call_clobbers().whole - own.whole)[Bank::INT]);
    AsmInst { implicit_uses: passed(data, regs) | kept.unwrap_or_default(), ..asm }
}

/// The general-purpose registers that `data` reads.
fn passed(data: &InstData, regs: &[PReg]) -> RegMask {
    let reads = data.operands.iter().zip(regs).filter(|(operand, _)| operand.access().reads());
    reads.map(|(_, &reg)| reg).collect::<regsplit_machine_ir::RegSet>()[Bank::INT]
}
