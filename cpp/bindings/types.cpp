#include "bindings/types.h"

#include "bindings/bindings.h"
#include "support/error.h"
#include "types/conversion.h"
#include "types/dtype.h"
#include "types/host_value.h"
#include "types/scope.h"

#include <llvm/ADT/DenseMap.h>

#include <array>

namespace cujit::bindings {
namespace {

constexpr unsigned maxDimensions = 64;

struct Handle {
  TypeRef type;
};

const char* kindName(Kind kind) {
  switch (kind) {
  case Kind::None: return "none";
  case Kind::Bool: return "bool";
  case Kind::Int: return "int";
  case Kind::MixedInt: return "mixed_int";
  case Kind::Float: return "float";
  case Kind::BFloat: return "bfloat";
  case Kind::Complex: return "complex";
  case Kind::Datetime: return "datetime";
  case Kind::Timedelta: return "timedelta";
  case Kind::Chars: return "chars";
  case Kind::String: return "string";
  case Kind::Tuple: return "tuple";
  case Kind::Dataclass: return "dataclass";
  case Kind::Enum: return "enum";
  case Kind::Optional: return "optional";
  case Kind::Vector: return "vector";
  case Kind::Array: return "array";
  case Kind::Nested: return "nested";
  case Kind::Record: return "record";
  case Kind::Pointer: return "pointer";
  case Kind::Literal: return "literal";
  case Kind::Object: return "object";
  case Kind::Internal: return "internal";
  }
  CUJIT_UNREACHABLE("unknown kind of type");
}

py::object objectOf(const Handle& handle) {
  PyObject* object = handle.type->object;
  return object != nullptr ? py::reinterpret_borrow<py::object>(object) : py::none();
}

TypeRef storable(py::handle handle) {
  const TypeRef element = unwrapType(handle);
  if (element->size == 0 && !element->is(Kind::Record) && !element->is(Kind::Chars))
    throw Error("TypeError", concat("an array cannot hold values of type ", element));
  return element;
}

py::object arrayType(py::handle element, int ndim, const std::string& layout, bool readonly,
                     bool aligned) {
  if (ndim < 0 || std::cmp_greater(ndim, maxDimensions))
    throw Error("ValueError",
                concat("an array has 0 to ", maxDimensions, " dimensions, not ", ndim));
  if (layout != "C" && layout != "F" && layout != "A")
    throw Error("ValueError", concat("an array's layout is 'C', 'F' or 'A', not '", layout, "'"));
  return wrapType(
      types::array(storable(element), ndim, static_cast<Layout>(layout[0]), readonly, aligned));
}

py::dict scalarTypes() {
  using namespace types;
  py::dict byName;
  for (const TypeRef type :
       {none, boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, bfloat16,
        float32, float64, complex64, complex128, string})
    byName[py::str(type->name)] = wrapType(type);
  return byName;
}

py::object literalType(py::handle value) {
  std::array<uint64_t, 2> slots{};
  const TypeRef element = readScalar(value, slots.data());
  if (element == nullptr)
    throw Error("TypeError", concat("a literal cannot be a ", Py_TYPE(value.ptr())->tp_name));
  return wrapType(types::literal(element, {slots.data(), element->parts.size()}));
}

template <typename Field>
auto getter(Field Type::* field) {
  return [field](const Handle& handle) { return handle.type->*field; };
}

void bindFields(py::class_<Handle>& cls) {
  cls.def("__repr__", getter(&Type::name))
      .def_property_readonly("name", getter(&Type::name))
      .def_property_readonly("size", getter(&Type::size))
      .def_property_readonly("alignment", getter(&Type::alignment))
      .def_property_readonly("bits", getter(&Type::bits))
      .def_property_readonly("signed", getter(&Type::isSigned))
      .def_property_readonly("count", getter(&Type::count))
      .def_property_readonly("ndim", getter(&Type::ndim))
      .def_property_readonly("readonly", getter(&Type::readonly))
      .def_property_readonly("aligned", getter(&Type::aligned))
      .def_property_readonly("names", getter(&Type::names))
      .def_property_readonly("offsets", getter(&Type::offsets))
      .def_property_readonly("shape", getter(&Type::shape))
      .def_property_readonly("value", getter(&Type::value))
      .def_property_readonly("tag", getter(&Type::tag))
      .def_property_readonly("object", objectOf)
      .def_property_readonly("kind", [](const Handle& self) { return kindName(self.type->kind); })
      .def_property_readonly(
          "layout", [](const Handle& self) { return static_cast<char>(self.type->layout); })
      .def_property_readonly("element",
                             [](const Handle& self) { return wrapType(self.type->element); })
      .def_property_readonly("members",
                             [](const Handle& self) { return wrapTypes(self.type->members); })
      .def("to_dtype", [](const Handle& self) { return dtypeOf(self.type); })
      .def("unify", [](const Handle& self, const Handle& other) {
        return wrapType(unify(self.type, other.type));
      });
}

void bindConstructors(py::class_<Handle>& cls) {
  cls.def_static("scalars", scalarTypes)
      .def_static("array", arrayType)
      .def_static("literal", literalType)
      .def_static("from_dtype", [](py::handle dtype) { return wrapType(typeFromDtype(dtype)); })
      .def_static("aggregate",
                  [](const py::type& pythonClass, py::handle members) {
                    return wrapType(aggregateType(pythonClass, unwrapTypes(members)));
                  })
      .def_static("optional",
                  [](py::handle element) { return wrapType(types::optional(unwrapType(element))); })
      .def_static("pointer",
                  [](py::handle element) { return wrapType(types::pointer(unwrapType(element))); })
      .def_static("vector", [](py::handle element, unsigned count) {
        return wrapType(types::vector(storable(element), count));
      });
}

} // namespace

py::object wrapType(TypeRef type) {
  // A type that Python has seen is never freed, and nor is its handle.
  static auto& handles = *new llvm::DenseMap<TypeRef, py::handle>;
  if (type == nullptr)
    return py::none();
  py::handle handle = handles.lookup(type);
  if (!handle) {
    types::keep(type);
    const py::handle created = py::cast(Handle{type}).release();
    handle = handles.try_emplace(type, created).first->second;
  }
  return py::reinterpret_borrow<py::object>(handle);
}

py::tuple wrapTypes(TypeList list) {
  py::tuple wrapped(list.size());
  for (size_t i = 0; i < list.size(); ++i)
    wrapped[i] = wrapType(list[i]);
  return wrapped;
}

TypeRef unwrapType(py::handle handle) {
  if (py::isinstance<Handle>(handle))
    return handle.cast<const Handle&>().type;
  const py::object inner = py::getattr(handle, "_handle", py::none());
  if (!py::isinstance<Handle>(inner))
    throw Error("TypeError", concat("expected a type, not a ", Py_TYPE(handle.ptr())->tp_name));
  return inner.cast<const Handle&>().type;
}

std::vector<TypeRef> unwrapTypes(py::handle iterable) {
  std::vector<TypeRef> list;
  for (const py::handle item : iterable)
    list.push_back(unwrapType(item));
  return list;
}

void bindTypes(py::module_& module) {
  py::class_<Handle> cls(module, "Type", "An interned type. `cujit.types` is its public face.",
                         py::is_final());
  bindFields(cls);
  bindConstructors(cls);
}

} // namespace cujit::bindings
