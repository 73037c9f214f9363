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

using Position = MachineBasicBlock::iterator;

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
  MachineInstr &place(MachineBasicBlock &MBB, Position Next, const abi::Line &Line);
  MachineInstr &keep(MachineBasicBlock &MBB, Position Next, uint32_t Id);
  MachineInstr &insert(MachineBasicBlock &MBB, Position Next, const abi::Line &Line);
  void assign(MachineInstr &MI, const abi::Assignment &Operand);
  void assign(MachineInstr &MI, const abi::DebugOperand &Operand);
  MCRegister registerFor(const MachineOperand &MO, abi::Span Span) const;

  MachineFunction &MF;
  MachineRegisterInfo &MRI;
  const TargetRegisterInfo &TRI;
  const TargetInstrInfo &TII;
  const Registers &Regs;
  ArrayRef<MachineInstr *> Instrs;
  const abi::Outcome &Code;
  BitVector IsPlaced;
  /// The instructions from this position on have not been passed yet.
  uint32_t FirstAhead = 0;
  SmallVector<int, 32> Slots;
  /// The duplicates that lines still need, the next one last.
  SmallVector<MachineInstr *, 32> Duplicates;
};

void Rewriter::run() {
  createSlots();
  // An instruction is duplicated while it still has its virtual registers.
  for (const abi::Line &Line : reverse(*Code.Lines))
    if (Line.Kind == abi::LineKind::Remat || Line.Kind == abi::LineKind::DebugAgain)
      Duplicates.push_back(MF.CloneMachineInstr(Instrs[Line.Subject]));

  SmallVector<MachineBasicBlock *, 128> Blocks;
  for (MachineBasicBlock &MBB : MF)
    Blocks.push_back(&MBB);
  for (auto [Index, Block] : enumerate(*Code.Blocks)) {
    MachineBasicBlock &MBB = Block.Source == abi::None
                                 ? *Blocks[Index]
                                 : splitEdge(*Blocks[Block.Source], *Blocks[Block.Target]);
    setLiveIns(MBB, Code.LiveIns[Block.LiveIns]);
    Position Next = MBB.begin();
    for (const abi::Line &Line : Code.Lines[Block.Lines])
      Next = std::next(place(MBB, Next, Line).getIterator());
  }
  for (unsigned Id : IsPlaced.flip().set_bits())
    Instrs[Id]->eraseFromParent();
}

MachineInstr &Rewriter::place(MachineBasicBlock &MBB, Position Next, const abi::Line &Line) {
  MachineInstr &MI =
      Line.Kind == abi::LineKind::Input ? keep(MBB, Next, Line.Subject) : insert(MBB, Next, Line);
  if (Line.Kind == abi::LineKind::Debug || Line.Kind == abi::LineKind::DebugAgain) {
    for (const abi::DebugOperand &Operand : Code.DebugOperands[Line.Operands])
      assign(MI, Operand);
  } else {
    for (const abi::Assignment &Operand : Code.Operands[Line.Operands])
      assign(MI, Operand);
  }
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
  if (LiveIns.empty() && MBB.livein_empty())
    return;
  // The block swaps its list for this one, and so needs to allocate no more.
  std::vector<MachineBasicBlock::RegisterMaskPair> Old;
  Old.reserve(LiveIns.size());
  MBB.clearLiveIns(Old);
  for (const auto &LiveIn : Old)
    if (!Regs[LiveIn.PhysReg].Span.Count || MRI.isReserved(LiveIn.PhysReg))
      MBB.addLiveIn(LiveIn);
  for (abi::Span Span : LiveIns)
    MBB.addLiveIn(Regs.named(Span));
}

/// Moves an instruction of the input in front of \p Next, unless it is further on in the block.
inline MachineInstr &Rewriter::keep(MachineBasicBlock &MBB, Position Next, uint32_t Id) {
  MachineInstr &MI = *Instrs[Id];
  IsPlaced.set(Id);
  if (MI.getParent() == &MBB && Id >= FirstAhead)
    FirstAhead = Id + 1;
  else
    MBB.splice(Next, MI.getParent(), MI.getIterator());
  return MI;
}

/// Puts the instruction of \p Line in front of \p Next.
MachineInstr &Rewriter::insert(MachineBasicBlock &MBB, Position Next, const abi::Line &Line) {
  auto Span = [&](unsigned Index) { return Code.Operands[Line.Operands][Index].Registers; };
  auto Reg = [&](unsigned Index) { return Regs.named(Span(Index)); };
  auto Build = [&](unsigned Opcode) {
    return BuildMI(MBB, Next, DebugLoc(), TII.get(Opcode), Reg(0));
  };
  auto Class = [&] { return &Regs.classOf(Span(0).bank(), Span(0).Bytes); };
  switch (Line.Kind) {
  case abi::LineKind::Kill:
    Instrs[Line.Subject]->setDesc(TII.get(TargetOpcode::KILL));
    [[fallthrough]];
  case abi::LineKind::Input:
  case abi::LineKind::Debug:
    return keep(MBB, Next, Line.Subject);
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

inline void Rewriter::assign(MachineInstr &MI, const abi::Assignment &Operand) {
  if (Operand.Position == abi::Assignment::Added) {
    MI.addOperand(MF, MachineOperand::CreateReg(Regs.named(Operand.Registers), true, true));
    return;
  }
  MachineOperand &MO = MI.getOperand(Operand.Position);
  if (MO.getReg().isVirtual()) {
    MO.setReg(registerFor(MO, Operand.Registers));
    MO.setSubReg(0);
  }
  MO.setIsRenamable(Operand.IsRenamable);
  MO.setIsUndef(MO.isUndef() && !Operand.Writes);
  bool IsLast = (Operand.Writes || Operand.Reads) && !Operand.LiveBytes;
  Operand.Writes ? MO.setIsDead(IsLast) : MO.setIsKill(IsLast);
}

void Rewriter::assign(MachineInstr &MI, const abi::DebugOperand &Operand) {
  MachineOperand &MO = MI.getOperand(Operand.Position);
  // A list may name one register twice, and then both are in the slot already.
  if (!MO.isReg())
    return;
  if (Operand.Location == abi::DebugOperand::InSlot && MI.isDebugValue())
    return updateDbgValueForSpill(MI, Slots[Operand.Slot], MO.getReg());
  bool IsInRegisters = Operand.Location == abi::DebugOperand::InRegisters;
  MO.setReg(IsInRegisters ? Regs.named(Operand.Registers) : MCRegister());
  MO.setSubReg(0);
}

/// A predicate has two names, and the class of \p MO tells which it takes.
inline MCRegister Rewriter::registerFor(const MachineOperand &MO, abi::Span Span) const {
  if (Span.bank() == abi::Predicates) {
    MCRegister Sample = Regs[*MRI.getRegClass(MO.getReg())].Sample;
    if (Regs[MO.getSubReg() ? TRI.getSubReg(Sample, MO.getSubReg()) : Sample].IsCounter)
      return Regs.counter(Span.number());
  }
  return Regs.named(Span);
}

} // namespace

void rewrite(MachineFunction &MF, const Registers &Regs, const Description &Described,
             const abi::Outcome &Code) {
  Rewriter(MF, Regs, Described.Instrs, Code).run();
  for (const uint32_t *Mask : Described.CallMasks)
    MF.getRegInfo().addPhysRegsUsedFromRegMask(Mask);
}

} // namespace regsplit
