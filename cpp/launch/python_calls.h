// Helpers for the entry points that bypass pybind11's dispatch.
#pragma once

#include "support/python.h"

#include <llvm/ADT/ArrayRef.h>

namespace cujit::launch {

/// Runs the body of a C slot. It returns a py::object, and an exception becomes Python's.
template <typename Body>
PyObject* guarded(Body body) noexcept {
  try {
    return body().release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (...) {
    py::detail::try_translate_exceptions();
  }
  return nullptr;
}

/// Takes over a new reference from the C API.
inline py::object checked(PyObject* result) {
  if (!result) [[unlikely]]
    throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

/// An attribute's name, interned once.
class Name {
public:
  constexpr explicit Name(const char* text) : text(text) {}

  PyObject* get() const {
    if (!interned)
      interned = checked(PyUnicode_InternFromString(text)).release().ptr();
    return interned;
  }

  py::object of(py::handle object) const { return checked(PyObject_GetAttr(object.ptr(), get())); }

  /// Null if the object has no such attribute.
  py::object findIn(py::handle object) const {
    PyObject* result = nullptr;
#if PY_VERSION_HEX >= 0x030D0000
    const int found = PyObject_GetOptionalAttr(object.ptr(), get(), &result);
#else
    const int found = _PyObject_LookupAttr(object.ptr(), get(), &result);
#endif
    if (found < 0)
      throw py::error_already_set();
    return py::reinterpret_steal<py::object>(result);
  }

private:
  const char* text;
  mutable PyObject* interned = nullptr;
};

/// A member of a Python module, imported on first use and then kept for good. A function's static
/// would hold its lock while the import releases the GIL.
class Imported {
public:
  constexpr Imported(const char* module, const char* name) : module(module), name(name) {}

  py::handle get() const {
    if (!object)
      object = py::object(py::module_::import(module).attr(name)).release().ptr();
    return object;
  }
  PyTypeObject* type() const { return reinterpret_cast<PyTypeObject*>(get().ptr()); }

private:
  const char* module;
  const char* name;
  mutable PyObject* object = nullptr;
};

inline const char* typeName(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

inline py::tuple tupleOf(llvm::ArrayRef<int64_t> numbers) {
  py::tuple tuple(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i)
    tuple[i] = numbers[i];
  return tuple;
}

template <typename Function>
PyType_Slot slot(int number, Function* function) {
  return {number, const_cast<void*>(reinterpret_cast<const void*>(function))};
}

} // namespace cujit::launch
