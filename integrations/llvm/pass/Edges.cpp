#include "Edges.h"
#include "llvm/CodeGen/MachineJumpTableInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace regsplit {

bool names(const MachineInstr &MI, const MachineBasicBlock *Target) {
  return any_of(MI.operands(),
                [&](const MachineOperand &MO) { return MO.isMBB() && MO.getMBB() == Target; });
}

bool jumpsTo(const MachineBasicBlock &MBB, const MachineBasicBlock *Target) {
  return any_of(MBB.terminators(), [&](const MachineInstr &MI) { return names(MI, Target); });
}

/// The table of the block's last look-up in a jump table. A look-up cannot be duplicated, so no
/// other block uses that table.
static const MachineOperand *findJumpTable(const MachineBasicBlock &MBB) {
  for (const MachineInstr &MI : reverse(MBB))
    for (const MachineOperand &MO : MI.operands())
      if (MO.isJTI() && MI.isNotDuplicable() && !MI.isTerminator())
        return &MO;
  return nullptr;
}

bool canSplitEdges(const MachineBasicBlock &MBB) {
  if (MBB.succ_size() < 2 || any_of(MBB.successors(), isSideTarget))
    return false;
  return all_of(MBB.terminators(), [&](const MachineInstr &MI) {
    if (!MI.isIndirectBranch())
      return MI.isBranch() || MI.isDebugInstr();
    const MachineOperand *Table = findJumpTable(MBB);
    return Table && MI.readsVirtualRegister(Table->getParent()->getOperand(0).getReg());
  });
}

MachineBasicBlock &splitEdge(MachineBasicBlock &From, MachineBasicBlock &To) {
  MachineFunction &MF = *From.getParent();
  MachineBasicBlock &Middle = *MF.CreateMachineBasicBlock();
  bool IsInTable =
      any_of(From.terminators(), [](const MachineInstr &MI) { return MI.isIndirectBranch(); }) &&
      MF.getJumpTableInfo()->ReplaceMBBInJumpTable(findJumpTable(From)->getIndex(), &To, &Middle);
  if (IsInTable || jumpsTo(From, &To)) {
    MF.push_back(&Middle);
    MF.getSubtarget().getInstrInfo()->insertUnconditionalBranch(Middle, &To, DebugLoc());
  } else {
    MF.insert(std::next(From.getIterator()), &Middle);
  }
  From.ReplaceUsesOfBlockWith(&To, &Middle);
  Middle.addSuccessor(&To, BranchProbability::getOne());
  Middle.setCallFrameSize(To.getCallFrameSize());
  for (const auto &LiveIn : To.liveins())
    Middle.addLiveIn(LiveIn);
  return Middle;
}

} // namespace regsplit
