#include "Registers.h"
#include "llvm/CodeGen/MachineOperand.h"

using namespace llvm;

namespace regsplit {

/// The classes that hold each single register once. All else is derived from their members.
static constexpr struct {
  StringLiteral Name;
  abi::Bank Bank;
  uint16_t Bytes;
} SingleClassNames[] = {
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
    : TRI(TRI), Infos(TRI.getNumRegs()), Classes(TRI.getNumRegClasses()) {
  Infos[MCRegister::NoRegister].IsKnown = true;
  unsigned Missing = std::size(SingleClassNames);
  for (auto RC = TRI.regclass_begin(); Missing && RC != TRI.regclass_end(); ++RC) {
    StringRef Found = TRI.getRegClassName(*RC);
    for (const auto &[Name, Bank, Bytes] : SingleClassNames)
      if (Name == Found) {
        addSingles(**RC, Bank, Bytes, Name == "PNR");
        --Missing;
      }
  }
}

void Registers::addSingles(const TargetRegisterClass &RC, abi::Bank Bank, uint16_t Bytes,
                           bool AreCounters) {
  if (!AreCounters)
    SingleClasses[Bank][widthIndex(Bytes)] = &RC;
  for (MCPhysReg Reg : RC) {
    unsigned Number = TRI.getEncodingValue(Reg);
    if (Bank == abi::Integers && Number == 31) {
      (Bytes == 4 ? WZR : XZR) = Reg;
      continue;
    }
    auto Span = abi::Span::single(Bank, Number, Bytes);
    Infos[Reg] = {Span, /*IsInBank=*/true, AreCounters, /*IsMatrix=*/false, /*IsKnown=*/true};
    (AreCounters ? Counters[Number] : Singles[widthIndex(Bytes)][Span.Index]) = Reg;
  }
}

/// Any register but a single one is a tuple of those, or is in no bank.
void Registers::examine(MCRegister Reg) const {
  RegisterInfo &Info = Infos[Reg.id()];
  StringRef Name = TRI.getName(Reg);
  Info.IsMatrix = Name.starts_with("ZA") || Name.starts_with("ZT");
  Info.IsKnown = true;
  uint32_t Numbers = 0;
  unsigned Bank = 0;
  uint16_t Bytes = 0;
  for (MCPhysReg Sub : TRI.subregs(Reg))
    if (abi::Span Lane = Infos[Sub].Span; Lane.Count == 1) {
      Numbers |= 1u << Lane.number();
      Bank = Lane.bank();
      Bytes = std::max(Bytes, Lane.Bytes);
    }
  Info.IsInBank = Numbers != 0;
  if (popcount(Numbers) > 1 && isShiftedMask_32(Numbers) && !TRI.regsOverlap(Reg, WZR)) {
    Info.Span = abi::Span::single(Bank, countr_zero(Numbers), Bytes);
    Info.Span.Count = popcount(Numbers);
  }
}

/// A member without a span, such as a tuple that wraps round or has a stride, is never chosen.
void Registers::examine(const TargetRegisterClass &RC) const {
  ClassInfo &Info = Classes[RC.getID()];
  Info.IsKnown = true;
  for (MCPhysReg Reg : RC)
    if (abi::Span Span = (*this)[Reg].Span; Span.Count) {
      uint64_t Starts = Info.Class.Starts | uint64_t(1) << Span.number();
      Info.Class = {Span.bank(), Span.Count, Span.Bytes, Starts};
      Info.Sample = Reg;
    }
}

MCRegister Registers::tupleNamed(abi::Span Span) const {
  for (MCPhysReg Reg : TRI.superregs(named({Span.Index, 1, Span.Bytes})))
    if (abi::Span Other = (*this)[Reg].Span;
        Other.Index == Span.Index && Other.Count == Span.Count && Other.Bytes == Span.Bytes)
      return Reg;
  report_fatal_error("regsplit: LLVM has no name for a tuple of registers");
}

abi::Preserved Registers::preservedBy(const uint32_t *Mask) const {
  auto Kept = [&](abi::Bank Bank, uint16_t Bytes) {
    return select(Bank, Bytes,
                  [&](MCPhysReg Reg) { return !MachineOperand::clobbersPhysReg(Mask, Reg); });
  };
  return {
      {Kept(abi::Integers, 8), Kept(abi::Vectors, abi::ZBytes), Kept(abi::Predicates, abi::PBytes)},
      Kept(abi::Vectors, 16),
      Kept(abi::Vectors, 8)};
}

/// TableGen numbers the pseudo-instructions first, and then the others by name.
unsigned opcodeNamed(const TargetInstrInfo &TII, StringRef Name) {
  auto Opcodes = seq(TII.getNumOpcodes());
  auto Found = partition_point(Opcodes, [&](unsigned Opcode) {
    return Opcode <= TargetOpcode::GENERIC_OP_END || TII.get(Opcode).isPseudo() ||
           TII.getName(Opcode) < Name;
  });
  if (Found == Opcodes.end() || TII.getName(*Found) != Name)
    report_fatal_error("regsplit: LLVM has no opcode " + Name);
  return *Found;
}

} // namespace regsplit
