// Between NumPy's dtypes and cujit's types. Needs the GIL.
#pragma once

#include "support/python.h"
#include "types/type.h"

namespace cujit {

/// Null for a dtype that kernels cannot use (objects, foreign byte order, long double).
TypeRef typeFromDtype(py::handle dtype);

/// None for a type that arrays cannot hold.
py::object dtypeOf(TypeRef type);

} // namespace cujit
