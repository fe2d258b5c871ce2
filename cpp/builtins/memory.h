// Arrays taken apart, and elements in memory.
#pragma once

#include "builtins/context.h"

namespace cujit::builtins {

struct ArrayView {
  explicit ArrayView(const Value& array);
  /// A contiguous array; `type` has layout C or F.
  ArrayView(Context& context, TypeRef type, ir::Inst* data, llvm::ArrayRef<ir::Inst*> shape);

  /// Works a contiguous array's strides out from its extents, which tells the optimiser more.
  void deriveStrides(Context& context);
  ir::Inst* size(Context& context) const;
  /// The element at I64 positions, which are neither wrapped nor checked.
  ir::Inst* address(Context& context, llvm::ArrayRef<ir::Inst*> positions) const;
  /// Takes the number of dimensions from `shape`, and the rest of the type from `type`.
  Value value(Layout layout) const;
  Value value() const { return value(type->layout); }

  TypeRef type;
  ir::Inst* data;
  ir::Insts shape;
  ir::Insts strides;
};

/// Where an element lives.
struct Place {
  TypeRef type;
  ir::Inst* address;
  bool isAligned = true;
  bool isReadOnly = false;

  unsigned alignment() const { return isAligned ? type->alignment : 1; }
};

/// A record, a nested array or a character sequence is not copied: the result refers to the place.
Value loadFrom(Context& context, const Place& place);
/// Converts the value to the place's type.
void storeTo(Context& context, const Place& place, const Value& value);

constexpr size_t axisOfTuple = SIZE_MAX;

/// An integer index as an I64 position below `extent`: wrapped if negative, and checked.
ir::Inst* checkedPosition(Context& context, const Value& index, ir::Inst* extent, size_t axis);

/// One element of an array or pointer, by an integer or a tuple of them. Fails on anything else.
Place elementPlace(Context& context, const Value& container, const Value& index);

void requireWritable(const Place& place);

} // namespace cujit::builtins
