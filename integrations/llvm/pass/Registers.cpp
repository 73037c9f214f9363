#include "Registers.h"
#include "llvm/ADT/bit.h"
#include "llvm/CodeGen/MachineOperand.h"

using namespace llvm;

namespace regsplit {

/// The classes that hold each single register once. All else is derived from their members.
static constexpr struct {
  StringLiteral Name;
  abi::Bank Bank;
  uint16_t Bytes;
} SingleClasses[] = {
    {"GPR32", abi::Integers, 4},
    {"GPR64", abi::Integers, 8},
    {"FPR8", abi::Vectors, 1},
    {"FPR16", abi::Vectors, 2},
    {"FPR32", abi::Vectors, 4},
    {"FPR64", abi::Vectors, 8},
    {"FPR128", abi::Vectors, 16},
    {"ZPR", abi::Vectors, abi::ZBytes},
    {"PPR", abi::Predicates, abi::PBytes},
    {"PNR", abi::Predicates, abi::PBytes},
};

Registers::Registers(const TargetRegisterInfo &TRI)
    : Infos(TRI.getNumRegs()), Classes(TRI.getNumRegClasses()) {
  addSingles(TRI);
  addTuples(TRI);
  for (unsigned Reg = 1; Reg < Infos.size(); ++Reg)
    if (Infos[Reg].Span.Count)
      Names[key(Infos[Reg].Span, Infos[Reg].IsCounter)] = Reg;

  // A member without a span, such as a tuple that wraps round or has a stride, is never chosen.
  for (const TargetRegisterClass *RC : TRI.regclasses())
    for (MCPhysReg Reg : *RC)
      if (abi::Span Span = Infos[Reg].Span; Span.Count) {
        ClassInfo &Info = Classes[RC->getID()];
        Info = {{Span, Info.Class.Starts | uint64_t(1) << Span.First}, Reg};
      }
}

void Registers::addSingles(const TargetRegisterInfo &TRI) {
  for (const TargetRegisterClass *RC : TRI.regclasses())
    for (const auto &[Name, Bank, Bytes] : SingleClasses) {
      if (Name != TRI.getRegClassName(RC))
        continue;
      bool IsCounter = Name == "PNR";
      Singles[key({Bank, 0, 1, Bytes}, IsCounter)] = RC;
      for (MCPhysReg Reg : *RC) {
        uint8_t Number = TRI.getEncodingValue(Reg);
        if (Bank == abi::Integers && Number == 31)
          (Bytes == 4 ? WZR : XZR) = Reg;
        else
          Infos[Reg] = {{Bank, Number, 1, Bytes}, true, IsCounter};
      }
    }
}

void Registers::addTuples(const TargetRegisterInfo &TRI) {
  for (unsigned Reg = 1; Reg < Infos.size(); ++Reg) {
    RegisterInfo &Info = Infos[Reg];
    if (Info.IsInBank)
      continue;
    StringRef Name = TRI.getName(Reg);
    Info.IsMatrix = Name.starts_with("ZA") || Name.starts_with("ZT");
    uint32_t Numbers = 0;
    abi::Span Span = {};
    for (MCPhysReg Sub : TRI.subregs(Reg))
      if (abi::Span Lane = Infos[Sub].Span; Lane.Count == 1) {
        Numbers |= 1u << Lane.First;
        Span = {Lane.Bank, 0, 0, std::max(Span.Bytes, Lane.Bytes)};
      }
    Info.IsInBank = Numbers != 0;
    if (popcount(Numbers) > 1 && isShiftedMask_32(Numbers) && !TRI.regsOverlap(Reg, WZR)) {
      Span.First = countr_zero(Numbers);
      Span.Count = popcount(Numbers);
      Info.Span = Span;
    }
  }
}

abi::Preserved Registers::preservedBy(const uint32_t *Mask) const {
  auto Kept = [&](abi::Bank Bank, uint16_t Bytes) {
    uint32_t Numbers = 0;
    for (MCPhysReg Reg : classOf(Bank, Bytes))
      if (Infos[Reg].IsInBank && !MachineOperand::clobbersPhysReg(Mask, Reg))
        Numbers |= 1u << Infos[Reg].Span.First;
    return Numbers;
  };
  return {
      {Kept(abi::Integers, 8), Kept(abi::Vectors, abi::ZBytes), Kept(abi::Predicates, abi::PBytes)},
      Kept(abi::Vectors, 16),
      Kept(abi::Vectors, 8)};
}

unsigned opcodeNamed(const TargetInstrInfo &TII, StringRef Name) {
  auto Opcodes = seq(TII.getNumOpcodes());
  return *find_if(Opcodes, [&](unsigned Opcode) { return TII.getName(Opcode) == Name; });
}

} // namespace regsplit
