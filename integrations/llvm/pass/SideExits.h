// An invoke and an `asm goto` can leave their block from its middle, but regsplit's blocks are left
// only at their ends. So the block is cut there, and the instruction becomes its terminator.
//
//   EH_LABEL                        EH_LABEL
//   BL @f                           BL @f                    no code is inserted from here on
//   %1 = COPY $x0         ==>       EH_LABEL  -> pad, tail
//   EH_LABEL                      tail:
//   B next -> pad, next             %1 = COPY $x0
//                                   B next
//
// The cut must be real. LLVM's later passes take all edges to start at a block's end, and would
// think a register dead that the pad reads, if code after the call wrote it.

#ifndef REGSPLIT_SIDEEXITS_H
#define REGSPLIT_SIDEEXITS_H

#include "llvm/CodeGen/MachineFunction.h"

namespace regsplit {

/// The block's invoke or `asm goto`, if it has one.
llvm::MachineInstr *findSideExit(llvm::MachineBasicBlock &MBB);

/// Cuts each block after its side exit.
void cutAtSideExits(llvm::MachineFunction &MF);

} // namespace regsplit

#endif
