// Describes a MachineFunction to the Rust half.

#ifndef REGSPLIT_DESCRIPTION_H
#define REGSPLIT_DESCRIPTION_H

#include "Registers.h"
#include "llvm/CodeGen/MachineFunction.h"
#include <optional>
#include <string>

namespace regsplit {

/// Why a function cannot be allocated.
struct Refusal {
  std::string Cause;
  /// The instruction at fault, if one is.
  const llvm::MachineInstr *At = nullptr;
};

class Description {
public:
  Description(const llvm::TargetSubtargetInfo &Target, const Registers &Regs);

  /// Starts afresh on \p Function, whose blocks must be cut at their side exits.
  void describe(llvm::MachineFunction &Function);

  /// Adds the source file, and each instruction's callee and place in that file.
  void addSources();

  /// A view of this description.
  abi::Function view() const;

  /// The instructions, at the positions by which Rust knows them.
  std::vector<llvm::MachineInstr *> Instrs;
  /// Something that has no description, which makes the rest useless.
  std::optional<Refusal> Obstacle;

private:
  void addBlock(llvm::MachineBasicBlock &MBB);
  void addInst(llvm::MachineInstr &MI, bool IsTerminator);
  void addVariable(const llvm::MachineInstr &MI, abi::Inst &Inst);
  abi::Operand describe(llvm::MachineOperand &MO);
  void describeVirtual(llvm::MachineOperand &MO, abi::Operand &Operand);
  abi::Memory describeMemory(const llvm::MachineInstr &MI) const;
  uint32_t maskIndex(const uint32_t *Mask);
  void refuse(const llvm::MachineInstr &MI, const llvm::Twine &Cause);

  const Registers &Regs;
  std::vector<abi::Text> OpcodeNames;

  llvm::MachineFunction *MF = nullptr;
  const llvm::MachineRegisterInfo *MRI = nullptr;
  const llvm::TargetRegisterInfo *TRI = nullptr;
  const llvm::TargetInstrInfo *TII = nullptr;
  /// The position of each block, by its number.
  std::vector<uint32_t> Positions;

  std::vector<abi::Block> Blocks;
  std::vector<abi::Successor> Successors;
  std::vector<abi::Span> LiveIns;
  std::vector<abi::Inst> Insts;
  std::vector<abi::Operand> Operands;
  std::vector<abi::Class> Classes;
  std::vector<abi::Preserved> Masks;
  std::vector<abi::Source> Sources;
  std::string File;
  llvm::SmallDenseMap<const uint32_t *, uint32_t> MaskIndices;
  llvm::DenseMap<std::pair<const void *, const void *>, uint32_t> Variables;
};

} // namespace regsplit

#endif
