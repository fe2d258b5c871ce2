#include "launch/array_types.h"

#include "support/error.h"
#include "support/numpy.h"
#include "types/dtype.h"

#include <llvm/ADT/DenseMap.h>

namespace cujit::launch {
namespace {

struct KnownDtype {
  py::object dtype;
  /// A record's fields can be renamed in place.
  py::object names;
  TypeRef type = nullptr;
};

constexpr size_t knownDtypeCount = 61;

} // namespace

TypeRef elementType(py::handle dtype) {
  static auto& known = *new std::array<KnownDtype, knownDtypeCount>;
  KnownDtype& entry = known[reinterpret_cast<uintptr_t>(dtype.ptr()) % knownDtypeCount];
  if (entry.dtype.is(dtype) && !entry.names)
    return entry.type;
  const bool isDtype = PyArray_DescrCheck(dtype.ptr());
  PyObject* names =
      isDtype ? PyDataType_NAMES(reinterpret_cast<PyArray_Descr*>(dtype.ptr())) : nullptr;
  if (entry.dtype.is(dtype) && entry.names.ptr() == names)
    return entry.type;
  const TypeRef type = typeFromDtype(dtype);
  if (!type)
    throw Error("TypeError",
                concat("kernels cannot use the dtype ", py::str(dtype).cast<std::string>(),
                       ". Convert the array to native numbers with astype."));
  entry = {py::reinterpret_borrow<py::object>(dtype), py::reinterpret_borrow<py::object>(names),
           type};
  return type;
}

TypeRef arrayType(TypeRef element, unsigned ndim, Layout layout, bool readonly, bool aligned) {
  static auto& known = *new llvm::DenseMap<std::pair<TypeRef, unsigned>, TypeRef>;
  const unsigned traits = (ndim << 10) | (static_cast<unsigned>(layout) << 2) |
                          (readonly ? 2U : 0U) | (aligned ? 1U : 0U);
  TypeRef& type = known[{element, traits}];
  if (!type)
    type = types::array(element, ndim, layout, readonly, aligned);
  return type;
}

bool isAligned(TypeRef element, runtime::Address data, runtime::Extents shape,
               runtime::Extents strides) {
  uint64_t bits = data;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1)
      bits |= strides[axis];
  return (bits & (element->alignment - 1)) == 0;
}

} // namespace cujit::launch
