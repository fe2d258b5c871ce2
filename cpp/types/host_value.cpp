#include "types/host_value.h"

#include "support/error.h"
#include "support/numpy.h"
#include "types/dtype.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/MathExtras.h>

#include <bit>
#include <cstring>

namespace cujit {
namespace {

constexpr size_t maxScalarParts = 2;

TypeRef readInteger(py::handle value, uint64_t* slots) {
  int overflow = 0;
  slots[0] = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0)
    return types::int64;
  slots[0] = PyLong_AsUnsignedLongLong(value.ptr());
  if (!PyErr_Occurred())
    return types::uint64;
  PyErr_Clear();
  throw Error("ValueError",
              concat("Int value is too large: it has ", value.attr("bit_length")().cast<size_t>(),
                     " bits, and must fit in int64 or uint64"));
}

TypeRef readNumpyScalar(py::handle value, uint64_t* slots) {
  const auto dtype = py::reinterpret_steal<py::object>(
      reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(value.ptr())));
  if (!dtype)
    throw py::error_already_set();
  const TypeRef type = typeFromDtype(dtype);
  if (!type || type->scalar() == Scalar::Ptr)
    return nullptr;
  alignas(double) std::array<char, 2 * sizeof(double)> bytes{};
  PyArray_ScalarAsCtype(value.ptr(), bytes.data());
  const unsigned width = byteWidth(type->scalar());
  for (size_t part = 0; part < type->parts.size(); ++part) {
    slots[part] = 0;
    std::memcpy(&slots[part], &bytes[part * width], width);
  }
  if (type->is(Kind::Int) && type->isSigned)
    slots[0] = llvm::SignExtend64(slots[0], type->bits);
  return type;
}

/// A scalar, or a tuple of scalars that is no wider than one.
TypeRef readMemberValue(py::handle member, uint64_t* slots) {
  const py::object value = member.attr("_value_");
  if (!PyTuple_Check(value.ptr()))
    return readScalar(value, slots);
  llvm::SmallVector<TypeRef> members;
  size_t used = 0;
  for (const py::handle item : value) {
    std::array<uint64_t, maxScalarParts> parts{};
    const TypeRef type = readScalar(item, parts.data());
    if (!type || used + type->parts.size() > maxScalarParts)
      return nullptr;
    std::copy_n(parts.begin(), type->parts.size(), slots + used);
    used += type->parts.size();
    members.push_back(type);
  }
  return types::tuple(members);
}

/// Null unless all members' values have the same type.
TypeRef readEnumMember(py::handle member, uint64_t* slots) {
  const TypeRef element = readMemberValue(member, slots);
  if (!element)
    return nullptr;
  const py::handle cls = py::type::handle_of(member);
  for (const py::handle other : cls.attr("__members__").attr("values")()) {
    std::array<uint64_t, maxScalarParts> unused{};
    if (readMemberValue(other, unused.data()) != element)
      return nullptr;
  }
  return types::enumeration(cls.ptr(), element, PyLong_Check(member.ptr()));
}

bool isEnumMember(py::handle value) {
  // Enum classes have a metaclass, which spares nearly every other value the lookup.
  if (Py_IS_TYPE(Py_TYPE(value.ptr()), &PyType_Type))
    return false;
  return py::isinstance(value, py::module_::import("enum").attr("Enum"));
}

bool isFrozenDataclass(py::handle cls) {
  const py::object parameters = py::getattr(cls, "__dataclass_params__", py::none());
  return !parameters.is_none() && parameters.attr("frozen").cast<bool>();
}

std::vector<std::string> dataclassFieldNames(py::handle cls) {
  std::vector<std::string> names;
  for (const py::handle field : py::module_::import("dataclasses").attr("fields")(cls))
    names.push_back(field.attr("name").cast<std::string>());
  return names;
}

/// Axes of extent 1 may have any stride, as in NumPy.
bool isDense(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> strides, int64_t itemsize,
             bool lastAxisFirst) {
  int64_t expected = itemsize;
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = lastAxisFirst ? shape.size() - 1 - i : i;
    if (shape[axis] != 1 && strides[axis] != expected)
      return false;
    expected *= shape[axis];
  }
  return true;
}

} // namespace

TypeRef readScalar(py::handle value, uint64_t* slots) {
  PyObject* object = value.ptr();
  if (PyLong_CheckExact(object))
    return readInteger(value, slots);
  if (value.is_none())
    return types::none;
  if (PyBool_Check(object)) {
    slots[0] = object == Py_True;
    return types::boolean;
  }
  if (isEnumMember(value))
    return readEnumMember(value, slots);
  if (PyFloat_Check(object)) {
    slots[0] = std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(object));
    return types::float64;
  }
  if (PyArray_IsScalar(object, Generic))
    return readNumpyScalar(value, slots);
  if (PyComplex_Check(object)) {
    slots[0] = std::bit_cast<uint64_t>(PyComplex_RealAsDouble(object));
    slots[1] = std::bit_cast<uint64_t>(PyComplex_ImagAsDouble(object));
    return types::complex128;
  }
  return PyLong_Check(object) ? readInteger(value, slots) : nullptr;
}

py::object aggregateItems(py::handle value) {
  if (PyTuple_Check(value.ptr()))
    return py::reinterpret_borrow<py::object>(value);
  const py::handle cls = py::type::handle_of(value);
  if (!isFrozenDataclass(cls))
    return {};
  py::list items;
  for (const std::string& name : dataclassFieldNames(cls))
    items.append(value.attr(name.c_str()));
  return py::tuple(items);
}

TypeRef aggregateType(py::handle cls, TypeList members) {
  auto* pythonType = reinterpret_cast<PyTypeObject*>(cls.ptr());
  if (!PyType_IsSubtype(pythonType, &PyTuple_Type))
    return types::dataclass(cls.ptr(), members, dataclassFieldNames(cls));
  if (pythonType == &PyTuple_Type || !py::hasattr(cls, "_fields"))
    return types::tuple(members);
  return types::namedTuple(cls.ptr(), members,
                           cls.attr("_fields").cast<std::vector<std::string>>());
}

Layout layoutOf(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> strides, int64_t itemsize) {
  if (isDense(shape, strides, itemsize, true) || llvm::is_contained(shape, 0))
    return Layout::C;
  return isDense(shape, strides, itemsize, false) ? Layout::F : Layout::Any;
}

} // namespace cujit
