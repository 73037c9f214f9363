//! The stub that all side exits share. [`exit_frame`] has the picture of its frame.

use regsplit_machine_ir::aarch64::{Abi, FP, LR, Opcode, SP, v, x};
use regsplit_machine_ir::editable::SymbolRef;
use regsplit_machine_ir::sites::exit_frame::{self, BYTES_ABOVE, BYTES_BELOW};

use super::Lowering;
use super::access::Direction;
use crate::item::Target;
use crate::unwind::Cfi;

impl Lowering<'_> {
    /// It is entered with x16 and x17 pushed, which the unwinder has been told.
    pub(super) fn exit_stub(&mut self, handler: SymbolRef) {
        self.put(Opcode::STP_X_PRE, &[FP, LR, SP], &[-16]);
        self.describe(Cfi::Frame { base: SP, offset: BYTES_ABOVE });
        self.describe(Cfi::Saved { reg: FP, depth: BYTES_ABOVE });
        self.describe(Cfi::Saved { reg: LR, depth: BYTES_ABOVE - 8 });
        self.add_constant(FP, SP, 0);
        self.describe(Cfi::Frame { base: FP, offset: BYTES_ABOVE });
        self.add_constant(SP, SP, -i64::from(BYTES_BELOW));
        self.transfer_all(Direction::Store);

        self.move_reg(x(0), FP, 8);
        self.put_referring(Opcode::BL, &[], Target::Symbol(handler));

        self.transfer_all(Direction::Load);
        self.add_constant(SP, FP, 0);
        self.put(Opcode::LDP_X, &[x(16), x(17), SP], &[exit_frame::offset(x(16)).into()]);
        self.put(Opcode::LDP_X_POST, &[FP, LR, SP], &[BYTES_ABOVE.into()]);
        self.describe(Cfi::Frame { base: SP, offset: 0 });
        self.describe(Cfi::Restored(FP));
        self.describe(Cfi::Restored(LR));
        self.put(Opcode::RET, &[], &[]);
    }

    /// Saves or restores all but x16, x17 and the frame record.
    fn transfer_all(&mut self, direction: Direction) {
        let pick = |opcodes: [Opcode; 2]| opcodes[direction as usize];
        for first in (0..16).step_by(2).chain((19..29).step_by(2)) {
            let offset = exit_frame::offset(x(first)).into();
            self.put(
                pick([Opcode::LDP_X, Opcode::STP_X]),
                &[x(first), x(first + 1), FP],
                &[offset],
            );
        }
        // On Apple's platforms, x18 is not ours to write.
        if direction == Direction::Store || self.module.abi() != Abi::Apple {
            let offset = exit_frame::offset(x(18)).into();
            self.put(pick([Opcode::LDUR_X, Opcode::STUR_X]), &[x(18), FP], &[offset]);
        }
        for first in (0..32).step_by(2) {
            let offset = i64::from(exit_frame::offset(v(first))) + i64::from(BYTES_BELOW);
            self.put(
                pick([Opcode::LDP_Q, Opcode::STP_Q]),
                &[v(first), v(first + 1), SP],
                &[offset],
            );
        }
    }
}
