#include "Rewriter.h"
#include "Edges.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace regsplit {
namespace {

using Assignments = ArrayRef<abi::Assignment>;

/// Goes through each block line by line. An instruction that no line names is deleted.
class Rewriter {
public:
  Rewriter(MachineFunction &MF, const Registers &Regs, ArrayRef<MachineInstr *> Instrs,
           const abi::Outcome &Code)
      : MF(MF), MRI(MF.getRegInfo()), TRI(*MF.getSubtarget().getRegisterInfo()),
        TII(*MF.getSubtarget().getInstrInfo()), Regs(Regs), Instrs(Instrs), Code(Code),
        IsPlaced(Instrs.size()) {}

  void run();

private:
  void createSlots();
  void setLiveIns(MachineBasicBlock &MBB, ArrayRef<abi::Span> LiveIns);
  MachineBasicBlock::iterator place(MachineBasicBlock &MBB, MachineBasicBlock::iterator Next,
                                    const abi::Line &Line);
  MachineInstr &insert(MachineBasicBlock &MBB, MachineBasicBlock::iterator Next,
                       const abi::Line &Line, Assignments Operands);
  void assign(MachineInstr &MI, const abi::Assignment &Operand);
  void assignDebug(MachineInstr &MI, const abi::Assignment &Operand);
  MCRegister registerFor(const MachineOperand &MO, abi::Span Span) const;

