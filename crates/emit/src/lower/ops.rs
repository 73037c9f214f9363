//! The code for one instruction of the body.

use regsplit_machine_ir::aarch64::{Control, MachineInst, Opcode, move_constant};
use regsplit_machine_ir::editable::{Definition, FrameArea, FramePlace, InstData, Op, SymbolRef};
use regsplit_machine_ir::{Bank, Operand, PReg, RegSet, aarch64};

use super::access::{Direction, FrameAccess};
use super::{Lowering, Terminator};
use crate::Obstacle;
use crate::item::{AsmInst, Item, Target};
use crate::limits::ADDENDS;

impl Lowering<'_> {
    /// Lowers `data`, whose operands are in `regs`. If it ends its block, `end` says how.
    pub(super) fn op(
        &mut self,
        data: &InstData,
        regs: &[PReg],
        end: &mut Terminator,
    ) -> Result<(), Obstacle> {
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
            (&Op::Machine(opcode), _) => self.machine(opcode, data, regs, end),
            (Op::Jump, _) => *end = Terminator::Jump(self.edge(0)),
            (Op::Switch, _) => *end = self.switch(data, regs),
            (Op::Args, _) => {}
            (Op::ExitStub, Some(handler)) => self.exit_stub(handler),
            (Op::Move, _) => self.move_reg(regs[0], regs[1], self.bytes_of(data.operands[0])),
            (&Op::Const(bits), _) => self.constant(regs[0], bits, self.bytes_of(data.operands[0])),
            (Op::Address, Some(symbol)) => self.address(regs[0], symbol),
            (&Op::BlockAddress(block), _) => {
                let block = self.frozen.flat_block(block).expect("a `br` leads to the block");
                self.put_referring(Opcode::ADR, &regs[..1], Target::Label(block.into()));
            }
            (Op::Raw(raw), _) => {
                let word = raw.encode(regs);
                self.push(AsmInst { word, is_raw: true, ..AsmInst::bare(Opcode::NOP) });
            }
            (&Op::FrameAddress(place), _) => {
                self.add_constant(
                    regs[0],
                    aarch64::SP,
                    self.frame.offset_of(place, self.parts).into(),
                );
            }
            (&Op::FrameLoad { place, bytes }, _) => {
                self.frame_access(data, Direction::Load, regs[0], place, bytes)?;
            }
            (&Op::FrameStore { place, bytes }, _) => {
                self.frame_access(data, Direction::Store, regs[0], place, bytes)?;
            }
            (Op::Call, _) => {
                let call = self.call([Opcode::BL, Opcode::BLR], data, regs);
                self.push(call);
            }
            (Op::TailCall, _) => {
                let call = self.call([Opcode::TAIL_B, Opcode::TAIL_BR], data, regs);
                self.leave(call);
            }
            (Op::Return, _) => *end = self.return_passing(passed(data, regs)),
            // The allocator deletes every copy.
            _ => return Err(Obstacle::ForeignAllocation),
        }
        Ok(())
    }

    /// The bytes that matter in each register of `operand`.
    pub(super) fn bytes_of(&self, operand: Operand) -> u8 {
        let info = operand.value().map(|value| self.frozen.function().class_info(value));
        info.map_or(16, |info| info.lane_bytes.min(16) as u8)
    }

    #[inline]
    pub(super) fn machine(
        &mut self,
        opcode: Opcode,
        data: &InstData,
        regs: &[PReg],
        end: &mut Terminator,
    ) {
        let desc = opcode.desc();
        let asm = self.asm(opcode, &regs[..desc.regs().len()], &data.imms);
        let asm = asm.with_target(data.symbol.map_or(Target::None, Target::Symbol));
        // A narrower move to the same register clears the rest of it, which a wider value needs.
        let is_idle = desc.is_move()
            && regs[0] == regs[1]
            && self.bytes_of(data.operands[0]) <= desc.regs()[0].view().bytes();
        match desc.control() {
            Control::Branch => *end = Terminator::Branch(asm, [self.edge(0), self.edge(1)]),
            Control::IndirectJump => {
                let targets = self.frozen.function().cfg().succs(self.block);
                self.push(asm);
                self.addressed.extend(targets);
                *end = Terminator::Indirect(targets.into());
            }
            _ if is_idle => {}
            _ if self.may_pair(data) => self.push_or_pair(asm),
            _ => self.push(asm),
        }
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
            None => self.put_referring(load, &[to], Target::Literal(bits)),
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
        self.put_referring(page, &[to], target);
        self.put_referring(within, &[to, to], target);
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
        let access =
            FrameAccess::new(direction, reg, bytes, self.frame.offset_of(place, self.parts));
        let access = access.ok_or(Obstacle::ForeignAllocation)?;
        // Stack arguments are the convention's to reorder and pair. The program wrote the other accesses.
        let is_object = matches!(place.area, FrameArea::Object(_));
        if data.memory.volatile || is_object && !self.may_pair(data) {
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
        self.put_referring(Opcode::ADR, &[address], Target::Label(table));
        self.put(load, &[distance, address, index], &[2]);
        self.put(Opcode::ADD_X, &[address, address, distance], &[]);
        self.put(Opcode::BR, &[address], &[]);
        self.items.push(Item::Label(table));
        Terminator::Table((0..data.edges.len()).map(|index| self.edge(index)).collect())
    }

    fn call(&mut self, [direct, indirect]: [Opcode; 2], data: &InstData, regs: &[PReg]) -> AsmInst {
        let first_read =
            data.operands.iter().take_while(|operand| operand.access().writes()).count();
        let asm = match data.symbol {
            Some(symbol) => AsmInst::bare(direct).with_target(Target::Symbol(symbol)),
            None => self.asm(indirect, &[regs[first_read]], &[]),
        };
        // To the search for linker hints every call follows C, so what this one keeps must seem read.
        let kept =
            data.clobbers().map(|own| (aarch64::call_clobbers().whole - own.whole)[Bank::INT]);
        AsmInst { implicit_uses: passed(data, regs) | kept.unwrap_or_default().0 as u32, ..asm }
    }
}

/// The general-purpose registers that `data` reads, a bit for each.
pub(super) fn passed(data: &InstData, regs: &[PReg]) -> u32 {
    let reads = data.operands.iter().zip(regs).filter(|(operand, _)| operand.access().reads());
    reads.map(|(_, &reg)| reg).collect::<RegSet>()[Bank::INT].0 as u32
}
