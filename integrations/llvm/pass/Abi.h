// What the C++ and the Rust halves hand each other. src/abi.rs declares the same. The records in
// the lists are those of `machine.rs` and `rewrite/code.rs` in crates/llvm, which document them.

#ifndef REGSPLIT_ABI_H
#define REGSPLIT_ABI_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include <array>
#include <cstdint>

namespace regsplit::abi {

constexpr uint32_t None = UINT32_MAX;
constexpr uint16_t ZBytes = 256, PBytes = 32;

struct Range {
  uint32_t Start, End;
};

template <typename T> struct Slice {
  const T *Data;
  size_t Size;

  llvm::ArrayRef<T> operator*() const { return {Data, Size}; }
  llvm::ArrayRef<T> operator[](Range Part) const { return {Data + Part.Start, Data + Part.End}; }
};

template <typename List> auto slice(const List &Items) {
  return Slice<typename List::value_type>{Items.data(), Items.size()};
}

using Text = Slice<char>;

enum Bank : uint8_t { Integers, Vectors, Predicates };

constexpr unsigned BankCount = 3, PerBank = 64;

/// A mask for each bank.
using RegSet = std::array<uint64_t, BankCount>;

/// Also a part of a virtual register, whose first lane is then the index.
struct Span {
  uint8_t Index, Count;
  uint16_t Bytes;

  static Span single(unsigned Bank, unsigned Number, uint16_t Bytes) {
    return {uint8_t(Bank * PerBank + Number), 1, Bytes};
  }

  uint8_t bank() const { return Index / PerBank; }
  uint8_t number() const { return Index % PerBank; }
};

struct Class {
  uint8_t Bank, Lanes;
  uint16_t Bytes;
  uint64_t Starts;
};

struct Preserved {
  RegSet Whole;
  uint64_t Quads, Doubles;
};

struct Operand {
  uint32_t Virtual;
  Span Part;
  uint16_t Position;
  bool IsDef, IsImplicit, IsDead, IsUndef, IsEarlyClobber;
};

/// Only the Rust half looks inside.
struct Opcode {
  uint8_t Facts[6];
};

enum class Memory : uint8_t {
  Other,
  ConstantLoad,
  InvariantLoad,
  ArgumentLoad,
  ArgumentStore,
  Ordered
};

struct Inst {
  int64_t Immediate;
  Range Operands;
  uint32_t OperandCount, Mask, Piece;
  abi::Opcode Opcode;
  Memory Access;
  bool IsDebug, IsTerminator, HasTies, IsRematerializable, IsCheap, HasImmediate;
  bool ReadsReserved, WritesReserved, StartsFromZero, WritesZero;
};

struct DebugVariable {
  uint32_t Id;
  Range Bits;
};

struct Successor {
  uint32_t Block, Weight;
};

struct Block {
  Range Insts, Successors, LiveIns;
  uint32_t PadMask;
  bool CanSplitEdges;
};

struct Function {
  Slice<Block> Blocks;
  Slice<Successor> Successors;
  Slice<Span> LiveIns;
  Slice<Inst> Insts;
  Slice<Operand> Operands;
  Slice<Class> Classes;
  Slice<Preserved> Masks;
  Slice<DebugVariable> Pieces;
  RegSet Reserved, CalleeSaved;
  bool ReturnsTwice;
};

struct Source {
  Text Opcode, Callee;
  uint32_t Line, Column;
};

struct Names {
  Text Function, File;
  Slice<uint32_t> Blocks, Virtuals;
  Slice<Source> Insts;
};

enum class LineKind : uint32_t {
  Input,
  Remat,
  Kill,
  Debug,
  DebugAgain,
  Move,
  Zero,
  ZeroExtend,
  ImplicitDef,
  Spill,
  Reload
};

struct Line {
  LineKind Kind;
  /// The instruction or the slot, for a kind that has one.
  uint32_t Subject;
  Range Operands;
  uint32_t LocatedAt, Private[2];
};

struct Assignment {
  static constexpr uint16_t Added = UINT16_MAX;

  uint16_t Position;
  Span Registers;
  bool Writes, Reads, IsRenamable;
  uint16_t LiveBytes;
};

struct DebugOperand {
  uint16_t Position;
  enum : uint32_t { Nowhere, InRegisters, InSlot } Location;
  union {
    Span Registers;
    uint32_t Slot;
  };
};

struct CodeBlock {
  Range Lines, LiveIns;
  uint32_t Source, Target;
};

struct Outcome {
  Text Refusal;
  uint32_t RefusedInst;
  bool NeedsOpcode;
  Slice<CodeBlock> Blocks;
  Slice<Line> Lines;
  Slice<Assignment> Operands;
  Slice<DebugOperand> DebugOperands;
  Slice<Span> LiveIns;
  Slice<uint16_t> Slots;
};

static_assert(sizeof(Span) == 4 && sizeof(Class) == 16 && sizeof(Preserved) == 40);
static_assert(sizeof(Operand) == 16 && sizeof(Inst) == 48);
static_assert(sizeof(Block) == 32 && sizeof(Function) == 184);
static_assert(sizeof(Line) == 28 && sizeof(Assignment) == 12);
static_assert(sizeof(DebugOperand) == 12 && sizeof(CodeBlock) == 24);
static_assert(sizeof(Outcome) == 120);

struct Session;

extern "C" {
Session *regsplit_open();
bool regsplit_wants_names(const Session *);
void regsplit_check_target(Text Triple, Text *Refusal);
void regsplit_read_opcode(Text Name, Opcode *);
void regsplit_allocate(Session *, const Function *, const Names *, Outcome *);
void regsplit_close(Session *);
}

} // namespace regsplit::abi

#endif
