//! Instructions on the processor's own state.

use regsplit_machine_ir::aarch64::{Opcode, SystemRegister};

use super::{Compute, Fields};

pub(super) fn translate(fields: &Fields) -> Option<Compute> {
    Some(match fields.inst.opcode() {
        Opcode::CLREX => Box::new(|cpu| cpu.monitor = None),
        Opcode::MRS_NZCV => {
            let result = fields.result(0);
            Box::new(move |cpu| cpu[result] = u64::from(cpu.nzcv) << 28)
        }
        Opcode::MRS => {
            let (result, register) =
                (fields.result(0), SystemRegister::from_imm(fields.imm(0) as i64)?);
            let step = u64::from(register == SystemRegister::CntvctEl0);
            Box::new(move |cpu| {
                let contents = cpu.system_register(register);
                *contents = contents.wrapping_add(step);
                cpu[result] = *contents;
            })
        }
        _ => return None,
    })
}
