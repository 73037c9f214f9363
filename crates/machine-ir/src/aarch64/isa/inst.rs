//! An instruction on physical registers, and its encoding.

use core::fmt;

use super::desc::{MAX_IMMS, MAX_REGS};
use super::{Cond, Desc, EncodeError, MemEffect, MemKind, Opcode};
use crate::aarch64::regs::ZR;
use crate::{Access, PReg};

/// An instruction with every field filled in.
///
/// ```
/// use regsplit_machine_ir::aarch64::{FP, LR, MachineInst, Opcode, SP};
///
/// let push = MachineInst::new(Opcode::STP_X_PRE, &[FP, LR, SP], &[-16])?;
/// assert_eq!(push.to_string(), "stp x29, x30, [sp, #-16]!");
/// assert_eq!(push.encode()?, 0xa9bf_7bfd);
/// assert_eq!(MachineInst::decode(0xa9bf_7bfd), Some(push));
/// # Ok::<(), regsplit_machine_ir::aarch64::EncodeError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MachineInst {
    pub(super) opcode: Opcode,
    pub(super) regs: [PReg; MAX_REGS],
    pub(super) imms: [i64; MAX_IMMS],
    pub(super) target: i64,
}

impl MachineInst {
    /// An instruction with these registers and immediates, in the order of its [`Desc`], and with
    /// zero in its target field. A tuple is given by its first register.
    ///
    /// Only their numbers are checked here; [`MachineInst::encode`] checks the rest.
    pub fn new(opcode: Opcode, regs: &[PReg], imms: &[i64]) -> Result<Self, EncodeError> {
        if regs.len() != opcode.desc().regs().len() {
            return Err(EncodeError::RegCount { opcode, given: regs.len() });
        }
        if imms.len() != opcode.desc().imms().len() {
            return Err(EncodeError::ImmCount { opcode, given: imms.len() });
        }
        let mut inst = Self::blank(opcode);
        inst.regs_mut().copy_from_slice(regs);
        inst.imms_mut().copy_from_slice(imms);
        Ok(inst)
    }

    pub(super) const fn blank(opcode: Opcode) -> Self {
        Self { opcode, regs: [ZR; MAX_REGS], imms: [0; MAX_IMMS], target: 0 }
    }

    /// The same instruction with `value` in its target field: see [`Reloc::value`](super::Reloc::value).
    #[must_use]
    pub fn with_target(self, value: i64) -> Self {
        Self { target: value, ..self }
    }

    /// Which instruction it is.
    #[inline]
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// The description of its opcode.
    #[inline]
    pub fn desc(&self) -> &'static Desc {
        self.opcode.desc()
    }

    /// A register for each of [`Desc::regs`].
    #[inline]
    pub fn regs(&self) -> &[PReg] {
        &self.regs[..self.desc().regs().len()]
    }

    /// The registers, to be changed.
    #[inline]
    pub fn regs_mut(&mut self) -> &mut [PReg] {
        &mut self.regs[..self.opcode.desc().regs().len()]
    }

    /// A value for each of [`Desc::imms`].
    #[inline]
    pub fn imms(&self) -> &[i64] {
        &self.imms[..self.desc().imms().len()]
    }

    /// The immediates, to be changed.
    #[inline]
    pub fn imms_mut(&mut self) -> &mut [i64] {
        &mut self.imms[..self.opcode.desc().imms().len()]
    }

    /// What the target field holds, in bytes.
    #[inline]
    pub fn target(&self) -> i64 {
        self.target
    }

    /// Each register that a field names, tuples spelled out, with what is done to it. The zero
    /// register is left out, and so is what a call or a return uses by convention.
    pub fn reg_accesses(&self) -> impl Iterator<Item = (PReg, Access)> + Clone + use<> {
        let fields = self.desc().regs().iter().zip(self.regs).filter(|&(_, reg)| reg != ZR);
        fields.flat_map(|(field, reg)| {
            (0..field.view().regs).map(move |lane| {
                (PReg::new(reg.bank(), (reg.number() + lane) % 32), field.access())
            })
        })
    }

    /// The instruction word, which is stored in little-endian order.
    pub fn encode(&self) -> Result<u32, EncodeError> {
        let (opcode, desc) = (self.opcode, self.desc());
        let word = opcode.encode(self.regs(), self.imms())?;
        let target = match desc.target() {
            Some(reloc) => reloc.field().encode(self.target, 0),
            None => (self.target == 0).then_some(0),
        };
        Ok(word | target.ok_or(EncodeError::Target { opcode, value: self.target })?)
    }
}

impl Opcode {
    /// The word of the instruction that [`MachineInst::new`] makes of these fields.
    pub fn encode(self, regs: &[PReg], imms: &[i64]) -> Result<u32, EncodeError> {
        let (opcode, desc) = (self, self.desc());
        if regs.len() != desc.regs().len() {
            return Err(EncodeError::RegCount { opcode, given: regs.len() });
        }
        let mut word = desc.bits | desc.encode_imms(imms)?;
        for (index, (field, &reg)) in desc.regs().iter().zip(regs).enumerate() {
            word |= field.encode(reg).ok_or(EncodeError::Reg { opcode, index, reg })?;
        }
        match desc.memory().and_then(|effect| unpredictable_overlap(effect, regs)) {
            Some(reg) => Err(EncodeError::Overlap { opcode, reg }),
            None => Ok(word),
        }
    }
}

/// A register that is both halves of a loaded pair, both data and a written base, or both the status
/// and an input of an exclusive store.
fn unpredictable_overlap(effect: MemEffect, regs: &[PReg]) -> Option<PReg> {
    let (data, rest) = regs.split_at(effect.base?.into());
    match *data {
        [status, ref stored @ ..] if effect.exclusive && effect.writes() => {
            (stored.contains(&status) || rest[0] == status).then_some(status)
        }
        [first, second] if effect.kind == MemKind::Load && first == second => Some(first),
        _ => (effect.mode.writes_back() && data.contains(&rest[0])).then_some(rest[0]),
    }
}

impl fmt::Debug for MachineInst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} `{self}`", self.opcode)
    }
}

impl MachineInst {
    /// The conditional branch that is taken exactly when this one is not, to the same target.
    pub fn inverted_branch(mut self) -> Option<Self> {
        const OPPOSITES: [[Opcode; 2]; 4] = [
            [Opcode::CBZ_W, Opcode::CBNZ_W],
            [Opcode::CBZ_X, Opcode::CBNZ_X],
            [Opcode::TBZ_W, Opcode::TBNZ_W],
            [Opcode::TBZ_X, Opcode::TBNZ_X],
        ];
        if self.opcode == Opcode::B_COND {
            self.imms[0] = Cond::from_imm(self.imms[0])?.invert().into();
        } else {
            let [zero, nonzero] = *OPPOSITES.iter().find(|pair| pair.contains(&self.opcode))?;
            self.opcode = if self.opcode == zero { nonzero } else { zero };
        }
        Some(self)
    }
}
