// Puts blocks on edges.

#ifndef REGSPLIT_EDGES_H
#define REGSPLIT_EDGES_H

#include "llvm/CodeGen/MachineFunction.h"

namespace regsplit {

/// Whether one of the operands of \p MI is \p Target.
bool names(const llvm::MachineInstr &MI, const llvm::MachineBasicBlock *Target);

/// Whether one of the terminators of \p MBB names \p Target.
bool jumpsTo(const llvm::MachineBasicBlock &MBB, const llvm::MachineBasicBlock *Target);

/// Whether \p MBB is entered from the middle of a block: by an invoke or an `asm goto`.
inline bool isSideTarget(const llvm::MachineBasicBlock *MBB) {
  return MBB->isEHPad() || MBB->isInlineAsmBrIndirectTarget();
}

/// Whether \p MBB has several successors, and only direct branches, or a jump table of its own,
/// lead to them.
bool canSplitEdges(const llvm::MachineBasicBlock &MBB);

/// Makes a block on the edge, with no more than a jump and the live-ins of \p To.
llvm::MachineBasicBlock &splitEdge(llvm::MachineBasicBlock &From, llvm::MachineBasicBlock &To);

} // namespace regsplit

#endif
