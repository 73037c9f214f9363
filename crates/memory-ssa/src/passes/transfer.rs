//! What a load or a store of one register moves, apart from where.

use regsplit_machine_ir::aarch64::{MemEffect, Opcode};
use regsplit_machine_ir::editable::{Body, InstData, Op};
use regsplit_machine_ir::{Bank, Operand, RegClass, Value};

use crate::values::{Origins, is_zero};

/// The type of a load. Loads of one type from one address form an equivalence class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LoadType {
    pub(super) class: RegClass,
    bytes: u8,
    /// The size to which the sign is extended; 0 if it is not.
    signed_bytes: u8,
}

/// What a store writes the low bytes of.
#[derive(Clone, Copy)]
pub(super) enum Stored {
    Value(Value),
    Zero,
}

/// The table's description of an access that moves one whole register.
fn single(data: &InstData) -> Option<MemEffect> {
    let desc = data.opcode()?.desc();
    let is_plain = ["ldr", "ldur", "str", "stur"].iter().any(|it| desc.mnemonic().starts_with(it));
    desc.memory().filter(|_| is_plain && data.operands[0].lanes().is_none())
}

impl LoadType {
    /// The type and the result of a plain load that does nothing else.
    pub(super) fn of(body: &Body, data: &InstData) -> Option<(Self, Value)> {
        let (bytes, signed_bytes) = match data.op {
            Op::FrameLoad { bytes, .. } => (bytes, 0),
            _ => {
                let effect = single(data).filter(|effect| !effect.mode.writes_back())?;
                let field = body.reg_file.class(data.opcode()?.desc().regs()[0].class());
                (effect.bytes, if effect.signed { field.lane_bytes as u8 } else { 0 })
            }
        };
        let result = data.operands[0].value()?;
        Some((Self { class: body.class(result), bytes, signed_bytes }, result))
    }

    /// Whether the load fills its result exactly.
    pub(super) fn is_exact(self, body: &Body) -> bool {
        body.reg_file.class(self.class).lane_bytes == self.bytes.into()
    }

    /// An instruction that gives `result` what the load would read back after `stored`.
    pub(super) fn read_back(self, body: &Body, result: Value, stored: Stored) -> Option<InstData> {
        let to = body.reg_file.class(self.class);
        let Stored::Value(value) = stored else {
            let zero = InstData::new(Op::Const(0), [Operand::def(result)]);
            return matches!(to.lane_bytes, 4 | 8).then_some(zero);
        };
        let from = body.reg_file.class(body.class(value));
        let operands = [Operand::def(result), Operand::read(value)];
        let extend = match (self.bytes, self.signed_bytes) {
            _ if from.bank != to.bank => return None,
            _ if self.is_exact(body) => {
                let op = if from.lane_bytes == to.lane_bytes { Op::Copy } else { Op::Move };
                return Some(InstData::new(op, operands));
            }
            _ if to.bank != Bank::INT => return None,
            (1, 0) => Opcode::UXTB,
            (2, 0) => Opcode::UXTH,
            (4, 0) => Opcode::UXTW,
            (1, 4) => Opcode::SXTB_W,
            (2, 4) => Opcode::SXTH_W,
            (1, 8) => Opcode::SXTB_X,
            (2, 8) => Opcode::SXTH_X,
            (4, 8) => Opcode::SXTW,
            _ => return None,
        };
        Some(InstData::machine(extend, &[result], &[value], &[]))
    }
}

impl Stored {
    /// What a plain store of one register writes, if that is stable.
    pub(super) fn of(origins: &Origins, data: &InstData) -> Option<Self> {
        if !matches!(data.op, Op::FrameStore { .. }) {
            single(data)?;
        }
        match data.operands[0].value() {
            Some(value) => origins.is_stable(value).then_some(Self::Value(value)),
            None => is_zero(data.operands[0]).then_some(Self::Zero),
        }
    }
}
