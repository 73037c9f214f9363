#include "CallSites.h"
#include "Registers.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Function.h"
#include <array>

using namespace llvm;

namespace regsplit {
namespace {

/// Numbers from here on stand for the integer registers, in the place of a slot.
constexpr int FirstRegister = 1 << 30;

/// The spill slot, or else the other register, whose low bytes a register is known to equal; none
/// if there are no bytes.
struct Saved {
  int Slot = 0;
  unsigned Bytes = 0;

  bool operator!=(Saved Other) const { return Slot != Other.Slot || Bytes != Other.Bytes; }
  bool operator==(Saved Other) const { return !(*this != Other); }
};

/// One for each integer register.
using State = std::array<Saved, 31>;

/// An available-expressions analysis of the finished code, which no later pass can falsify.
class Describer {
public:
  Describer(MachineFunction &MF, const Registers &Regs)
      : MF(MF), Frame(MF.getFrameInfo()), TII(*MF.getSubtarget().getInstrInfo()), Regs(Regs),
        AtEnd(MF.getNumBlockIDs()) {}

  void run();

private:
  State atStart(const MachineBasicBlock &MBB) const;
  void step(const MachineInstr &MI, State &Now) const;
  SmallVector<int, 2> slotsMovedBy(const MachineInstr &MI) const;
  std::optional<int> slotOf(const MachineMemOperand &Access) const;
  std::optional<abi::Span> integer(Register Reg) const;
  void describe(MachineInstr &Call, const State &Now);

