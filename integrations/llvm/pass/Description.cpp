#include "Description.h"
#include "Edges.h"
#include "SideExits.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace regsplit {

/// What \p List has gained since it had \p Start items.
template <typename List> static abi::Range since(size_t Start, const List &Items) {
  return {uint32_t(Start), uint32_t(Items.size())};
}

void Description::describe(MachineFunction &Function) {
  MF = &Function;
  MRI = &MF->getRegInfo();
  TRI = MF->getSubtarget().getRegisterInfo();
  TII = MF->getSubtarget().getInstrInfo();
  // A new block takes a jump, and so space.
  MayAddBlocks = !MF->getFunction().hasOptSize();
  [](auto &...Lists) { (Lists.clear(), ...); }(Instrs, Virtuals, CallMasks, Blocks, Successors,
                                               LiveIns, Insts, Operands, Classes, Masks, Pieces,
                                               Variables);
  Obstacle.reset();
  Wholes.assign(MRI->getNumVirtRegs(), {});
  BlockPositions.resize_for_overwrite(MF->getNumBlockIDs());
  for (auto [Position, MBB] : enumerate(*MF))
    BlockPositions[MBB.getNumber()] = Position;
  for (MachineBasicBlock &MBB : *MF)
    addBlock(MBB);
  describeReserved();
}

void Description::addBlock(MachineBasicBlock &MBB) {
  size_t FirstInst = Insts.size(), FirstEdge = Successors.size(), FirstLiveIn = LiveIns.size();
  const MachineInstr *Exit = findSideExit(MBB);
  bool IsAfterExit = false;
  for (MachineInstr &MI : MBB.instrs())
    addInst(MI, IsAfterExit |= &MI == Exit);
  for (auto Edge = MBB.succ_begin(); Edge != MBB.succ_end(); ++Edge) {
    uint32_t Weight = MBB.succ_size() > 1 ? MBB.getSuccProbability(Edge).getNumerator() : 1;
    Successors.push_back({BlockPositions[(*Edge)->getNumber()], Weight});
  }
  for (const auto &LiveIn : MBB.getLiveIns())
    if (Regs[LiveIn.PhysReg].Span.Count && !MRI->isReserved(LiveIn.PhysReg))
      LiveIns.push_back(Regs[LiveIn.PhysReg].Span);

  uint32_t PadMask = abi::None;
  if (MBB.isEHPad()) {
    const uint32_t *Mask = TRI->getCustomEHPadPreservedMask(*MF);
    PadMask = addMask(Mask ? Mask : TRI->getCallPreservedMask(*MF, CallingConv::C));
  }
  Blocks.push_back({since(FirstInst, Insts), since(FirstEdge, Successors),
                    since(FirstLiveIn, LiveIns), PadMask, MayAddBlocks && canSplitEdges(MBB)});
}

void Description::addInst(MachineInstr &MI, bool IsAfterExit) {
  Instrs.push_back(&MI);
  abi::Inst &Inst = Insts.emplace_back();
  Inst.Opcode = opcodeOf(MI);
  Inst.OperandCount = MI.getNumOperands();
  Inst.Mask = abi::None;
  size_t FirstOperand = Operands.size();
  for (auto [Position, MO] : enumerate(MI.operands())) {
    if (MO.isReg()) {
      addRegister(MO, Position, Inst);
    } else if (MO.isImm()) {
      Inst.Immediate = MO.getImm();
      Inst.HasImmediate = true;
    } else if (MO.isRegMask()) {
      addCallMask(MO, Inst);
    }
  }
  Inst.Operands = since(FirstOperand, Operands);
  if (MI.isBundled())
    refuse(MI, "instruction bundles are not supported");

  const MCInstrDesc &Desc = MI.getDesc();
  Inst.IsDebug = MI.isDebugInstr();
  Inst.IsTerminator = (IsAfterExit || Desc.isTerminator()) && !Inst.IsDebug;
  Inst.Piece = MI.isDebugValue() ? addPiece(MI) : abi::None;
  if (!MI.memoperands_empty())
    Inst.Access = describeMemory(MI);
  // A virtual input rules it out, which is quicker to see here.
  bool ReadsVirtual = Operands.size() > FirstOperand && Operands.back().Virtual != abi::None &&
                      !Operands.back().IsDef;
  if (!ReadsVirtual && Desc.isRematerializable() && !Desc.mayLoad()) {
    Inst.IsRematerializable = TII->isTriviallyReMaterializable(MI);
    Inst.IsCheap = Inst.IsRematerializable && TII->isAsCheapAsAMove(MI);
  }
}

