#include "types/dtype.h"

#include "support/numpy.h"
#include "support/text.h"

namespace cujit {
namespace {

py::module_ numpy() { return py::module_::import("numpy"); }

TypeRef timeFromDtype(py::handle dtype, TypeRef (*make)(const std::string&)) {
  const auto [unit, step] =
      numpy().attr("datetime_data")(dtype).cast<std::pair<std::string, int>>();
  if (step != 1)
    return nullptr;
  return make(unit == "generic" ? "" : unit);
}

TypeRef nestedFromDtype(py::handle dtype) {
  const TypeRef element = typeFromDtype(dtype.attr("base"));
  if (!element)
    return nullptr;
  auto shape = dtype.attr("shape").cast<std::vector<int64_t>>();
  if (!element->is(Kind::Nested))
    return types::nested(element, shape);
  shape.insert(shape.end(), element->shape.begin(), element->shape.end());
  return types::nested(element->element, shape);
}

TypeRef recordFromDtype(py::handle dtype) {
  const auto names = dtype.attr("names").cast<std::vector<std::string>>();
  const py::object fields = dtype.attr("fields");
  std::vector<TypeRef> members;
  std::vector<uint64_t> offsets;
  for (const std::string& name : names) {
    const py::tuple field = fields[py::str(name)];
    members.push_back(typeFromDtype(field[0]));
    if (!members.back())
      return nullptr;
    offsets.push_back(field[1].cast<uint64_t>());
  }
  return types::record(members, names, offsets, dtype.attr("itemsize").cast<uint64_t>(),
                       dtype.attr("isalignedstruct").cast<bool>());
}

py::object recordDtype(TypeRef type) {
  py::list formats;
  for (TypeRef member : type->members) {
    formats.append(dtypeOf(member));
    if (formats[formats.size() - 1].is_none())
      return py::none();
  }
  const py::dict description(py::arg("names") = type->names, py::arg("formats") = formats,
                             py::arg("offsets") = type->offsets, py::arg("itemsize") = type->size);
  return numpy().attr("dtype")(description, py::arg("align") = type->aligned);
}

/// NumPy has no bfloat16 of its own; ml_dtypes adds the one that other libraries use.
py::object bfloat16Dtype() {
  try {
    return numpy().attr("dtype")(py::module_::import("ml_dtypes").attr("bfloat16"));
  } catch (const py::error_already_set& error) {
    if (!error.matches(PyExc_ImportError))
      throw;
    return py::none();
  }
}

} // namespace

TypeRef typeFromDtype(py::handle dtype) {
  if (!PyArray_DescrCheck(dtype.ptr()))
    return nullptr;
  auto* descr = reinterpret_cast<PyArray_Descr*>(dtype.ptr());
  if (!PyArray_ISNBO(descr->byteorder))
    return nullptr;
  const auto size = static_cast<unsigned>(PyDataType_ELSIZE(descr));
  if (PyTypeNum_ISINTEGER(descr->type_num))
    return types::integer(8 * size, PyTypeNum_ISSIGNED(descr->type_num));
  switch (descr->type_num) {
  case NPY_BOOL: return types::boolean;
  case NPY_HALF: return types::float16;
  case NPY_FLOAT: return types::float32;
  case NPY_DOUBLE: return types::float64;
  case NPY_CFLOAT: return types::complex64;
  case NPY_CDOUBLE: return types::complex128;
  case NPY_DATETIME: return timeFromDtype(dtype, types::datetime);
  case NPY_TIMEDELTA: return timeFromDtype(dtype, types::timedelta);
  case NPY_STRING: return types::chars(size, 8);
  case NPY_UNICODE: return types::chars(size / 4, 32);
  case NPY_VOID:
    if (PyDataType_HASSUBARRAY(descr))
      return nestedFromDtype(dtype);
    return PyDataType_HASFIELDS(descr) ? recordFromDtype(dtype) : nullptr;
  default: return dtype.attr("name").cast<std::string>() == "bfloat16" ? types::bfloat16 : nullptr;
  }
}

py::object dtypeOf(TypeRef type) {
  const py::object make = numpy().attr("dtype");
  switch (type->kind) {
  case Kind::Bool:
  case Kind::Int:
  case Kind::Float:
  case Kind::Complex: return make(type->name);
  case Kind::BFloat: return bfloat16Dtype();
  case Kind::Datetime: return make(type->tag.empty() ? "M8" : type->name);
  case Kind::Timedelta: return make(type->tag.empty() ? "m8" : type->name);
  case Kind::Chars: return make(concat(type->bits == 8 ? "S" : "U", type->count));
  case Kind::Record: return recordDtype(type);
  case Kind::Nested: {
    py::object element = dtypeOf(type->element);
    if (element.is_none())
      return element;
    return make(py::make_tuple(element, py::tuple(py::cast(type->shape))));
  }
  default: return py::none();
  }
}

} // namespace cujit