  MachineFunction &MF;
  const MachineFrameInfo &Frame;
  const TargetInstrInfo &TII;
  const Registers &Regs;
  /// By the block's number; nothing until it has been visited.
  std::vector<std::optional<State>> AtEnd;
};

/// Keeps in \p Known only what \p Other says too.
void intersect(State &Known, const State &Other) {
  for (auto [This, That] : zip_equal(Known, Other))
    This = This.Slot == That.Slot && That.Bytes ? Saved{This.Slot, std::min(This.Bytes, That.Bytes)}
                                                : Saved();
}

void Describer::run() {
  ReversePostOrderTraversal<MachineFunction *> Order(&MF);
  for (bool HasChanged = true; std::exchange(HasChanged, false);)
    for (MachineBasicBlock *MBB : Order) {
      State Now = atStart(*MBB);
      for (const MachineInstr &MI : MBB->instrs())
        step(MI, Now);
      std::optional<State> &Before = AtEnd[MBB->getNumber()];
      if (Before)
        intersect(Now, *Before);
      HasChanged |= std::exchange(Before, Now) != Now;
    }

  for (MachineBasicBlock *MBB : Order) {
    State Now = atStart(*MBB);
    for (MachineInstr &MI : MBB->instrs()) {
      // A tail call has no frame.
      if (MI.isCall() && !MI.isReturn() && !MI.isBundled())
        describe(MI, Now);
      step(MI, Now);
    }
  }
}

State Describer::atStart(const MachineBasicBlock &MBB) const {
  // These are entered from elsewhere than the end of a block.
  if (MBB.isEntryBlock() || MBB.isEHPad() || MBB.isInlineAsmBrIndirectTarget())
    return {};
  std::optional<State> Known;
  for (const MachineBasicBlock *Pred : MBB.predecessors())
    if (const std::optional<State> &Other = AtEnd[Pred->getNumber()])
      Known ? intersect(*Known, *Other) : void(Known = Other);
  return Known.value_or(State());
}

void Describer::step(const MachineInstr &MI, State &Now) const {
  if (MI.isDebugInstr())
    return;
  std::optional<abi::Span> To, From;
  if (std::optional<DestSourcePair> Copy = TII.isCopyLikeInstr(MI)) {
    To = integer(Copy->Destination->getReg());
    From = integer(Copy->Source->getReg());
  }
  Saved Copied;
  if (To && From) {
    Copied =
        Now[From->number()].Bytes ? Now[From->number()] : Saved{FirstRegister + From->number(), 8};
    Copied.Bytes = std::min<unsigned>(Copied.Bytes, To->Bytes);
  }
  auto Forget = [&](int Slot) {
    for (Saved &Known : Now)
      Known = Known.Slot == Slot ? Saved() : Known;
  };
  auto Overwrite = [&](unsigned Number) {
    Now[Number] = {};
    Forget(FirstRegister + Number);
  };

  bool HasMask = false;
  for (const MachineOperand &MO : MI.operands()) {
    if (MO.isRegMask()) {
      for (auto [Number, Known] : enumerate(Now))
        if (Known.Bytes &&
            (Known.Slot >= FirstRegister ||
             MO.clobbersPhysReg(Regs.named(abi::Span::single(abi::Integers, Number, 8)))))
          Known = {};
      HasMask = true;
    } else if (MO.isReg() && MO.isDef() && MO.getReg()) {
      if (abi::Span Span = Regs[MO.getReg()].Span; Span.bank() == abi::Integers && Span.Count)
        for_each(seq<unsigned>(Span.number(), Span.number() + Span.Count), Overwrite);
      else if (!Span.Count && Regs[MO.getReg()].IsInBank)
        Now = {};
    }
  }
  // Only a spill writes a slot. But it may have been outlined, or have lost its memory operands.
  if (MI.isCall() ? !HasMask : MI.mayStore() && MI.memoperands_empty())
    Now = {};
  for (const MachineMemOperand *Access : MI.memoperands())
    if (std::optional<int> Slot = Access->isStore() ? slotOf(*Access) : std::nullopt)
      Forget(*Slot);

  if (Copied.Bytes && Copied.Slot != FirstRegister + To->number())
    Now[To->number()] = Copied;
  for (auto [Position, Slot] : enumerate(slotsMovedBy(MI)))
    if (std::optional<abi::Span> Moved = integer(MI.getOperand(Position).getReg())) {
      for (Saved &Known : Now)
        if (Known.Slot == FirstRegister + Moved->number())
          Known = {Slot, std::min<unsigned>(Known.Bytes, Moved->Bytes)};
      Now[Moved->number()] = {Slot, Moved->Bytes};
    }
}

/// If \p MI is a spill, a reload or a pair of those, the slot of each of its leading operands.
SmallVector<int, 2> Describer::slotsMovedBy(const MachineInstr &MI) const {
  // A base and an offset follow.
  if (MI.getNumExplicitOperands() != MI.getNumMemOperands() + 2)
    return {};
  SmallVector<int, 2> Slots;
  for (auto [Position, Access] : enumerate(MI.memoperands())) {
    std::optional<int> Slot = slotOf(*Access);
    if (!Slot || is_contained(Slots, *Slot) || !MI.getOperand(Position).isReg())
      return {};
    Slots.push_back(*Slot);
  }
  sort(Slots, [&](int A, int B) { return Frame.getObjectOffset(A) < Frame.getObjectOffset(B); });
  return Slots;
}

std::optional<int> Describer::slotOf(const MachineMemOperand &Access) const {
  const auto *Stack = dyn_cast_or_null<FixedStackPseudoSourceValue>(Access.getPseudoValue());
  if (!Stack || !Frame.isSpillSlotObjectIndex(Stack->getFrameIndex()))
    return std::nullopt;
  return Stack->getFrameIndex();
}

std::optional<abi::Span> Describer::integer(Register Reg) const {
  abi::Span Span = Regs[Reg].Span;
  return Span.bank() == abi::Integers && Span.Count == 1 ? std::optional(Span) : std::nullopt;
}

void Describer::describe(MachineInstr &Call, const State &Now) {
  auto Site = MF.getCallSitesInfo().find(&Call);
  if (Site == MF.getCallSitesInfo().end())
    return;
  static const unsigned Scaled = opcodeNamed(TII, "LDRXui"), Unscaled = opcodeNamed(TII, "LDURXi");
  for (const auto &Argument : Site->second.ArgRegPairs) {
    std::optional<abi::Span> Span = integer(Argument.Reg);
    if (!Span || Now[Span->number()].Bytes < Span->Bytes ||
        Now[Span->number()].Slot >= FirstRegister)
      continue;
    int Slot = Now[Span->number()].Slot;
    Register Base;
    StackOffset Place =
        MF.getSubtarget().getFrameLowering()->getFrameIndexReference(MF, Slot, Base);
    int64_t Offset = Place.getFixed();
    if (Place.getScalable() || !(isInt<9>(Offset) || isShiftedUInt<12, 3>(Offset)))
      continue;
    auto Build = [&](unsigned Opcode) {
      return BuildMI(*Call.getParent(), Call, DebugLoc(), TII.get(Opcode));
    };
    Build(TargetOpcode::KILL);
    Build(isInt<9>(Offset) ? Unscaled : Scaled)
        .addDef(Regs.named(abi::Span::single(abi::Integers, Span->number(), 8)))
        .addReg(Base)
        .addImm(isInt<9>(Offset) ? Offset : Offset / 8)
        .addMemOperand(MF.getMachineMemOperand(MachinePointerInfo::getFixedStack(MF, Slot),
                                               MachineMemOperand::MOLoad, Span->Bytes, Align(8)))
        ->bundleWithPred();
  }
}

class CallSiteDescriber : public MachineFunctionPass {
public:
  static char ID;

  CallSiteDescriber() : MachineFunctionPass(ID) {}

  StringRef getPassName() const override { return "regsplit Call Site Parameters"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    // After a second return from `setjmp`, the slots are newer than the registers.
    if (!MF.getFunction().getSubprogram() || MF.getCallSitesInfo().empty() ||
        MF.exposesReturnsTwice() || MF.getProperties().hasFailedRegAlloc())
      return false;
    if (!Regs)
      Regs.emplace(*MF.getSubtarget().getRegisterInfo());
    Describer(MF, *Regs).run();
    return true;
  }

private:
  std::optional<Registers> Regs;
};

char CallSiteDescriber::ID;

} // namespace

Pass *createCallSiteDescriber() { return new CallSiteDescriber(); }

} // namespace regsplit
