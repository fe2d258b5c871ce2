#pragma once

#include "ir/ir.h"

namespace cujit::builtins {

/// A Python value inside a kernel: its type, and one instruction for each of the type's parts.
struct Value {
  /// Null for no value, which is how a builtin declines its arguments.
  TypeRef type = nullptr;
  ir::Insts parts;

  Value() = default;
  Value(TypeRef type, llvm::ArrayRef<ir::Inst*> parts) : type(type), parts(parts) {}
  Value(TypeRef type, ir::Inst* part) : type(type), parts{part} {}

  explicit operator bool() const { return type != nullptr; }
  bool is(Kind kind) const { return type->is(kind); }
  bool isNone() const { return is(Kind::None); }
  /// The first part, which for most types is the only one.
  ir::Inst* part() const { return parts.front(); }
  /// Whether it is known while compiling.
  bool isConstant() const;

  /// Of a tuple, dataclass or internal value.
  Value member(size_t position) const;
  std::vector<Value> members() const;
};

using Values = std::vector<Value>;
using Arguments = llvm::ArrayRef<Value>;

inline Value noneValue() { return {types::none, llvm::ArrayRef<ir::Inst*>()}; }
inline Value boolValue(ir::Inst* part) { return {types::boolean, part}; }
inline Value indexValue(ir::Inst* part) { return {types::int64, part}; }

std::vector<TypeRef> typesOf(Arguments values);
ir::Insts partsOf(Arguments values);
Value makeTuple(Arguments members);
/// `tag` tells it from other internal values: see Type::isInternal.
Value makeInternal(const std::string& tag, Arguments members, PythonObject* object = nullptr);
/// A tuple of int64.
Value indexTuple(llvm::ArrayRef<ir::Inst*> parts);

} // namespace cujit::builtins