/// Adds an operand for a register that takes part in allocation, and notes any other in \p Inst.
LLVM_ATTRIBUTE_ALWAYS_INLINE void Description::addRegister(MachineOperand &MO, unsigned Position,
                                                           abi::Inst &Inst) {
  Inst.HasTies |= MO.isTied();
  Register Reg = MO.getReg();
  auto [Virtual, Part] = Reg.isVirtual() ? describeVirtual(MO) : describePhysical(MO);
  if (Part.Count) {
    Operands.resize_for_overwrite(Operands.size() + 1);
    Operands.back() = {Virtual,         Part,        uint16_t(Position), MO.isDef(),
                       MO.isImplicit(), MO.isDead(), MO.isUndef(),       MO.isEarlyClobber()};
  } else if (Reg == Regs.WZR || Reg == Regs.XZR) {
    Inst.WritesZero |= MO.isDef();
    Inst.StartsFromZero |= MO.isUse() && Position == 1;
  } else {
    (MO.isDef() ? Inst.WritesReserved : Inst.ReadsReserved) = true;
  }
}

inline Description::Named Description::describeVirtual(MachineOperand &MO) {
  Named &Whole = Wholes[MO.getReg().virtRegIndex()];
  if (!Whole.Part.Count)
    Whole = addVirtual(MO.getReg());
  Named Result = Whole;
  if (MO.getSubReg() && Whole.Part.Count)
    Result.Part = partOf(*MRI->getRegClass(MO.getReg()), MO.getSubReg());
  if (!Result.Part.Count)
    refuseClass(MO);
  return Result;
}

inline Description::Named Description::describePhysical(const MachineOperand &MO) {
  MCRegister Reg = MO.getReg();
  const RegisterInfo &Info = Regs[Reg];
  bool IsAllocated = Info.IsInBank && !MRI->isReserved(Reg);
  if (Info.IsMatrix || (IsAllocated && !Info.Span.Count))
    refusePhysical(MO);
  return {abi::None, IsAllocated ? Info.Span : abi::Span()};
}

/// Gives \p Reg the next position, unless its class is not modelled.
Description::Named Description::addVirtual(Register Reg) {
  const TargetRegisterClass *RC = MRI->getRegClassOrNull(Reg);
  if (!RC || !Regs[*RC].Sample)
    return {};
  const abi::Class &Class = Regs[*RC].Class;
  Virtuals.push_back(Reg.virtRegIndex());
  Classes.push_back(Class);
  return {uint32_t(Virtuals.size() - 1), {0, Class.Lanes, Class.Bytes}};
}

/// The lanes that \p SubReg selects; none if it is not modelled.
abi::Span Description::partOf(const TargetRegisterClass &RC, unsigned SubReg) {
  if (std::exchange(LatestSubReg, {&RC, SubReg}) != std::pair(&RC, SubReg)) {
    MCRegister Whole = Regs[RC].Sample;
    LatestPart = Regs[TRI->getSubReg(Whole, SubReg)].Span;
    LatestPart.Index -= Regs[Whole].Span.Index;
  }
  return LatestPart;
}

void Description::refusePhysical(const MachineOperand &MO) {
  const char *Name = TRI->getName(MO.getReg());
  if (Regs[MO.getReg()].IsMatrix)
    refuse(*MO.getParent(), Twine("SME is not supported: found the register ") + Name);
  else
    refuse(*MO.getParent(), Twine("the register ") + Name + " is not supported");
}

/// A debug instruction only loses the operand.
void Description::refuseClass(MachineOperand &MO) {
  if (MO.getParent()->isDebugInstr()) {
    MO.setReg(Register());
    MO.setSubReg(0);
    return;
  }
  const TargetRegisterClass *RC = MRI->getRegClassOrNull(MO.getReg());
  refuse(*MO.getParent(), Twine("this use of the register class ") +
                              (RC ? TRI->getRegClassName(RC) : "(none)") + " is not supported");
}

void Description::addCallMask(const MachineOperand &MO, abi::Inst &Inst) {
  if (Inst.Mask != abi::None)
    refuse(*MO.getParent(), "an instruction with two register masks is not supported");
  if (CallMasks.empty() || CallMasks.back() != MO.getRegMask()) {
    CallMasks.push_back(MO.getRegMask());
    LatestCallMask = addMask(MO.getRegMask());
  }
  Inst.Mask = LatestCallMask;
}

