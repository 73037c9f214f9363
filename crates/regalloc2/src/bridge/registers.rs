//! A [`MachineEnv`] as a register file.

use alloc::{format, sync::Arc, vec::Vec};

use regsplit_contract::{self as ir, Bank, ClassInfo, RegFile, RegMask, RegSet};

use crate::{MachineEnv, PReg, PRegSet, RegClass};

/// The bytes that one unit of the spill area counts as. Only the ratios of sizes matter.
pub(crate) const UNIT_BYTES: u16 = 8;
/// The limits that leave out some register: 1, 2, 4, 8, 16 and 32.
const LIMITS: u8 = 6;
const CLASS_NAMES: [&str; 3] = ["int", "float", "vector"];

#[inline]
pub(crate) const fn lower_reg(reg: PReg) -> ir::PReg {
    ir::PReg::new(Bank::ALL[reg.class() as usize], reg.hw_enc() as u8)
}

#[inline]
pub(super) fn lower_set(set: PRegSet) -> RegSet {
    let [int, float, vector] = RegClass::ALL.map(|class| RegMask(set.word(class)));
    RegSet::new(int, float, vector)
}

#[inline]
pub(super) fn lower_class(class: RegClass) -> ir::RegClass {
    ir::RegClass::new(class as u8)
}

/// The class of the first `limit` registers, unless that is all of them. A smaller limit has a
/// smaller index.
pub(super) fn limited_class(class: RegClass, limit: usize) -> Option<ir::RegClass> {
    let log = limit.ilog2() as u8;
    (log < LIMITS).then(|| ir::RegClass::new(3 * (log + 1) + class as u8))
}

/// Keeps the latest register file, because a client nearly always asks for the same one again.
#[derive(Default)]
pub(super) struct RegFileCache {
    file: Arc<RegFile>,
}

impl RegFileCache {
    /// The file for `env`. `sizes` has the bytes of each class in use.
    pub(super) fn get(
        &mut self,
        env: &MachineEnv,
        sizes: [Option<u16>; 3],
        with_limits: bool,
    ) -> Arc<RegFile> {
        let mut file = RegFile::default();
        file.memory = env.fixed_stack_slots.iter().copied().map(lower_reg).collect();
        file.scratch = env.scratch_by_class.into_iter().flatten().map(lower_reg).collect();
        file.scratch -= file.memory;
        file.allocatable = lower_set(env.into()) - file.scratch - file.memory;
        let preferred = env.preferred_regs_by_class.map(lower_set);
        file.callee_saved = file.allocatable - preferred[0] - preferred[1] - preferred[2];

        let roles =
            |file: &RegFile| [file.allocatable, file.callee_saved, file.scratch, file.memory];
        let classes = &self.file.classes;
        let size_of = |class: usize| classes.get(class).map(|info| info.lane_bytes);
        let sizes = [0, 1, 2].map(|class| sizes[class].or(size_of(class)).unwrap_or(UNIT_BYTES));
        let is_current = roles(&file) == roles(&self.file)
            && sizes.map(Some) == [0, 1, 2].map(size_of)
            && with_limits == (classes.len() > 3);
        if !is_current {
            file.classes = describe_classes(sizes, with_limits);
            self.file = Arc::new(file);
        }
        Arc::clone(&self.file)
    }
}

/// The classes in the order that [`lower_class`] and [`limited_class`] assume.
fn describe_classes(sizes: [u16; 3], with_limits: bool) -> Vec<ClassInfo> {
    let mut classes = Vec::from(Bank::ALL.map(|bank| {
        ClassInfo::new(CLASS_NAMES[bank.index()], bank, sizes[bank.index()], RegMask::ALL)
    }));
    for limit in (0..LIMITS).filter(|_| with_limits).map(|log| 1u8 << log) {
        classes.extend(Bank::ALL.map(|bank| {
            let name = format!("{}_below{limit}", CLASS_NAMES[bank.index()]);
            ClassInfo::new(name, bank, sizes[bank.index()], RegMask::range(0, limit - 1))
        }));
    }
    classes
}
