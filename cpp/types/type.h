// The types of Python values inside kernels. They are interned and never freed, so compare them by
// address.
#pragma once

#include "types/scalar.h"

#include <llvm/ADT/ArrayRef.h>

#include <iosfwd>
#include <string>
#include <vector>

// NOLINTNEXTLINE(bugprone-reserved-identifier): CPython's name; spares most files Python.h.
struct _object;

namespace cujit {

using PythonObject = _object;

/// Each comment lists the kind's parts, then the fields of Type that describe it.
enum class Kind : uint8_t {
  None,      ///< no parts
  Bool,      ///< (Bool); one byte in memory
  Int,       ///< (I8..I64); bits, isSigned
  MixedInt,  ///< (I64 bits, Bool isUnsigned): uint64 on one path and signed on another
  Float,     ///< (F16, F32 or F64); bits
  BFloat,    ///< (BF16)
  Complex,   ///< (real, imaginary); element, bits
  Datetime,  ///< (I64); tag is the unit, as in "ms"
  Timedelta, ///< (I64); tag is the unit
  Chars,     ///< (Ptr): NumPy's S and U items; count, bits per character
  String,    ///< (Ptr to NUL-terminated UTF-8): one of several string constants
  Tuple,     ///< the members' parts; members, and for a namedtuple object and names
  Dataclass, ///< the members' parts; object, members, names
  Enum,      ///< the element's parts; object, element; isSigned marks an IntEnum
  Optional,  ///< (Bool isPresent, the element's parts); element
  Vector,    ///< `count` elements; element, count
  Array,     ///< (Ptr, I64 extents, I64 byte strides); element, ndim, layout, readonly, aligned
  Nested,    ///< an array stored inside a record, read as an Array; element, shape
  Record,    ///< (Ptr); members, names, offsets, size, aligned
  Pointer,   ///< (Ptr); element
  Literal,   ///< no parts: an argument whose value is compiled in; element, value
  Object,    ///< no parts: a module, function, class, dtype or string; object
  Internal,  ///< the members' parts: a range, slice, closure, ...; tag, members, object
};

enum class Layout : char { C = 'C', F = 'F', Any = 'A' };

struct Type;
using TypeRef = const Type*;
using TypeList = llvm::ArrayRef<TypeRef>;

struct Type {
  Kind kind = Kind::None;
  /// As Numba spells it, for example "array(float32, 2d, C)".
  std::string name;
  std::vector<Scalar> parts;
  /// Bytes as an array element; 0 for types that arrays cannot hold.
  uint64_t size = 0;
  unsigned alignment = 1;

  unsigned bits = 0;
  bool isSigned = false;
  TypeRef element = nullptr;
  unsigned count = 0;
  unsigned ndim = 0;
  Layout layout = Layout::Any;
  bool readonly = false;
  bool aligned = true;
  std::vector<TypeRef> members;
  std::vector<std::string> names;
  std::vector<uint64_t> offsets;
  std::vector<int64_t> shape;
  /// A Literal's value: the bits of each of its element's parts.
  std::vector<uint64_t> value;
  std::string tag;
  /// Classes are kept alive for good. For Object and Internal the reference is borrowed: whoever
  /// keeps the type keeps the object.
  PythonObject* object = nullptr;

  bool is(Kind other) const { return kind == other; }
  bool isInternal(std::string_view other) const { return is(Kind::Internal) && tag == other; }
  bool isIntegral() const { return is(Kind::Bool) || is(Kind::Int); }
  bool isFloating() const { return is(Kind::Float) || is(Kind::BFloat); }
  bool isReal() const { return isIntegral() || isFloating(); }
  bool isNumber() const { return isReal() || is(Kind::Complex); }
  bool isUnsigned() const { return is(Kind::Int) && !isSigned; }
  /// The only part of a one-part type.
  Scalar scalar() const { return parts.front(); }
};

std::ostream& operator<<(std::ostream& out, TypeRef type);
/// "int32, float64"
std::string describe(TypeList list);

namespace types {

extern const TypeRef none, boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
    mixedInt, float16, bfloat16, float32, float64, complex64, complex128, string;

TypeRef integer(unsigned bits, bool isSigned);
TypeRef datetime(const std::string& unit);
TypeRef timedelta(const std::string& unit);
TypeRef chars(unsigned count, unsigned bitsPerCharacter);
TypeRef tuple(TypeList members);
TypeRef optional(TypeRef element);
TypeRef vector(TypeRef element, unsigned count);
TypeRef array(TypeRef element, unsigned ndim, Layout layout, bool readonly = false,
              bool aligned = true);
TypeRef nested(TypeRef element, llvm::ArrayRef<int64_t> shape);
TypeRef record(TypeList members, llvm::ArrayRef<std::string> names,
               llvm::ArrayRef<uint64_t> offsets, uint64_t size, bool aligned);
TypeRef pointer(TypeRef element);
TypeRef literal(TypeRef element, llvm::ArrayRef<uint64_t> value);
TypeRef internal(const std::string& tag, TypeList members, PythonObject* object = nullptr);

// These need the GIL.
TypeRef namedTuple(PythonObject* cls, TypeList members, llvm::ArrayRef<std::string> names);
TypeRef dataclass(PythonObject* cls, TypeList members, llvm::ArrayRef<std::string> names);
TypeRef enumeration(PythonObject* cls, TypeRef element, bool isIntEnum);
TypeRef object(PythonObject* object);

/// The same tuple, dataclass or internal type over other members.
TypeRef withMembers(TypeRef aggregate, TypeList members);

} // namespace types
} // namespace cujit
