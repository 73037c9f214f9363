#include "Rewriter.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

using namespace llvm;

namespace regsplit {
namespace {

using Assignments = ArrayRef<abi::Assignment>;

/// Rebuilds each block at its end, line by line. What is left in front of that is deleted.
class Rewriter {
public:
  Rewriter(MachineFunction &MF, const Registers &Regs, ArrayRef<MachineInstr *> Instrs,
           const abi::Outcome &Code)
      : MF(MF), MRI(MF.getRegInfo()), TRI(*MF.getSubtarget().getRegisterInfo()),
        TII(*MF.getSubtarget().getInstrInfo()), Regs(Regs), Instrs(Instrs), Code(Code) {}

  void run();

private:
  void createSlots();
  void setLiveIns(MachineBasicBlock &MBB, ArrayRef<abi::Span> LiveIns);
  MachineInstr &append(MachineBasicBlock &MBB, const abi::Line &Line, Assignments Operands);
  void assign(MachineInstr &MI, const abi::Assignment &Operand);
  void assignDebug(MachineInstr &MI, const abi::Assignment &Operand);
  MCRegister registerFor(const MachineOperand &MO, abi::Span Span) const;
  unsigned opcodeNamed(StringRef Name) const;

  MachineFunction &MF;
  MachineRegisterInfo &MRI;
  const TargetRegisterInfo &TRI;
  const TargetInstrInfo &TII;
  const Registers &Regs;
  ArrayRef<MachineInstr *> Instrs;
  const abi::Outcome &Code;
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

  std::vector<MachineInstr *> Deleted;
  uint32_t NextLine = 0, NextLiveIn = 0, NextOperand = 0;
  for (auto [MBB, Block] : zip_equal(MF, *Code.Blocks)) {
    setLiveIns(MBB, (*Code.LiveIns).slice(NextLiveIn, Block.LiveInEnd - NextLiveIn));
    NextLiveIn = Block.LiveInEnd;
    MachineInstr *First = nullptr;
    for (; NextLine < Block.LineEnd; ++NextLine) {
      const abi::Line &Line = (*Code.Lines)[NextLine];
      Assignments Operands =
          (*Code.Assignments).slice(NextOperand, Line.AssignmentEnd - NextOperand);
      NextOperand = Line.AssignmentEnd;
      MachineInstr &MI = append(MBB, Line, Operands);
      First = First ? First : &MI;
      for (const abi::Assignment &Operand : Operands)
        MI.isDebugInstr() ? assignDebug(MI, Operand) : assign(MI, Operand);
      if (Line.LocatedAt != abi::None)
        MI.setDebugLoc(Instrs[Line.LocatedAt]->getDebugLoc());
    }
    for (auto Left = MBB.begin(); Left != MBB.end() && &*Left != First; ++Left)
      Deleted.push_back(&*Left);
  }
  for (MachineInstr *MI : Deleted)
    MI->eraseFromParent();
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

MachineInstr &Rewriter::append(MachineBasicBlock &MBB, const abi::Line &Line,
                               Assignments Operands) {
  auto Reg = [&](unsigned Index) { return Regs.named(Operands[Index].Registers); };
  auto Build = [&](unsigned Opcode) { return BuildMI(&MBB, DebugLoc(), TII.get(Opcode), Reg(0)); };
  auto Class = [&] {
    return &Regs.classOf(Operands[0].Registers.Bank, Operands[0].Registers.Bytes);
  };
  switch (Line.Kind) {
  case abi::LineKind::Kill:
    Instrs[Line.Subject]->setDesc(TII.get(TargetOpcode::KILL));
    [[fallthrough]];
  case abi::LineKind::Input:
  case abi::LineKind::Debug:
    MBB.splice(MBB.end(), &MBB, Instrs[Line.Subject]->getIterator());
    for (const MachineOperand &MO : MBB.back().operands())
      if (MO.isRegMask())
        MRI.addPhysRegsUsedFromRegMask(MO.getRegMask());
    break;
  case abi::LineKind::Remat:
  case abi::LineKind::DebugAgain:
    MBB.push_back(Duplicates.back());
    Duplicates.pop_back();
    if (Line.Kind == abi::LineKind::Remat)
      MBB.back().setDebugLoc(DebugLoc());
    break;
  case abi::LineKind::Move:
    Build(TargetOpcode::COPY).addReg(Reg(1));
    break;
  case abi::LineKind::Zero:
    Build(TargetOpcode::COPY).addReg(Regs.XZR);
    break;
  case abi::LineKind::ZeroExtend: {
    static const unsigned ORRWrs = opcodeNamed("ORRWrs");
    Build(ORRWrs).addReg(Regs.WZR).addReg(Reg(1)).addImm(0);
    break;
  }
  case abi::LineKind::ImplicitDef:
    Build(TargetOpcode::IMPLICIT_DEF);
    break;
  case abi::LineKind::Spill:
    TII.storeRegToStackSlot(MBB, MBB.end(), Reg(0), false, Slots[Line.Subject], Class(), {});
    break;
  case abi::LineKind::Reload:
    TII.loadRegFromStackSlot(MBB, MBB.end(), Reg(0), Slots[Line.Subject], Class(), {});
    break;
  }
  return MBB.back();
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

unsigned Rewriter::opcodeNamed(StringRef Name) const {
  auto Opcodes = seq(TII.getNumOpcodes());
  return *find_if(Opcodes, [&](unsigned Opcode) { return TII.getName(Opcode) == Name; });
}

} // namespace

void rewrite(MachineFunction &MF, const Registers &Regs, ArrayRef<MachineInstr *> Instrs,
             const abi::Outcome &Code) {
  Rewriter(MF, Regs, Instrs, Code).run();
}

} // namespace regsplit
