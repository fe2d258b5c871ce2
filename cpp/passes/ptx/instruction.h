// One PTX instruction being translated. A translation takes each modifier that it understands,
// calls `expect`, and then reads and writes operands. A modifier that is left over refuses the
// instruction.
#pragma once

#include "passes/ptx/registers.h"

namespace cujit::passes {

using ir::Builder;
using ir::Inst;
using ir::Op;

/// What the pieces of inline PTX in one function have in common.
struct PtxState {
  /// The address of a byte that holds the carry flag.
  Inst* carry(Builder& builder);
  /// What addresses in the shared state space count from.
  Inst* sharedBase(Builder& builder);

  ir::Module& module;
  std::optional<size_t> carryBuffer;
  std::optional<size_t> sharedBuffer;
  bool setsCarry = false;
};

class PtxInstruction {
public:
  PtxInstruction(Builder& builder, const ptx::Statement& statement, PtxRegisters& registers,
                 PtxState& state);

  /// Removes and returns the first modifier that is among these words; empty if none is.
  llvm::StringRef take(llvm::StringRef choices);
  bool has(llvm::StringRef choices) { return !take(choices).empty(); }
  /// As `take`, for a modifier that has to be there.
  llvm::StringRef require(llvm::StringRef choices);
  /// The first type modifier that is left, which has to be among these.
  PtxType takeType(llvm::StringRef choices);
  bool mentionsFloat() const;
  void expect(size_t operandCount) const;

  size_t operandCount() const { return operands.size(); }
  ptx::Tokens operand(size_t position) const { return operands[position]; }
  /// The elements of `{a, b}`, or else the operand alone.
  std::vector<ptx::Tokens> elements(size_t position) const;
  /// Null unless the operand is a register.
  Inst* registerValue(ptx::Tokens tokens) const;
  int64_t integer(ptx::Tokens tokens) const;

  /// Loads, stores and conversions also take a register that is wider than their type.
  enum Fit : uint8_t { Exact, OrWider };
  Inst* read(ptx::Tokens tokens, PtxType type, Fit fit = Exact);
  Inst* read(size_t position, PtxType type) { return read(operands[position], type); }
  void write(ptx::Tokens tokens, Inst* value, Fit fit = Exact, bool isSigned = false);
  void write(Inst* value) { write(operands[0], value); }
  /// To `first|second`, where the second may be left out.
  void writeBoth(Inst* first, Inst* second);

  Inst* readCarry();
  void writeCarry(Inst* flag);

  [[noreturn]] void refuse(const std::string& reason = "") const;
  template <typename... Pieces>
  [[noreturn]] void fail(const Pieces&... pieces) const {
    ptx::fail("in `", ptx::spell(statement.tokens), "`, ", pieces...);
  }

  Builder& builder;
  PtxState& state;
  const llvm::StringRef opcode;

private:
  void checkSize(ptx::Tokens tokens, Scalar held, Scalar wanted, Fit fit) const;

  const ptx::Statement& statement;
  PtxRegisters& registers;
  llvm::SmallVector<llvm::StringRef> modifiers;
  std::vector<ptx::Tokens> operands;
};

struct PtxTranslation {
  /// Separated by spaces.
  llvm::StringRef opcodes;
  void (*translate)(PtxInstruction&);
};

using PtxTranslations = llvm::ArrayRef<PtxTranslation>;

PtxTranslations integerInstructions();
PtxTranslations bitInstructions();
/// These go first for an instruction that mentions a float type.
PtxTranslations floatInstructions();
PtxTranslations comparisonInstructions();
PtxTranslations conversionInstructions();
PtxTranslations memoryInstructions();
PtxTranslations threadInstructions();

/// The I32 value of a register such as %tid.x; null if there is none of that name.
Inst* specialRegister(Builder& builder, llvm::StringRef name);

constexpr llvm::StringRef integerTypes = "u16 u32 u64 s16 s32 s64";
constexpr llvm::StringRef registerTypes = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";

} // namespace cujit::passes
