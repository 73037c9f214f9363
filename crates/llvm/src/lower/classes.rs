//! Builds a function's register file, and turns LLVM's classes into constraints.

use regsplit_machine_ir::aarch64::{self, Abi};
use regsplit_machine_ir::{Bank, ClassInfo, Constraint, PReg, RegClass, RegFile, RegMask, RegSet};

use crate::machine::MachineFunction;
use crate::registers::{ALL_REGS, Class, P_BYTES, PREDICATES, Z_BYTES, is_scalable};

const FIRST_SAVED_VECTOR: u8 = 8;

/// Choices that shape the flat function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Leaves at most this many allocatable registers in each bank. An operand that accepts none of
    /// those is fixed in another.
    pub regs: Option<usize>,
    /// Whether to drop needless extensions, move instructions and order the spill slots, as by default.
    pub peepholes: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { regs: None, peepholes: true }
    }
}

/// The register file, which gains classes as they are needed.
pub(super) struct Classes {
    pub(super) file: RegFile,
    /// The registers that only [`Options::regs`] keeps from the allocator.
    withheld: RegSet,
    /// Whether some class found no room in the file, which is then of no use.
    pub(super) has_overflowed: bool,
}

impl Classes {
    pub(super) fn new(machine: &MachineFunction, uses_sve: bool, options: &Options) -> Self {
        let mut file = aarch64::reg_file(Abi::Aapcs64);
        // The link register counts as callee-saved even where calls save it anyway: using it early
        // would keep LLVM from moving the prologue off the paths without calls.
        file.callee_saved = machine.callee_saved;
        file.allocatable = ALL_REGS - machine.reserved;
        if !uses_sve {
            file.allocatable[PREDICATES] = RegMask::EMPTY;
        }
        let usable = file.allocatable;
        if let Some(count) = options.regs {
            file.limit_regs(count);
            // The vectors stay in one run, which holds two tuples where scattered ones would not.
            let count = file.allocatable[Bank::FLOAT].len() as u8;
            let first = (FIRST_SAVED_VECTOR + count / 4).saturating_sub(count);
            file.allocatable[Bank::FLOAT] =
                RegMask(((1 << count) - 1) << first) & usable[Bank::FLOAT];
        }
        let mut classes = Self { withheld: usable - file.allocatable, file, has_overflowed: false };
        if uses_sve {
            // A borrowed register is saved at the width of its bank's widest class.
            classes.widest(Class {
                bank: Bank::FLOAT,
                lanes: 1,
                bytes: Z_BYTES,
                starts: RegMask::ALL,
            });
        }
        classes
    }

    /// The class for the values of `class`.
    pub(super) fn widest(&mut self, class: Class) -> RegClass {
        if class.is_single_integer() {
            return aarch64::GPR64;
        }
        self.intern(Class { starts: class.widest_starts(), ..class })
    }

    /// Whether an operand of `class` takes one register, and any of its bank will do.
    pub(super) fn is_unconstrained(&self, class: Class) -> bool {
        class.lanes == 1
            && (ALL_REGS[class.bank] - class.starts).is_empty()
            && self.withheld[class.bank].is_empty()
    }

    /// Whether [`Options::regs`] keeps any register from the allocator.
    pub(super) fn withholds(&self) -> bool {
        !self.withheld.is_empty()
    }

    /// The constraint on an operand of `class`, in an instruction that names the `taken` registers.
    pub(super) fn constraint(&mut self, class: Class, taken: &mut RegSet) -> Constraint {
        let Class { bank, lanes, .. } = class;
        let starts = class.starts & class.widest_starts();
        if !self.withheld[bank].is_empty() {
            let first_in =
                |regs: RegMask| (starts & (regs - taken[bank]).tuple_starts(lanes)).first();
            let allocatable = self.file.allocatable[bank];
            if first_in(allocatable).is_none()
                && let Some(first) = first_in(allocatable | self.withheld[bank])
            {
                taken[bank] |= RegMask::single(first).tuple_units(lanes);
                return Constraint::Fixed(PReg::new(bank, first));
            }
        }
        if starts == class.widest_starts() {
            Constraint::Reg
        } else {
            Constraint::Class(self.intern(Class { starts, ..class }))
        }
    }

    fn intern(&mut self, class: Class) -> RegClass {
        let Class { bank, lanes, starts, .. } = class;
        let bytes = if class.is_single_integer() { 8 } else { class.bytes };
        let known = self.file.classes.iter().position(|info| {
            (info.bank, info.lanes, info.lane_bytes, info.starts) == (bank, lanes, bytes, starts)
        });
        if let Some(index) = known {
            return RegClass::new(index as u8);
        }
        let mut name = match (bank, bytes) {
            (_, Z_BYTES) => "zpr".to_owned(),
            (_, P_BYTES) => "ppr".to_owned(),
            (Bank::INT, _) => format!("gpr{}", 8 * bytes),
            _ => format!("fpr{}", 8 * bytes),
        };
        if lanes > 1 {
            name += &format!("x{lanes}");
        }
        if starts != class.widest_starts() || self.file.class_named(&name).is_some() {
            name += &format!("_{:x}", starts.0);
        }
        let info = ClassInfo::new(name, bank, bytes, starts).with_lanes(lanes);
        let added = self.file.add_class(info.with_scalable(is_scalable(bytes)));
        self.has_overflowed |= added.is_none();
        added.unwrap_or(RegClass::new(0))
    }
}
