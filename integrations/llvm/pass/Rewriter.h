// Makes a MachineFunction what the Rust half says it should be.

#ifndef REGSPLIT_REWRITER_H
#define REGSPLIT_REWRITER_H

#include "Description.h"
#include "llvm/CodeGen/MachineFunction.h"

namespace regsplit {

/// Applies \p Code, whose lines know the instructions of \p MF as \p Described does.
void rewrite(llvm::MachineFunction &MF, const Registers &Regs, const Description &Described,
             const abi::Outcome &Code);

} // namespace regsplit

#endif
