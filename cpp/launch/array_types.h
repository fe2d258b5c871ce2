// The types of arrays, remembered so that a launch does not build their names again.
#pragma once

#include "runtime/strided.h"
#include "support/python.h"
#include "types/type.h"

namespace cujit::launch {

/// Throws TypeError for a dtype that kernels cannot use.
TypeRef elementType(py::handle dtype);

TypeRef arrayType(TypeRef element, unsigned ndim, Layout layout, bool readonly, bool aligned);

bool isAligned(TypeRef element, runtime::Address data, runtime::Extents shape,
               runtime::Extents strides);

} // namespace cujit::launch
