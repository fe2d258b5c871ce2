// Host values as typed parts, for kernel arguments and captured globals alike. Needs the GIL.
#pragma once

#include "support/python.h"
#include "types/type.h"

namespace cujit {

/// Reads None, a Python or NumPy number, a datetime64, a timedelta64 or an enum member, and writes
/// one slot per part (two at most), with the value's bits in the low bytes. Null for anything else.
TypeRef readScalar(py::handle value, uint64_t* slots);

/// The items of a tuple, namedtuple or frozen dataclass; a null object for anything else.
py::object aggregateItems(py::handle value);

/// The type of an instance of `cls` (tuple, a namedtuple or a frozen dataclass) with such members.
TypeRef aggregateType(py::handle cls, TypeList members);

/// The tightest layout that these extents and byte strides have. C wins a tie.
Layout layoutOf(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> strides, int64_t itemsize);

} // namespace cujit
