// The names that a piece of inline PTX declares, and the values that its registers hold.
#pragma once

#include "ir/builder.h"
#include "ptx/snippet.h"

#include <llvm/ADT/StringMap.h>

namespace cujit::passes {

/// A type modifier, such as ".s32".
struct PtxType {
  /// Takes the name without its dot.
  static std::optional<PtxType> named(llvm::StringRef name);
  static PtxType unsignedOf(unsigned bits) { return {integerScalar(bits)}; }

  unsigned bits() const { return bitWidth(scalar); }
  /// The integer of the same size.
  Scalar raw() const { return integerScalar(bits()); }

  Scalar scalar;
  bool isSigned = false;
  /// F16 or BF16 for a pair of those, which is held as an I32.
  Scalar packed = Scalar::Void;
  /// Such as ".b32", whose values have no order.
  bool isUntyped = false;
};

constexpr PtxType predicateType{Scalar::Bool};
constexpr PtxType wordType{Scalar::I32};

class PtxRegisters {
public:
  PtxRegisters(ir::Builder& builder, const ptx::Snippet& snippet, llvm::ArrayRef<ir::Inst*> inputs);

  /// Names are then looked up as that statement sees them.
  void moveTo(size_t statement) { current = scopeOfStatement[statement]; }
  /// A position in `values`, unless the token is something other than a register.
  std::optional<size_t> find(const ptx::Token& token) const;
  /// The label's position among the statements.
  std::optional<size_t> findLabel(llvm::StringRef name) const;
  /// The value of an "n" operand.
  std::optional<int64_t> immediate(const ptx::Token& token) const;

  /// Integers, or Bool for a predicate. The template's operands come first.
  ir::Insts values;

private:
  struct Scope {
    Scope* parent;
    llvm::StringMap<size_t> registers;
    llvm::StringMap<size_t> labels;
  };

  void declare(ir::Builder& builder, const ptx::Statement& directive);
  void addName(llvm::StringMap<size_t>& names, const std::string& name, size_t position);
  std::optional<size_t> lookUp(llvm::StringMap<size_t> Scope::* names, llvm::StringRef name) const;

  const ptx::Snippet& snippet;
  std::vector<int64_t> constants;
  std::deque<Scope> scopes{Scope()};
  std::vector<Scope*> scopeOfStatement;
  Scope* current = &scopes.front();
};

} // namespace cujit::passes
