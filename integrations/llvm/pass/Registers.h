// LLVM's registers, classes and masks in regsplit's terms, derived from the target's own tables.

#ifndef REGSPLIT_REGISTERS_H
#define REGSPLIT_REGISTERS_H

#include "Abi.h"
#include "llvm/ADT/DenseMap.h"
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
};

/// What regsplit makes of a register class.
struct ClassInfo {
  abi::Class Class = {};
  /// A member that has a span; none if the class is not modelled.
  llvm::MCRegister Sample;
};

class Registers {
public:
  explicit Registers(const llvm::TargetRegisterInfo &TRI);

  const RegisterInfo &operator[](llvm::MCRegister Reg) const { return Infos[Reg.id()]; }
  const ClassInfo &operator[](const llvm::TargetRegisterClass &RC) const {
    return Classes[RC.getID()];
  }

  /// The register with this span.
  llvm::MCRegister named(abi::Span Span, bool AsCounter = false) const {
    return Names.lookup(key(Span, AsCounter));
  }

  /// The class of the single registers with this bank and width.
  const llvm::TargetRegisterClass &classOf(uint8_t Bank, uint16_t Bytes) const {
    return *Singles.lookup(key({Bank, 0, 1, Bytes}, false));
  }

  abi::Preserved preservedBy(const uint32_t *Mask) const;

  llvm::MCRegister WZR, XZR;

private:
  static uint64_t key(abi::Span Span, bool AsCounter) {
    return uint64_t(AsCounter) << 40 | uint64_t(Span.Bytes) << 24 | Span.Count << 16 |
           Span.First << 8 | Span.Bank;
  }

  void addSingles(const llvm::TargetRegisterInfo &TRI);
  void addTuples(const llvm::TargetRegisterInfo &TRI);

  std::vector<RegisterInfo> Infos;
  std::vector<ClassInfo> Classes;
  llvm::DenseMap<uint64_t, llvm::MCRegister> Names;
  llvm::DenseMap<uint64_t, const llvm::TargetRegisterClass *> Singles;
};

/// The target's opcode with this name, found by a slow search. LLVM installs no header that has
/// them.
unsigned opcodeNamed(const llvm::TargetInstrInfo &TII, llvm::StringRef Name);

} // namespace regsplit

#endif
