//! Instructions that access memory. One that faults changes nothing.

use regsplit_machine_ir::PReg;
use regsplit_machine_ir::aarch64::{AddrMode, MemEffect, MemKind, ViewKind};

use super::{Access, Fields, Machine, Width, vector};
use crate::Fault;
use crate::bytes::{from_le_bytes, low_bytes};
use crate::cpu::Gpr;

/// Every addressing mode at once: what a mode lacks is the zero register, or zero.
#[derive(Clone, Copy)]
struct Address {
    base: Gpr,
    index: Gpr,
    /// The index is extended from this width with its sign, masked, and then shifted.
    index_width: Width,
    index_mask: u64,
    shift: u32,
    offset: u64,
    /// The low bits of the base that must be zero.
    alignment: u64,
    /// Afterwards this register gets the base plus `step`.
    moved_base: Gpr,
    step: u64,
}

impl Address {
    fn new(fields: &Fields, effect: MemEffect) -> Option<Self> {
        let base = effect.base.map_or(Gpr::ZERO, |base| fields.source(base.into()));
        let is_atomic = effect.ordered || effect.exclusive || effect.kind == MemKind::Atomic;
        let alignment = match base {
            Gpr::STACK => 15,
            _ if is_atomic => u64::from(effect.bytes) - 1,
            _ => 0,
        };
        let plain = Self {
            base,
            index: Gpr::ZERO,
            index_width: Width::of_bits(64),
            index_mask: u64::MAX,
            shift: 0,
            offset: 0,
            alignment,
            moved_base: Gpr::DISCARD,
            step: 0,
        };
        let imm = fields.imm(0);
        let indexed = || Self { index: fields.source(2), shift: imm as u32, ..plain };
        Some(match effect.mode {
            AddrMode::Base => plain,
            AddrMode::Offset | AddrMode::Unscaled => Self { offset: imm, ..plain },
            AddrMode::PreIndex => Self { offset: imm, moved_base: base, step: imm, ..plain },
            AddrMode::PostIndex => Self { moved_base: base, step: imm, ..plain },
            AddrMode::Index => indexed(),
            AddrMode::IndexUxtw => Self { index_mask: u32::MAX.into(), ..indexed() },
            AddrMode::IndexSxtw => Self { index_width: Width::of_bits(32), ..indexed() },
            AddrMode::Literal => Self { offset: fields.target(), ..plain },
            _ => return None,
        })
    }

    /// The instruction that runs `transfer` on this address.
    fn access(self, transfer: impl Fn(&mut Machine, u64) -> Result<(), Fault> + 'static) -> Access {
        Box::new(move |machine| {
            let base = machine.cpu[self.base];
            if base & self.alignment != 0 {
                return Err(self.misaligned(base));
            }
            let index = self.index_width.signed(machine.cpu[self.index]) as u64 & self.index_mask;
            transfer(machine, base.wrapping_add(self.offset).wrapping_add(index << self.shift))?;
            machine.cpu[self.moved_base] = base.wrapping_add(self.step);
            Ok(())
        })
    }

    #[cold]
    fn misaligned(&self, base: u64) -> Box<Fault> {
        Box::new(match self.base {
            Gpr::STACK => Fault::MisalignedStack { sp: base },
            _ => Fault::Misaligned { address: base },
        })
    }
}

pub(super) fn translate(fields: &Fields, effect: MemEffect) -> Option<Access> {
    if effect.kind == MemKind::Barrier {
        return Some(Box::new(|_| Ok(())));
    }
    let address = Address::new(fields, effect)?;
    let regs = effect.base.unwrap_or(1);
    Some(match (effect.kind, fields.view(0).kind, regs, effect.bytes / regs) {
        (MemKind::Load, ..) if effect.exclusive => load_exclusive(fields, effect, address),
        (MemKind::Store, ..) if effect.exclusive => store_exclusive(fields, effect, address),
        (MemKind::Atomic, ..) => atomic(fields, effect, address)?,
        (_, ViewKind::List, ..) if fields.mnemonic() == "ld1r" => replicate(fields, address),
        (_, ViewKind::List, ..) => structures(fields, effect, address),
        (_, ViewKind::Element, ..) => one_lane(fields, effect, address),
        (.., 1, 1) => whole_regs::<1, 1>(fields, effect, address),
        (.., 1, 2) => whole_regs::<1, 2>(fields, effect, address),
        (.., 1, 4) => whole_regs::<1, 4>(fields, effect, address),
        (.., 1, 8) => whole_regs::<1, 8>(fields, effect, address),
        (.., 1, 16) => whole_regs::<1, 16>(fields, effect, address),
        (.., 2, 4) => whole_regs::<2, 4>(fields, effect, address),
        (.., 2, 8) => whole_regs::<2, 8>(fields, effect, address),
        (.., 2, 16) => whole_regs::<2, 16>(fields, effect, address),
        _ => return None,
    })
}

/// Loads or stores `BYTES` for each of `REGS` registers.
fn whole_regs<const REGS: usize, const BYTES: usize>(
    fields: &Fields,
    effect: MemEffect,
    address: Address,
) -> Access {
    let regs: [PReg; REGS] = std::array::from_fn(|index| fields.inst.regs()[index]);
    if effect.writes() {
        return address.access(move |Machine { cpu, memory }, at| {
            let places = memory.writable(at, REGS * BYTES)?.chunks_exact_mut(BYTES);
            for (place, reg) in places.zip(regs) {
                place.copy_from_slice(&cpu.get(reg).to_le_bytes()[..BYTES]);
            }
            Ok(())
        });
    }
    let mask = low_bytes(fields.view(0).bytes());
    let sign = u128::from(effect.signed) << (8 * BYTES - 1);
    address.access(move |Machine { cpu, memory }, at| {
        for (bytes, reg) in memory.read(at, REGS * BYTES)?.chunks_exact(BYTES).zip(regs) {
            cpu.set(reg, (from_le_bytes(bytes) ^ sign).wrapping_sub(sign) & mask);
        }
        Ok(())
    })
}