/// A function may own a mask, whose address then comes back with other contents.
uint32_t Description::addMask(const uint32_t *Mask) {
  ArrayRef Words(Mask, MachineOperand::getRegMaskSize(TRI->getNumRegs()));
  if (Words != ArrayRef(LatestMask)) {
    LatestMask.assign(Words);
    LatestPreserved = Regs.preservedBy(Mask);
  }
  Masks.push_back(LatestPreserved);
  return Masks.size() - 1;
}

uint32_t Description::addPiece(const MachineInstr &MI) {
  std::pair Key(MI.getDebugVariable(), MI.getDebugLoc()->getInlinedAt());
  uint32_t Id = Variables.try_emplace(Key, Variables.size()).first->second;
  abi::Range Bits = {0, UINT32_MAX};
  if (auto Fragment = MI.getDebugExpression()->getFragmentInfo())
    Bits = {uint32_t(Fragment->startInBits()), uint32_t(Fragment->endInBits())};
  Pieces.push_back({Id, Bits});
  return Pieces.size() - 1;
}

inline abi::Opcode Description::opcodeOf(const MachineInstr &MI) {
  if (auto Known = Opcodes.find(MI.getOpcode()); Known != Opcodes.end())
    return Known->second;
  abi::Opcode &Opcode = Opcodes[MI.getOpcode()];
  abi::regsplit_read_opcode(abi::slice(TII->getName(MI.getOpcode())), &Opcode);
  return Opcode;
}

abi::Memory Description::describeMemory(const MachineInstr &MI) const {
  for (const MachineMemOperand *Access : MI.memoperands()) {
    if (Access->isVolatile() || Access->isAtomic())
      return abi::Memory::Ordered;
    const auto *Stack = dyn_cast_or_null<FixedStackPseudoSourceValue>(Access->getPseudoValue());
    if (Access->isStore() && Stack && MF->getFrameInfo().isFixedObjectIndex(Stack->getFrameIndex()))
      return abi::Memory::ArgumentStore;
  }
  if (!MI.hasOneMemOperand() || MI.mayStore())
    return abi::Memory::Other;

  const MachineMemOperand &Load = *MI.memoperands().front();
  if (const PseudoSourceValue *Source = Load.getPseudoValue()) {
    if (Source->isConstantPool() || Source->isGOT())
      return abi::Memory::ConstantLoad;
    bool IsArgument =
        isa<FixedStackPseudoSourceValue>(Source) && Source->isConstant(&MF->getFrameInfo());
    return IsArgument ? abi::Memory::ArgumentLoad : abi::Memory::Other;
  }
  if (!Load.isInvariant() || !Load.getValue())
    return abi::Memory::Other;
  bool Outlives = Load.isDereferenceable() || isa<GlobalValue>(Load.getValue());
  return Outlives ? abi::Memory::ConstantLoad : abi::Memory::InvariantLoad;
}

void Description::describeReserved() {
  if (LatestReservedRegs == MRI->getReservedRegs())
    return;
  LatestReservedRegs = MRI->getReservedRegs();
  auto IsReserved = [&](MCPhysReg Reg) { return MRI->isReserved(Reg); };
  Reserved = {Regs.select(abi::Integers, 8, IsReserved), Regs.select(abi::Vectors, 16, IsReserved),
              Regs.select(abi::Predicates, abi::PBytes, IsReserved)};
}

void Description::refuse(const MachineInstr &MI, const Twine &Cause) {
  if (!Obstacle)
    Obstacle = Refusal{Cause.str(), &MI};
}

abi::Function Description::view() const {
  using abi::slice;
  abi::Function View = {slice(Blocks), slice(Successors), slice(LiveIns),
                        slice(Insts),  slice(Operands),   slice(Classes),
                        slice(Masks),  slice(Pieces),     Reserved};
  for (const MCPhysReg *Reg = MRI->getCalleeSavedRegs(); *Reg; ++Reg)
    if (abi::Span Span = Regs[*Reg].Span; Span.Count)
      View.CalleeSaved[Span.bank()] |= uint64_t(1) << Span.number();
  View.ReturnsTwice = MF->exposesReturnsTwice();
  return View;
}

} // namespace regsplit
