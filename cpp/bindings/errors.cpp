#include "bindings/bindings.h"
#include "support/error.h"

namespace cujit::bindings {
namespace {

py::object errorClass(const char* name) {
  const py::module_ errors = py::module_::import("cujit.errors");
  return py::hasattr(errors, name) ? errors.attr(name) : py::module_::import("builtins").attr(name);
}

py::object decodeLeniently(std::string_view text) {
  return py::reinterpret_steal<py::object>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

void raiseTypingError(const TypingError& error) {
  py::list frames;
  const auto addFrame = [&](const Location& at) {
    if (at)
      frames.append(py::make_tuple(decodeLeniently(at.function->file), at.function->name, at.line,
                                   at.column, at.endColumn));
  };
  addFrame(error.location);
  for (const Location& caller : error.callers)
    addFrame(caller);
  const py::object cls = errorClass("TypingError");
  py::set_error(cls, cls.attr("located")(decodeLeniently(error.what()), frames));
}

} // namespace

void translateErrors() {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const TypingError& error) {
      raiseTypingError(error);
    } catch (const Error& error) {
      py::set_error(errorClass(error.pythonClass), decodeLeniently(error.what()));
    } catch (const InternalError& error) {
      py::set_error(errorClass("InternalError"), decodeLeniently(error.what()));
    }
  });
}

} // namespace cujit::bindings
