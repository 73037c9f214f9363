//! The rule that a stack map has the base of each derived pointer in it.
//!
//! The rest of the proof of stack maps and state tables needs no pass of its own. Their entries are
//! operands, and so are shown to hold their values. In the [timeline](crate::timeline), a safepoint
//! redefines every reference, so a read after it must lead back to a root.

use alloc::vec::Vec;

use regsplit_contract::{Access, Function, Operand, Value};

use crate::{CheckError, Fault, Site};

pub(crate) fn check_bases(function: &Function) -> Result<(), CheckError> {
    let is_root =
        |operand: &&Operand| operand.constraint().is_state() && operand.access() == Access::Modify;
    let mut roots = Vec::<Value>::new();
    for &inst in function.safepoints() {
        roots.clear();
        roots
            .extend(function.operands(inst).iter().filter(is_root).filter_map(|root| root.value()));
        roots.sort_unstable();
        for &root in &roots {
            let base = function.reference(root).and_then(|reference| reference.base());
            if let Some(base) = base.filter(|base| roots.binary_search(base).is_err()) {
                return Err(Fault::MissingBase(root, base).at(Site::Inst(inst)));
            }
        }
    }
    Ok(())
}
