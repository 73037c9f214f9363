// The pass that takes the place of LLVM's register allocator, and what registers it.

#include "CallSites.h"
#include "Description.h"
#include "Names.h"
#include "Rewriter.h"
#include "SideExits.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/RegAllocRegistry.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

// There must be one registry, LLVM's. A GNU linker loads plug-ins so that each would keep its own
// copy.
extern template llvm::MachinePassRegistry<llvm::FunctionPass *(*)()>
    llvm::RegisterRegAllocBase<llvm::RegisterRegAlloc>::Registry;

using namespace llvm;

namespace regsplit {
namespace {

std::string toString(abi::Text Text) { return std::string(StringRef(Text.Data, Text.Size)); }

std::optional<Refusal> screenTarget(const TargetMachine &Target) {
  const std::string &Triple = Target.getTargetTriple().str();
  abi::Text Cause;
  abi::regsplit_check_target(abi::slice(Triple), &Cause);
  if (Cause.Size)
    return Refusal{"the target " + Triple + " " + toString(Cause)};
  return std::nullopt;
}

std::optional<Refusal> screenAttributes(const Function &F) {
  for (Attribute Attr : F.getAttributes().getFnAttrs()) {
    StringRef Name = Attr.isStringAttribute() ? Attr.getKindAsString() : "";
    if (Name.starts_with("aarch64_") &&
        (Name.contains("_pstate_sm") || Name.contains("_za") || Name.contains("_zt0")))
      return Refusal{("SME is not supported: the function has the attribute " + Name).str()};
  }
  return std::nullopt;
}

/// Reports an error, after which no output is kept. The passes that follow run all the same, so
/// each virtual register becomes any one of its class.
void refuse(MachineFunction &MF, const Refusal &Why) {
  const Function &F = MF.getFunction();
  DiagnosticLocation Place = F.getSubprogram();
  if (Why.At && Why.At->getDebugLoc() && Why.At->getDebugLoc().getLine())
    Place = Why.At->getDebugLoc();
  std::string Message = "regsplit cannot allocate '" + demangle(F.getName()) + "': " + Why.Cause;
  F.getContext().diagnose(DiagnosticInfoUnsupported(F, Message, Place));

  MachineRegisterInfo &MRI = MF.getRegInfo();
  for (unsigned Index = 0; Index < MRI.getNumVirtRegs(); ++Index) {
    Register Reg = Register::index2VirtReg(Index);
    if (const TargetRegisterClass *RC = MRI.getRegClassOrNull(Reg))
      MRI.replaceRegWith(Reg, RC->getRegister(0));
  }
  MF.getProperties().setFailedRegAlloc().setFailsVerification();
}

class Allocator : public MachineFunctionPass {
public:
  static char ID;

  Allocator() : MachineFunctionPass(ID) {}

  StringRef getPassName() const override { return "regsplit Register Allocator"; }

  MachineFunctionProperties getRequiredProperties() const override {
    return MachineFunctionProperties().setNoPHIs();
  }

  MachineFunctionProperties getSetProperties() const override {
    return MachineFunctionProperties().setNoVRegs();
  }

  MachineFunctionProperties getClearedProperties() const override {
    return MachineFunctionProperties().setIsSSA();
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    MF.getRegInfo().freezeReservedRegs();
    if (std::optional<Refusal> Why = allocate(MF))
      refuse(MF, *Why);
    MF.getRegInfo().clearVirtRegs();
    return true;
  }

  bool doFinalization(Module &) override {
    Session.reset();
    return false;
  }

private:
  std::optional<Refusal> allocate(MachineFunction &MF) {
    if (!Session) {
      if (std::optional<Refusal> Why = screenTarget(MF.getTarget()))
        return Why;
      Session.reset(abi::regsplit_open());
      Described.emplace(Regs.emplace(*MF.getSubtarget().getRegisterInfo()));
    }
    if (std::optional<Refusal> Why = screenAttributes(MF.getFunction()))
      return Why;
    cutAtSideExits(MF);
    Described->describe(MF);
    if (Described->Obstacle)
      return Described->Obstacle;
    std::optional<Names> Named;
    if (abi::regsplit_wants_names(Session.get()))
      Named.emplace(MF, *Described);

    abi::Function View = Described->view();
    abi::Outcome Outcome;
    abi::regsplit_allocate(Session.get(), &View, Named ? &Named->View : nullptr, &Outcome);
    if (Outcome.Refusal.Size)
      return refusalOf(MF, Outcome);
    rewrite(MF, *Regs, *Described, Outcome);
    return std::nullopt;
  }

  Refusal refusalOf(const MachineFunction &MF, const abi::Outcome &Outcome) const {
    Refusal Why = {toString(Outcome.Refusal)};
    if (Outcome.RefusedInst != abi::None)
      Why.At = Described->Instrs[Outcome.RefusedInst];
    if (Why.At && Outcome.NeedsOpcode) {
      StringRef Opcode = MF.getSubtarget().getInstrInfo()->getName(Why.At->getOpcode());
      Why.Cause = "at " + Opcode.str() + ", " + Why.Cause;
    }
    return Why;
  }

  std::unique_ptr<abi::Session, void (*)(abi::Session *)> Session{nullptr, abi::regsplit_close};
  std::optional<Registers> Regs;
  std::optional<Description> Described;
};

char Allocator::ID;

/// Whether the pipeline that this thread is building is that of -O0, which LLVM ties to its fast
/// allocator.
thread_local bool IsUnoptimised = false;

FunctionPass *createAllocator() {
  return IsUnoptimised ? createFastRegisterAllocator() : new Allocator();
}

RegisterRegAlloc Registration("regsplit", "the regsplit register allocator", createAllocator);

/// The pass leaves no virtual register to rewrite, and has shared and ordered its slots.
RegisterTargetPassConfigCallback Configuration([](TargetMachine &Target, PassManagerBase &,
                                                  TargetPassConfig *Config) {
  IsUnoptimised = !Config->getOptimizeRegAlloc();
  Config->disablePass(&VirtRegRewriterID);
  Config->disablePass(&StackSlotColoringID);
  if (!IsUnoptimised && Target.Options.EmitCallSiteInfo)
    Config->insertPass(&UnpackMachineBundlesID, createCallSiteDescriber());
});

/// Loading the library is all it takes to choose regsplit.
[[maybe_unused]] const bool IsDefault = (RegisterRegAlloc::setDefault(createAllocator), true);

} // namespace
} // namespace regsplit

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "regsplit", LLVM_VERSION_STRING};
}

/// Lets a GNU linker load the library beside LLVM's own plug-in for link-time optimisation.
extern "C" int onload(void *) { return 0; }
