// Questions about types, and containers that exist only while compiling.
#include "builtins/casts.h"
#include "builtins/families.h"
#include "types/dtype.h"

namespace cujit::builtins {
namespace {

bool isSubclass(py::handle cls, py::handle base) {
  const int answer = PyObject_IsSubclass(cls.ptr(), base.ptr());
  if (answer < 0)
    throw py::error_already_set();
  return answer != 0;
}

py::handle builtinClass(PyTypeObject& cls) { return reinterpret_cast<PyObject*>(&cls); }

/// The Python classes that a value of this type counts as an instance of.
std::vector<py::object> classesOf(TypeRef type) {
  const auto borrow = [](py::handle cls) { return py::reinterpret_borrow<py::object>(cls); };
  const auto numpy = [](const char* name) -> py::object {
    return py::module_::import("numpy").attr(name);
  };
  switch (type->kind) {
  case Kind::None: return {py::type::of(py::none())};
  case Kind::Bool: return {borrow(builtinClass(PyBool_Type))};
  case Kind::Int: return {borrow(builtinClass(PyLong_Type)), numpy(type->name.c_str())};
  case Kind::MixedInt: return {borrow(builtinClass(PyLong_Type))};
  case Kind::Float: return {borrow(builtinClass(PyFloat_Type)), numpy(type->name.c_str())};
  case Kind::Complex: return {borrow(builtinClass(PyComplex_Type)), numpy(type->name.c_str())};
  case Kind::String: return {borrow(builtinClass(PyUnicode_Type))};
  case Kind::Array: return {numpy("ndarray")};
  case Kind::Record: return {numpy("void")};
  case Kind::Datetime: return {numpy("datetime64")};
  case Kind::Timedelta: return {numpy("timedelta64")};
  case Kind::Object: return {py::type::of(type->object)};
  case Kind::Tuple: return {borrow(type->object ? type->object : builtinClass(PyTuple_Type))};
  case Kind::Dataclass:
  case Kind::Enum: return {borrow(type->object)};
  default: break;
  }
  if (type->isInternal("range") || type->isInternal("slice"))
    return {py::module_::import("builtins").attr(type->tag.c_str())};
  return {};
}

bool isInstance(Context& context, TypeRef type, const Value& classes) {
  if (classes.is(Kind::Tuple))
    return llvm::any_of(classes.members(),
                        [&](const Value& each) { return isInstance(context, type, each); });
  const py::handle cls = objectOf(classes);
  if (!cls)
    fail("isinstance() takes a class or a tuple of classes, not ", classes.type);
  if (PyType_Check(cls.ptr()) || !context.namedType(classes))
    return llvm::any_of(classesOf(type), [&](py::handle own) { return isSubclass(own, cls); });
  return context.namedType(classes) == type;
}

Value isInstanceBuiltin(Context& context, Arguments arguments) {
  const auto answer = [&](TypeRef type) {
    return context.boolean(isInstance(context, type, arguments[1]));
  };
  const Value& value = arguments[0];
  if (!value.is(Kind::Optional))
    return boolValue(answer(value.type));
  return boolValue(context.select(value.part(), answer(value.type->element), answer(types::none)));
}

Value typeOf(Context& context, Arguments arguments) {
  TypeRef type = arguments[0].type;
  if (type->is(Kind::Optional) || type->is(Kind::MixedInt))
    return {};
  if (type->size != 0 && !type->is(Kind::Enum))
    return context.typeValue(type);
  const std::vector<py::object> classes = classesOf(type);
  return classes.empty() ? Value() : context.constant(classes.front());
}

Value attributeIfAny(Context& context, const Value& object, const Value& name) {
  const std::optional<std::string> text = constantString(name);
  if (!text)
    failNotConstant("an attribute's name");
  try {
    return context.attribute(object, *text);
  } catch (const TypingError&) {
    return {};
  }
}

Value getAttribute(Context& context, Arguments arguments) {
  if (Value found = attributeIfAny(context, arguments[0], arguments[1]))
    return found;
  if (arguments.size() == 3)
    return arguments[2];
  fail(arguments[0].type, " has no attribute '", *constantString(arguments[1]), "'");
}

/// A dictionary, a string or a class, looked into with a constant.
Value lookUp(Context& context, Arguments arguments, bool onlyPresence) {
  const py::handle container = objectOf(arguments[0]);
  if (!container || PyMapping_Check(container.ptr()) == 0)
    return {};
  const py::object key = constantObject(arguments[1]);
  if (!key)
    failNotConstant("a key into a " + arguments[0].type->name);
  if (onlyPresence)
    return boolValue(context.boolean(container.contains(key)));
  return context.constant(container[key]);
}

Value length(Context& context, Arguments arguments) {
  const py::handle object = objectOf(arguments[0]);
  if (!object || !py::hasattr(py::type::handle_of(object), "__len__"))
    return {};
  return indexValue(context.i64(static_cast<int64_t>(py::len(object))));
}

/// `np.dtype`, `np.finfo` and `np.iinfo`, which NumPy answers while compiling.
Value describeDtype(Context& context, const char* function, const Value& dtype) {
  TypeRef type = context.namedType(dtype);
  const py::object spelling = type ? dtypeOf(type) : constantObject(dtype);
  if (!spelling || spelling.is_none())
    return {};
  return context.constant(py::module_::import("numpy").attr(function)(spelling));
}

} // namespace

void registerObjects(Registry& registry) {
  for (const char* name : {"dtype", "finfo", "iinfo"})
    registry.function(concat("numpy.", name), "dtype",
                      [name](Context& context, Arguments arguments) {
                        return describeDtype(context, name, arguments[0]);
                      });
  registry.function("builtins.isinstance", "obj, class_or_tuple", isInstanceBuiltin);
  registry.function("builtins.type", "obj", typeOf);
  registry.function("builtins.getattr", "obj, name, *", getAttribute);
  registry.function("builtins.hasattr", "obj, name", [](Context& context, Arguments arguments) {
    const Value found = attributeIfAny(context, arguments[0], arguments[1]);
    return boolValue(context.boolean(static_cast<bool>(found)));
  });
  registry.function("operator.getitem", "a, b", [](Context& context, Arguments arguments) {
    return lookUp(context, arguments, false);
  });
  registry.function("operator.contains", "a, b", [](Context& context, Arguments arguments) {
    return lookUp(context, arguments, true);
  });
  registry.function("builtins.len", "obj", length);
  for (const std::string name : {"dtype", "finfo", "iinfo"})
    registry.function("numpy." + name, "dtype", [name](Context& context, Arguments arguments) {
      TypeRef type = context.namedType(arguments[0]);
      const py::object numpy = py::module_::import("numpy");
      return type ? context.constant(numpy.attr(name.c_str())(dtypeOf(type))) : Value();
    });
}

} // namespace cujit::builtins
