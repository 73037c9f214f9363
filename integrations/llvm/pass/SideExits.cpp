#include "SideExits.h"
#include "Edges.h"
#include "llvm/CodeGen/LivePhysRegs.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace regsplit {

MachineInstr *findSideExit(MachineBasicBlock &MBB) {
  if (none_of(MBB.successors(), isSideTarget))
    return nullptr;
  // An invoke is the last call before the label that ends its range.
  bool IsInRange = false;
  for (MachineInstr &MI : reverse(MBB)) {
    IsInRange |= MI.isEHLabel() && MBB.hasEHPadSuccessor();
    if (MI.getOpcode() == TargetOpcode::INLINEASM_BR ||
        (IsInRange && (MI.isCall() || MI.isInlineAsm())))
      return &MI;
  }
  return nullptr;
}

/// Moves what follows \p Exit to \p Tail, but for the ends of its call frame and of its range.
static void moveInstructions(MachineInstr &Exit, MachineBasicBlock &Tail) {
  MachineBasicBlock &MBB = *Exit.getParent();
  const TargetInstrInfo &TII = *MBB.getParent()->getSubtarget().getInstrInfo();
  bool IsInRange = Exit.getOpcode() != TargetOpcode::INLINEASM_BR;
  for (MachineInstr &MI : make_early_inc_range(make_range(++Exit.getIterator(), MBB.instr_end()))) {
    if (IsInRange && MI.isEHLabel())
      IsInRange = false;
    else if (!IsInRange || MI.getOpcode() != TII.getCallFrameDestroyOpcode())
      Tail.splice(Tail.end(), &MBB, MI.getIterator());
  }
}

/// Gives \p Tail the edges that do not start at \p Exit. A label of an `asm goto` may have both.
static void moveEdges(MachineInstr &Exit, MachineBasicBlock &Tail) {
  MachineBasicBlock &MBB = *Exit.getParent();
  bool FallsThrough = Tail.empty() || !Tail.back().isBarrier();
  BranchProbability Moved = BranchProbability::getZero();
  for (auto Edge = MBB.succ_begin(); Edge != MBB.succ_end();) {
    MachineBasicBlock *Target = *Edge;
    bool IsFromExit = Target->isEHPad() || names(Exit, Target);
    bool IsFromTail = !IsFromExit ||
                      (FallsThrough && !Target->isEHPad() && Tail.isLayoutSuccessor(Target)) ||
                      jumpsTo(Tail, Target);
    if (IsFromTail) {
      Moved += MBB.getSuccProbability(Edge);
      Tail.addSuccessor(Target, MBB.getSuccProbability(Edge));
    }
    Edge = IsFromExit ? std::next(Edge) : MBB.removeSuccessor(Edge);
  }
  MBB.addSuccessor(&Tail, Moved);
  MBB.normalizeSuccProbs();
  Tail.normalizeSuccProbs();
}

void cutAtSideExits(MachineFunction &MF) {
  for (MachineBasicBlock &MBB : make_early_inc_range(MF)) {
    MachineInstr *Exit = findSideExit(MBB);
    if (!Exit)
      continue;
    MachineBasicBlock *Tail = MF.CreateMachineBasicBlock(MBB.getBasicBlock());
    MF.insert(++MBB.getIterator(), Tail);
    moveInstructions(*Exit, *Tail);
    moveEdges(*Exit, *Tail);
    LivePhysRegs Live;
    computeAndAddLiveIns(Live, *Tail);
  }
}

} // namespace regsplit
