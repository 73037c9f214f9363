// Describes a MachineFunction to the Rust half.

#ifndef REGSPLIT_DESCRIPTION_H
#define REGSPLIT_DESCRIPTION_H

#include "Registers.h"
#include "llvm/ADT/DenseMap.h"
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

/// It keeps its memory, and what it has learnt about the target, from one function to the next.
class Description {
public:
  explicit Description(const Registers &Regs) : Regs(Regs) {}

  /// Starts afresh on \p Function, whose blocks must be cut at their side exits.
  void describe(llvm::MachineFunction &Function);

  /// A view of this description.
  abi::Function view() const;

  /// The instructions, at the positions by which Rust knows them.
  llvm::SmallVector<llvm::MachineInstr *, 0> Instrs;
  /// LLVM's index of each virtual register that occurs. Rust knows them by their positions here.
  llvm::SmallVector<uint32_t, 0> Virtuals;
  /// The register masks of the calls, each at least once.
  llvm::SmallVector<const uint32_t *> CallMasks;
  /// Something that has no description, which makes the rest useless.
  std::optional<Refusal> Obstacle;

private:
  /// What an operand names. The part is empty if that takes no part in allocation.
  struct Named {
    uint32_t Virtual;
    abi::Span Part;
  };

  void addBlock(llvm::MachineBasicBlock &MBB);
  void addInst(llvm::MachineInstr &MI, bool IsAfterExit);
  void addRegister(llvm::MachineOperand &MO, unsigned Position, abi::Inst &Inst);
  Named describeVirtual(llvm::MachineOperand &MO);
  Named describePhysical(const llvm::MachineOperand &MO);
  Named addVirtual(llvm::Register Reg);
  abi::Span partOf(const llvm::TargetRegisterClass &RC, unsigned SubReg);
  void addCallMask(const llvm::MachineOperand &MO, abi::Inst &Inst);
  uint32_t addMask(const uint32_t *Mask);
  uint32_t addPiece(const llvm::MachineInstr &MI);
  abi::Opcode opcodeOf(const llvm::MachineInstr &MI);
  abi::Memory describeMemory(const llvm::MachineInstr &MI) const;
  void describeReserved();
  [[gnu::cold]] void refusePhysical(const llvm::MachineOperand &MO);
  [[gnu::cold]] void refuseClass(llvm::MachineOperand &MO);
  [[gnu::cold]] void refuse(const llvm::MachineInstr &MI, const llvm::Twine &Cause);

  const Registers &Regs;
  llvm::DenseMap<unsigned, abi::Opcode> Opcodes;

  // The latest answer to some slow questions, each after what was asked. The next is mostly the
  // same.
  llvm::SmallVector<uint32_t, 0> LatestMask;
  abi::Preserved LatestPreserved;
  llvm::BitVector LatestReservedRegs;
  abi::RegSet Reserved;
  std::pair<const llvm::TargetRegisterClass *, unsigned> LatestSubReg;
  abi::Span LatestPart;

  llvm::MachineFunction *MF = nullptr;
  const llvm::MachineRegisterInfo *MRI = nullptr;
  const llvm::TargetRegisterInfo *TRI = nullptr;
  const llvm::TargetInstrInfo *TII = nullptr;
  bool MayAddBlocks = false;
  /// The position in Masks of the last of CallMasks.
  uint32_t LatestCallMask = 0;
  /// The position of each block, by its number.
  llvm::SmallVector<uint32_t, 0> BlockPositions;
  /// All of each virtual register that was met so far, by LLVM's index.
  llvm::SmallVector<Named, 0> Wholes;

  llvm::SmallVector<abi::Block, 0> Blocks;
  llvm::SmallVector<abi::Successor, 0> Successors;
  llvm::SmallVector<abi::Span, 0> LiveIns;
  llvm::SmallVector<abi::Inst, 0> Insts;
  llvm::SmallVector<abi::Operand, 0> Operands;
  llvm::SmallVector<abi::Class, 0> Classes;
  llvm::SmallVector<abi::Preserved, 0> Masks;
  llvm::SmallVector<abi::DebugVariable, 0> Pieces;
  llvm::DenseMap<std::pair<const void *, const void *>, uint32_t> Variables;
};

} // namespace regsplit

#endif