  MachineFunction &MF;
  MachineRegisterInfo &MRI;
  const TargetRegisterInfo &TRI;
  const TargetInstrInfo &TII;
  const Registers &Regs;
  ArrayRef<MachineInstr *> Instrs;
  const abi::Outcome &Code;
  std::vector<bool> IsPlaced;
  /// The instructions from this position on have not been passed yet.
  uint32_t FirstAhead = 0;
  uint32_t NextOperand = 0;
  const uint32_t *LatestMask = nullptr;
  std::vector<int> Slots;
  /// The duplicates that lines still need, the next one last.
  std::vector<MachineInstr *> Duplicates;
};

void Rewriter::run() {
  createSlots();
  // An instruction is duplicated while it still has its virtual registers.
  for (const abi::Line &Line : reverse(*Code.Lines))
    if (Line.Kind == abi::LineKind::Remat || Line.Kind == abi::LineKind::DebugAgain)
      Duplicates.push_back(MF.CloneMachineInstr(Instrs[Line.Subject]));

  SmallVector<MachineBasicBlock *, 32> Blocks(make_pointer_range(MF));
  uint32_t NextLine = 0, NextLiveIn = 0;
  for (auto [Position, Block] : enumerate(*Code.Blocks)) {
    auto [From, To] = Block.Edge;
    MachineBasicBlock &MBB =
        From == abi::None ? *Blocks[Position] : splitEdge(*Blocks[From], *Blocks[To]);
    setLiveIns(MBB, (*Code.LiveIns).slice(NextLiveIn, Block.LiveInEnd - NextLiveIn));
    MachineBasicBlock::iterator Next = MBB.begin();
    for (; NextLine < Block.LineEnd; ++NextLine)
      Next = std::next(place(MBB, Next, (*Code.Lines)[NextLine]));
    NextLiveIn = Block.LiveInEnd;
  }
  for (auto [MI, Stays] : zip_equal(Instrs, IsPlaced))
    if (!Stays)
      MI->eraseFromParent();
}

MachineBasicBlock::iterator
Rewriter::place(MachineBasicBlock &MBB, MachineBasicBlock::iterator Next, const abi::Line &Line) {
  Assignments Operands = (*Code.Assignments).slice(NextOperand, Line.AssignmentEnd - NextOperand);
  NextOperand = Line.AssignmentEnd;
  MachineInstr &MI = insert(MBB, Next, Line, Operands);
  for (const abi::Assignment &Operand : Operands)
    MI.isDebugInstr() ? assignDebug(MI, Operand) : assign(MI, Operand);
  if (Line.LocatedAt != abi::None)
    MI.setDebugLoc(Instrs[Line.LocatedAt]->getDebugLoc());
  return MI;
}

/// The target's hooks move a slot to the scalable area when they first access it with a Z or a P.
void Rewriter::createSlots() {
  for (uint16_t Bytes : *Code.Slots) {
    const auto &RC = Regs.classOf(Bytes == abi::PBytes ? abi::Predicates : abi::Vectors, Bytes);
    Slots.push_back(
        MF.getFrameInfo().CreateSpillStackObject(TRI.getSpillSize(RC), TRI.getSpillAlign(RC)));
  }
}

void Rewriter::setLiveIns(MachineBasicBlock &MBB, ArrayRef<abi::Span> LiveIns) {
  for (auto Old = MBB.livein_begin(); Old != MBB.livein_end();) {
    bool IsReplaced = Regs[Old->PhysReg].Span.Count && !MRI.isReserved(Old->PhysReg);
    Old = IsReplaced ? MBB.removeLiveIn(Old) : std::next(Old);
  }
  for (abi::Span Span : LiveIns)
    MBB.addLiveIn(Regs.named(Span));
  MBB.sortUniqueLiveIns();
}

/// Puts the instruction of \p Line in front of \p Next, unless it is further on in the block.
MachineInstr &Rewriter::insert(MachineBasicBlock &MBB, MachineBasicBlock::iterator Next,
                               const abi::Line &Line, Assignments Operands) {
  auto Reg = [&](unsigned Index) { return Regs.named(Operands[Index].Registers); };
  auto Build = [&](unsigned Opcode) {
    return BuildMI(MBB, Next, DebugLoc(), TII.get(Opcode), Reg(0));
  };
  auto Class = [&] {
    return &Regs.classOf(Operands[0].Registers.Bank, Operands[0].Registers.Bytes);
  };
  switch (Line.Kind) {
  case abi::LineKind::Kill:
    Instrs[Line.Subject]->setDesc(TII.get(TargetOpcode::KILL));
    [[fallthrough]];
  case abi::LineKind::Input:
  case abi::LineKind::Debug: {
    MachineInstr &MI = *Instrs[Line.Subject];
    IsPlaced[Line.Subject] = true;
    if (MI.getParent() == &MBB && Line.Subject >= FirstAhead)
      FirstAhead = Line.Subject + 1;
    else
      MBB.splice(Next, MI.getParent(), MI.getIterator());
    for (const MachineOperand &MO : MI.operands())
      if (MO.isRegMask() && MO.getRegMask() != std::exchange(LatestMask, MO.getRegMask()))
        MRI.addPhysRegsUsedFromRegMask(MO.getRegMask());
    return MI;
  }
  case abi::LineKind::Remat:
  case abi::LineKind::DebugAgain:
    MBB.insert(Next, Duplicates.back());
    Duplicates.pop_back();
    if (Line.Kind == abi::LineKind::Remat)
      std::prev(Next)->setDebugLoc(DebugLoc());
    break;
  case abi::LineKind::Move:
    Build(TargetOpcode::COPY).addReg(Reg(1));
    break;
  case abi::LineKind::Zero:
    Build(TargetOpcode::COPY).addReg(Regs.XZR);
    break;
  case abi::LineKind::ZeroExtend: {
    static const unsigned ORRWrs = opcodeNamed(TII, "ORRWrs");
    Build(ORRWrs).addReg(Regs.WZR).addReg(Reg(1)).addImm(0);
    break;
  }
  case abi::LineKind::ImplicitDef:
    Build(TargetOpcode::IMPLICIT_DEF);
    break;
  case abi::LineKind::Spill:
    TII.storeRegToStackSlot(MBB, Next, Reg(0), false, Slots[Line.Subject], Class(), {});
    break;
  case abi::LineKind::Reload:
    TII.loadRegFromStackSlot(MBB, Next, Reg(0), Slots[Line.Subject], Class(), {});
    break;
  }
  return *std::prev(Next);
}

void Rewriter::assign(MachineInstr &MI, const abi::Assignment &Operand) {
  if (Operand.Position == abi::None) {
    MI.addOperand(MF, MachineOperand::CreateReg(Regs.named(Operand.Registers), true, true));
    return;
  }
  MachineOperand &MO = MI.getOperand(Operand.Position);
  if (MO.getReg().isVirtual()) {
    MO.setReg(registerFor(MO, Operand.Registers));
    MO.setSubReg(0);
  }
  MO.setIsRenamable(Operand.IsRenamable);
  if (MO.isDef()) {
    MO.setIsUndef(false);
    MO.setIsDead(Operand.IsLast);
  } else {
    MO.setIsKill(Operand.IsLast);
  }
}

void Rewriter::assignDebug(MachineInstr &MI, const abi::Assignment &Operand) {
  MachineOperand &MO = MI.getOperand(Operand.Position);
  // A list may name one register twice, and then both are in the slot already.
  if (!MO.isReg())
    return;
  if (Operand.Slot != abi::None && MI.isDebugValue())
    return updateDbgValueForSpill(MI, Slots[Operand.Slot], MO.getReg());
  MO.setReg(Operand.Registers.Count ? Regs.named(Operand.Registers) : MCRegister());
  MO.setSubReg(0);
}

/// A predicate has two names, and the class of \p MO tells which it takes.
MCRegister Rewriter::registerFor(const MachineOperand &MO, abi::Span Span) const {
  if (Span.Bank != abi::Predicates)
    return Regs.named(Span);
  MCRegister Sample = Regs[*MRI.getRegClass(MO.getReg())].Sample;
  return Regs.named(
      Span, Regs[MO.getSubReg() ? TRI.getSubReg(Sample, MO.getSubReg()) : Sample].IsCounter);
}

} // namespace

void rewrite(MachineFunction &MF, const Registers &Regs, ArrayRef<MachineInstr *> Instrs,
             const abi::Outcome &Code) {
  Rewriter(MF, Regs, Instrs, Code).run();
}

} // namespace regsplit
