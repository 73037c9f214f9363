// Puts blocks on edges.

#ifndef REGSPLIT_EDGES_H
#define REGSPLIT_EDGES_H

#include "llvm/CodeGen/MachineFunction.h"

namespace regsplit {

/// Whether one of the operands of \p MI is \p Target.
bool names(const llvm::MachineInstr &MI, const llvm::MachineBasicBlock *Target);

/// Whether one of the terminators of \p MBB names \p Target.
bool jumpsTo(const llvm::MachineBasicBlock &MBB, const llvm::MachineBasicBlock *Target);

/// Whether only direct branches, or a jump table of its own, lead out of \p MBB.
bool canSplitEdges(const llvm::MachineBasicBlock &MBB);

/// Makes a block on the edge, with no more than a jump and the live-ins of \p To.
llvm::MachineBasicBlock &splitEdge(llvm::MachineBasicBlock &From, llvm::MachineBasicBlock &To);

} // namespace regsplit

#endif
