// LLVM's registers, classes and masks in regsplit's terms, derived from the target's own tables.

#ifndef REGSPLIT_REGISTERS_H
#define REGSPLIT_REGISTERS_H

#include "Abi.h"
#include "llvm/ADT/bit.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include <vector>

namespace regsplit {

/// What regsplit makes of a physical register.
struct RegisterInfo {
  /// Its registers. The count is 0 unless it is one register of a bank, or a run of them.
  abi::Span Span = {};
  /// Whether it overlaps a register of a bank, span or no span.
  bool IsInBank = false;
  /// Whether it is a predicate under its other name, as a counter.
  bool IsCounter = false;
  /// Whether it is part of SME's matrix or table.
  bool IsMatrix = false;
  /// Whether the rest is filled in.
  bool IsKnown = false;
};

/// What regsplit makes of a register class.
struct ClassInfo {
  abi::Class Class = {};
  /// A member that has a span; none if the class is not modelled.
  llvm::MCRegister Sample;
  bool IsKnown = false;
};

/// A module meets few of the tuples and classes, so each is examined when it is first asked for.
class Registers {
public:
  explicit Registers(const llvm::TargetRegisterInfo &TRI);

  const RegisterInfo &operator[](llvm::MCRegister Reg) const {
    if (!Infos[Reg.id()].IsKnown)
      examine(Reg);
    return Infos[Reg.id()];
  }

  const ClassInfo &operator[](const llvm::TargetRegisterClass &RC) const {
    if (!Classes[RC.getID()].IsKnown)
      examine(RC);
    return Classes[RC.getID()];
  }

  /// The register with this span. A predicate has another name as a counter.
  llvm::MCRegister named(abi::Span Span) const {
    if (Span.Count > 1)
      return tupleNamed(Span);
    return Singles[widthIndex(Span.Bytes)][Span.Index];
  }

  llvm::MCRegister counter(unsigned Number) const { return Counters[Number]; }

  /// The class of the single registers with this bank and width.
  const llvm::TargetRegisterClass &classOf(uint8_t Bank, uint16_t Bytes) const {
    return *SingleClasses[Bank][widthIndex(Bytes)];
  }

  /// The numbers of the single registers with this bank and width that pass \p Test.
  template <typename Predicate>
  uint64_t select(abi::Bank Bank, uint16_t Bytes, Predicate Test) const {
    const llvm::MCPhysReg *Row = &Singles[widthIndex(Bytes)][Bank * abi::PerBank];
    uint64_t Numbers = 0;
    for (unsigned Number = 0; Row[Number]; ++Number)
      Numbers |= uint64_t(Test(Row[Number])) << Number;
    return Numbers;
  }

  abi::Preserved preservedBy(const uint32_t *Mask) const;

  llvm::MCRegister WZR, XZR;

private:
  static constexpr unsigned WidthCount = llvm::ConstantLog2<abi::ZBytes>() + 1;

  static unsigned widthIndex(uint16_t Bytes) { return llvm::countr_zero(Bytes); }

  void addSingles(const llvm::TargetRegisterClass &RC, abi::Bank Bank, uint16_t Bytes,
                  bool AreCounters);
  void examine(llvm::MCRegister Reg) const;
  void examine(const llvm::TargetRegisterClass &RC) const;
  llvm::MCRegister tupleNamed(abi::Span Span) const;

  const llvm::TargetRegisterInfo &TRI;
  mutable std::vector<RegisterInfo> Infos;
  mutable std::vector<ClassInfo> Classes;
  llvm::MCPhysReg Singles[WidthCount][abi::BankCount * abi::PerBank] = {};
  llvm::MCPhysReg Counters[abi::PerBank] = {};
  const llvm::TargetRegisterClass *SingleClasses[abi::BankCount][WidthCount] = {};
};

/// The target's opcode with this name, which is no pseudo-instruction. LLVM installs no header that
/// has them.
unsigned opcodeNamed(const llvm::TargetInstrInfo &TII, llvm::StringRef Name);

} // namespace regsplit

#endif
