// `_core.Type`, the handle through which Python refers to a TypeRef. Needs the GIL.
#pragma once

#include "support/python.h"
#include "types/type.h"

#include <vector>

namespace cujit::bindings {

/// A type always has the same handle, so handles compare and hash by identity. None for null.
py::object wrapType(TypeRef type);
py::tuple wrapTypes(TypeList list);

/// Takes a handle or an object of `cujit.types`. Throws TypeError for anything else.
TypeRef unwrapType(py::handle handle);
std::vector<TypeRef> unwrapTypes(py::handle iterable);

} // namespace cujit::bindings
