#include "Names.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace regsplit {

static std::string pathOf(const DIScope &Scope) {
  SmallString<128> Path(Scope.getFilename());
  sys::path::make_absolute(Scope.getDirectory(), Path);
  return Path.str().str();
}

/// The opcode and the callee of \p MI, and its place in \p File.
static abi::Source sourceOf(const MachineInstr &MI, const TargetInstrInfo &TII, StringRef File) {
  abi::Source Source = {abi::slice(TII.getName(MI.getOpcode()))};
  for (const MachineOperand &MO : MI.operands())
    if (MI.isCall() && (MO.isGlobal() || MO.isSymbol()))
      Source.Callee = abi::slice(MO.isGlobal() ? MO.getGlobal()->getName() : MO.getSymbolName());
  // Code from another file takes the place of the call that was inlined.
  const DILocation *Place = MI.getDebugLoc();
  while (Place && pathOf(*Place->getScope()) != File)
    Place = Place->getInlinedAt();
  Source.Line = Place ? Place->getLine() : 0;
  Source.Column = Place ? Place->getColumn() : 0;
  return Source;
}

Names::Names(const MachineFunction &MF, const Description &Described) {
  if (const DISubprogram *Subprogram = MF.getFunction().getSubprogram())
    File = pathOf(*Subprogram);
  for (const MachineBasicBlock &MBB : MF)
    Blocks.push_back(MBB.getNumber());
  for (const MachineInstr *MI : Described.Instrs)
    Sources.push_back(sourceOf(*MI, *MF.getSubtarget().getInstrInfo(), File));
  using abi::slice;
  View = {slice(MF.getName()), slice(File), slice(Blocks), slice(Described.Virtuals),
          slice(Sources)};
}

} // namespace regsplit
