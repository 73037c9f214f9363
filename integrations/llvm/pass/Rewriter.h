// Makes a MachineFunction what the Rust half says it should be.

#ifndef REGSPLIT_REWRITER_H
#define REGSPLIT_REWRITER_H

#include "Registers.h"
#include "llvm/CodeGen/MachineFunction.h"

namespace regsplit {

/// Applies \p Code, whose lines know the instructions of \p MF by their positions in \p Instrs.
void rewrite(llvm::MachineFunction &MF, const Registers &Regs,
             llvm::ArrayRef<llvm::MachineInstr *> Instrs, const abi::Outcome &Code);

} // namespace regsplit

#endif
