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
#include "llvm/Support/Path.h"

using namespace llvm;

namespace regsplit {

Description::Description(const TargetSubtargetInfo &Target, const Registers &Regs)
    : Regs(Regs), OpcodeNames(Target.getInstrInfo()->getNumOpcodes()) {}

void Description::describe(MachineFunction &Function) {
  MF = &Function;
  MRI = &MF->getRegInfo();
  TRI = MF->getSubtarget().getRegisterInfo();
  TII = MF->getSubtarget().getInstrInfo();
  [](auto &...Lists) { (Lists.clear(), ...); }(Instrs, Blocks, Successors, LiveIns, Insts, Operands,
                                               Sources, File, Variables);
  Obstacle.reset();
  // A function may own a mask, whose address then comes back with other contents.
  MaskIndices.clear();
  Masks.clear();
  Classes.assign(MRI->getNumVirtRegs(), Regs[Regs.classOf(abi::Integers, 8)].Class);
  Positions.resize(MF->getNumBlockIDs());
  for (auto [Position, MBB] : enumerate(*MF))
    Positions[MBB.getNumber()] = Position;
  for (MachineBasicBlock &MBB : *MF)
    addBlock(MBB);
}

void Description::addBlock(MachineBasicBlock &MBB) {
  const MachineInstr *Exit = findSideExit(MBB);
  bool IsAfterExit = false;
  // A new block takes a jump, and so space.
  bool CanSplitEdges = canSplitEdges(MBB) && !MF->getFunction().hasOptSize();
  for (MachineInstr &MI : MBB.instrs()) {
    IsAfterExit |= &MI == Exit;
    addInst(MI, IsAfterExit || MI.isTerminator());
  }
  for (auto Edge = MBB.succ_begin(); Edge != MBB.succ_end(); ++Edge)
    Successors.push_back(
        {Positions[(*Edge)->getNumber()], MBB.getSuccProbability(Edge).getNumerator()});
  for (const auto &LiveIn : MBB.liveins())
    if (Regs[LiveIn.PhysReg].Span.Count && !MRI->isReserved(LiveIn.PhysReg))
      LiveIns.push_back(Regs[LiveIn.PhysReg].Span);

  uint32_t PadMask = abi::None;
  if (MBB.isEHPad()) {
    const uint32_t *Mask = TRI->getCustomEHPadPreservedMask(*MF);
    PadMask = maskIndex(Mask ? Mask : TRI->getCallPreservedMask(*MF, CallingConv::C));
  }
  Blocks.push_back({uint32_t(MBB.getNumber()), uint32_t(Insts.size()), uint32_t(Successors.size()),
                    uint32_t(LiveIns.size()), PadMask, CanSplitEdges});
}

void Description::addInst(MachineInstr &MI, bool IsTerminator) {
  abi::Inst Inst = {};
  Inst.Opcode = MI.getOpcode();
  if (!OpcodeNames[Inst.Opcode].Size)
    OpcodeNames[Inst.Opcode] = abi::slice(TII->getName(Inst.Opcode));
  Inst.Mask = Inst.Variable = abi::None;
  Inst.IsDebug = MI.isDebugInstr();
  Inst.IsTerminator = IsTerminator && !Inst.IsDebug;
  for (MachineOperand &MO : MI.operands()) {
    Operands.push_back(describe(MO));
    Inst.HasTies |= MO.isReg() && MO.isTied();
    if (MO.isRegMask() && std::exchange(Inst.Mask, maskIndex(MO.getRegMask())) != abi::None)
      refuse(MI, "an instruction with two register masks is not supported");
  }
  Inst.OperandEnd = Operands.size();
  if (MI.isBundled())
    refuse(MI, "instruction bundles are not supported");
  if (MI.isDebugValue())
    addVariable(MI, Inst);
  Inst.Access = describeMemory(MI);
  Inst.IsRematerializable = !MI.mayLoad() && TII->isTriviallyReMaterializable(MI);
  Inst.IsCheap = Inst.IsRematerializable && TII->isAsCheapAsAMove(MI);
  Insts.push_back(Inst);
  Instrs.push_back(&MI);
}

void Description::addVariable(const MachineInstr &MI, abi::Inst &Inst) {
  std::pair Key(MI.getDebugVariable(), MI.getDebugLoc()->getInlinedAt());
  Inst.Variable = Variables.try_emplace(Key, Variables.size()).first->second;
  auto Fragment = MI.getDebugExpression()->getFragmentInfo();
  Inst.FirstBit = Fragment ? Fragment->startInBits() : 0;
  Inst.EndBit = Fragment ? Fragment->endInBits() : abi::None;
}

abi::Operand Description::describe(MachineOperand &MO) {
  abi::Operand Operand = {};
  if (MO.isImm()) {
    Operand.Kind = abi::OperandKind::Immediate;
    Operand.Number = MO.getImm();
  }
  if (!MO.isReg())
    return Operand;

  Operand = {abi::OperandKind::Reserved, MO.isDef(), MO.isImplicit(), MO.isDead(), MO.isUndef(),
             MO.isEarlyClobber()};
  if (MO.getReg().isVirtual()) {
    describeVirtual(MO, Operand);
    return Operand;
  }
  MCRegister Reg = MO.getReg();
  const RegisterInfo &Info = Regs[Reg];
  if (Reg == Regs.WZR || Reg == Regs.XZR) {
    Operand.Kind = abi::OperandKind::Zero;
  } else if (Info.IsMatrix) {
    refuse(*MO.getParent(), Twine("SME is not supported: found the register ") + TRI->getName(Reg));
  } else if (Info.IsInBank && !MRI->isReserved(Reg)) {
    Operand.Kind = abi::OperandKind::Physical;
    Operand.Registers = Info.Span;
    if (!Info.Span.Count)
      refuse(*MO.getParent(), Twine("the register ") + TRI->getName(Reg) + " is not supported");
  }
  return Operand;
}

void Description::describeVirtual(MachineOperand &MO, abi::Operand &Operand) {
  const TargetRegisterClass *RC = MRI->getRegClassOrNull(MO.getReg());
  MCRegister Whole = RC ? Regs[*RC].Sample : MCRegister();
  MCRegister Part = Whole && MO.getSubReg() ? TRI->getSubReg(Whole, MO.getSubReg()) : Whole;
  if (Regs[Part].Span.Count) {
    Operand.Kind = abi::OperandKind::Virtual;
    Operand.Number = MO.getReg().virtRegIndex();
    Operand.Registers = Regs[Part].Span;
    Operand.Registers.First -= Regs[Whole].Span.First;
    Classes[Operand.Number] = Regs[*RC].Class;
  } else if (MO.getParent()->isDebugInstr()) {
    MO.setReg(Register());
    MO.setSubReg(0);
  } else {
    refuse(*MO.getParent(), Twine("this use of the register class ") +
                                (RC ? TRI->getRegClassName(RC) : "(none)") + " is not supported");
  }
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

uint32_t Description::maskIndex(const uint32_t *Mask) {
  auto [Entry, IsNew] = MaskIndices.try_emplace(Mask, Masks.size());
  if (IsNew)
    Masks.push_back(Regs.preservedBy(Mask));
  return Entry->second;
}

void Description::refuse(const MachineInstr &MI, const Twine &Cause) {
  if (!Obstacle)
    Obstacle = Refusal{Cause.str(), &MI};
}

static std::string pathOf(const DIScope &Scope) {
  SmallString<128> Path(Scope.getFilename());
  sys::path::make_absolute(Scope.getDirectory(), Path);
  return Path.str().str();
}

void Description::addSources() {
  const DISubprogram *Subprogram = MF->getFunction().getSubprogram();
  File = Subprogram ? pathOf(*Subprogram) : "";
  for (const MachineInstr *MI : Instrs) {
    abi::Source Source = {};
    for (const MachineOperand &MO : MI->operands())
      if (MI->isCall() && (MO.isGlobal() || MO.isSymbol()))
        Source.Callee = abi::slice(MO.isGlobal() ? MO.getGlobal()->getName() : MO.getSymbolName());
    // Code from another file takes the place of the call that was inlined.
    const DILocation *Place = MI->getDebugLoc();
    while (Place && pathOf(*Place->getScope()) != File)
      Place = Place->getInlinedAt();
    Source.Line = Place ? Place->getLine() : 0;
    Source.Column = Place ? Place->getColumn() : 0;
    Sources.push_back(Source);
  }
}

abi::Function Description::view() const {
  using abi::slice;
  abi::Function View = {slice(MF->getName()), slice(File),    slice(OpcodeNames), slice(Blocks),
                        slice(Successors),    slice(LiveIns), slice(Insts),       slice(Operands),
                        slice(Classes),       slice(Masks),   slice(Sources)};
  for (auto [Bank, Bytes] : {std::pair<uint8_t, uint16_t>(abi::Integers, 8),
                             {abi::Vectors, 16},
                             {abi::Predicates, abi::PBytes}})
    for (MCPhysReg Reg : Regs.classOf(Bank, Bytes))
      if (Regs[Reg].IsInBank && MRI->isReserved(Reg))
        View.Reserved[Bank] |= 1u << Regs[Reg].Span.First;
  for (const MCPhysReg *Reg = MRI->getCalleeSavedRegs(); *Reg; ++Reg)
    if (abi::Span Span = Regs[*Reg].Span; Span.Count)
      View.CalleeSaved[Span.Bank] |= 1u << Span.First;
  View.ReturnsTwice = MF->exposesReturnsTwice();
  return View;
}

} // namespace regsplit