/// LD1 to LD4, and ST1 to ST4.
fn structures(fields: &Fields, effect: MemEffect, address: Address) -> Access {
    let (first, view, total) = (fields.vector(0), fields.view(0), usize::from(effect.bytes));
    let regs = usize::from(view.regs);
    // Without interleaving, each register is one element.
    let size = if fields.mnemonic().ends_with('1') { view.bytes() } else { view.element_bytes };
    let size = usize::from(size);
    if effect.writes() {
        return address.access(move |Machine { cpu, memory }, at| {
            for (index, place) in memory.writable(at, total)?.chunks_exact_mut(size).enumerate() {
                let bytes = cpu[first.plus(index % regs)].to_le_bytes();
                place.copy_from_slice(&bytes[index / regs * size..][..size]);
            }
            Ok(())
        });
    }
    address.access(move |Machine { cpu, memory }, at| {
        let mut loaded = [[0; 16]; 4];
        for (index, element) in memory.read(at, total)?.chunks_exact(size).enumerate() {
            loaded[index % regs][index / regs * size..][..size].copy_from_slice(element);
        }
        for (lane, &bytes) in loaded[..regs].iter().enumerate() {
            cpu[first.plus(lane)] = u128::from_le_bytes(bytes);
        }
        Ok(())
    })
}

fn replicate(fields: &Fields, address: Address) -> Access {
    let (result, view, w) = (fields.vector(0), fields.view(0), fields.width(0));
    address.access(move |Machine { cpu, memory }, at| {
        let element = from_le_bytes(memory.read(at, view.element_bytes.into())?) as u64;
        cpu[result] = vector::repeat(w, element) & low_bytes(view.bytes());
        Ok(())
    })
}

fn one_lane(fields: &Fields, effect: MemEffect, address: Address) -> Access {
    let (reg, w) = (fields.vector(0), fields.width(0));
    let (index, size) = (fields.imm(0) as usize, usize::from(effect.bytes));
    address.access(move |Machine { cpu, memory }, at| {
        if effect.writes() {
            return memory.write(at, &w.lane(cpu[reg], index).to_le_bytes()[..size]);
        }
        cpu[reg] = w.with_lane(cpu[reg], index, from_le_bytes(memory.read(at, size)?) as u64);
        Ok(())
    })
}

fn atomic(fields: &Fields, effect: MemEffect, address: Address) -> Option<Access> {
    // What is stored, given the old contents and the two registers; and which register gets the old.
    type Update = fn(u128, u128, u128) -> u128;
    let operations: [(&str, Update, usize); 6] = [
        ("cas", |old, expected, new| if old == expected { new } else { old }, 0),
        ("swp", |_, new, _| new, 1),
        ("ldadd", |old, operand, _| old + operand, 1),
        ("ldclr", |old, operand, _| old & !operand, 1),
        ("ldeor", |old, operand, _| old ^ operand, 1),
        ("ldset", |old, operand, _| old | operand, 1),
    ];
    let named = |&(prefix, ..): &(&str, _, _)| fields.mnemonic().starts_with(prefix);
    let (_, update, result) = operations.into_iter().find(named)?;

    let regs = [fields.inst.regs()[0], fields.inst.regs()[1]];
    let (halves, size) = (fields.view(0).regs, usize::from(effect.bytes));
    let w = Width::of_bytes(effect.bytes / halves);
    Some(address.access(move |Machine { cpu, memory }, at| {
        let place = memory.writable(at, size)?;
        let old = from_le_bytes(place);
        let [first, second] =
            regs.map(|reg| w.collect(halves.into(), |half| cpu.get(reg.lane(half as u8)) as u64));
        place.copy_from_slice(&update(old, first, second).to_le_bytes()[..size]);
        for half in 0..halves {
            cpu.set(regs[result].lane(half), w.lane(old, half.into()).into());
        }
        Ok(())
    }))
}

fn load_exclusive(fields: &Fields, effect: MemEffect, address: Address) -> Access {
    let regs = Vec::from_iter((0..fields.reg_count() - 1).map(|index| fields.result(index)));
    let w = Width::of_bytes(effect.bytes / regs.len() as u8);
    address.access(move |Machine { cpu, memory }, at| {
        let contents = from_le_bytes(memory.read(at, effect.bytes.into())?);
        regs.iter().enumerate().for_each(|(index, &reg)| cpu[reg] = w.lane(contents, index));
        cpu.monitor = Some((at, effect.bytes, contents));
        Ok(())
    })
}

/// It succeeds if the latest exclusive load read the same bytes, and they have not changed.
fn store_exclusive(fields: &Fields, effect: MemEffect, address: Address) -> Access {
    let regs = Vec::from_iter((1..fields.reg_count() - 1).map(|index| fields.source(index)));
    let (status, size) = (fields.result(0), usize::from(effect.bytes));
    let w = Width::of_bytes(effect.bytes / regs.len() as u8);
    address.access(move |Machine { cpu, memory }, at| {
        let mut has_failed = true;
        if let Some((_, _, seen)) = cpu.monitor.filter(|it| (it.0, it.1) == (at, effect.bytes)) {
            let place = memory.writable(at, size)?;
            has_failed = from_le_bytes(place) != seen;
            if !has_failed {
                let contents = w.collect(regs.len(), |index| cpu[regs[index]]);
                place.copy_from_slice(&contents.to_le_bytes()[..size]);
            }
        }
        (cpu[status], cpu.monitor) = (has_failed.into(), None);
        Ok(())
    })
}
