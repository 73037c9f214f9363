// What the C++ and the Rust halves hand each other. src/abi.rs declares the same, and documents it.

#ifndef REGSPLIT_ABI_H
#define REGSPLIT_ABI_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include <cstdint>

namespace regsplit::abi {

constexpr uint32_t None = UINT32_MAX;
constexpr uint16_t ZBytes = 256, PBytes = 32;

template <typename T> struct Slice {
  const T *Data;
  size_t Size;

  llvm::ArrayRef<T> operator*() const { return {Data, Size}; }
};

template <typename List> auto slice(const List &Items) {
  return Slice<typename List::value_type>{Items.data(), Items.size()};
}

using Text = Slice<char>;

enum Bank : uint8_t { Integers, Vectors, Predicates };

struct Span {
  uint8_t Bank, First, Count;
  uint16_t Bytes;
};

struct Class {
  Span Shape;
  uint64_t Starts;
};

struct Preserved {
  uint32_t Whole[3], Quads, Doubles;
};

enum class OperandKind : uint8_t { Other, Immediate, Zero, Reserved, Physical, Virtual };

struct Operand {
  OperandKind Kind;
  bool IsDef, IsImplicit, IsDead, IsUndef, IsEarlyClobber;
  Span Registers;
  int64_t Number;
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
  uint32_t Opcode, OperandEnd, Mask, Variable, FirstBit, EndBit;
  Memory Access;
  bool IsDebug, IsTerminator, HasTies, IsRematerializable, IsCheap;
};

struct Successor {
  uint32_t Block, Probability;
};

struct Block {
  uint32_t Number, InstEnd, SuccessorEnd, LiveInEnd, PadMask;
  bool CanSplitEdges;
};

struct Source {
  Text Callee;
  uint32_t Line, Column;
};

struct Function {
  Text Name, File;
  Slice<Text> OpcodeNames;
  Slice<Block> Blocks;
  Slice<Successor> Successors;
  Slice<Span> LiveIns;
  Slice<Inst> Insts;
  Slice<Operand> Operands;
  Slice<Class> Classes;
  Slice<Preserved> Masks;
  Slice<Source> Sources;
  uint32_t Reserved[3], CalleeSaved[3];
  bool ReturnsTwice;
};

enum class LineKind : uint8_t {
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
  uint32_t Subject, LocatedAt, AssignmentEnd;
};

struct Assignment {
  uint32_t Position, Slot;
  Span Registers;
  bool IsLast, IsRenamable;
};

struct CodeBlock {
  uint32_t LineEnd, LiveInEnd, Edge[2];
};

struct Outcome {
  Text Refusal;
  uint32_t RefusedInst;
  Slice<CodeBlock> Blocks;
  Slice<Line> Lines;
  Slice<Assignment> Assignments;
  Slice<Span> LiveIns;
  Slice<uint16_t> Slots;
};

static_assert(sizeof(Operand) == 24 && sizeof(Inst) == 32 && sizeof(Function) == 208 &&
              sizeof(Line) == 16 && sizeof(Assignment) == 16 && sizeof(Outcome) == 104);

struct Session;

extern "C" {
Session *regsplit_open();
bool regsplit_wants_sources(const Session *);
void regsplit_check_target(Text Triple, Text *Refusal);
void regsplit_allocate(Session *, const Function *, Outcome *);
void regsplit_close(Session *);
}

} // namespace regsplit::abi

#endif
