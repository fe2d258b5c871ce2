#define CUJIT_IMPORTS_NUMPY
#include "support/numpy.h"

#include "bindings/bindings.h"

namespace {

/// Under the two oldest protocols, pickle would otherwise make pybind11 abort the process.
void refusePickling(const pybind11::module_& module) {
  for (const auto [name, value] : module.attr("__dict__").cast<pybind11::dict>()) {
    if (!PyType_Check(value.ptr()) || Py_TYPE(value.ptr()) == &PyType_Type)
      continue;
    value.attr("__reduce__") = pybind11::cpp_function(
        [](pybind11::handle self) {
          throw pybind11::type_error(std::string("cannot pickle ") + Py_TYPE(self.ptr())->tp_name);
        },
        pybind11::is_method(value));
  }
}

} // namespace

PYBIND11_MODULE(_core, module) {
  using namespace cujit::bindings;
  if (_import_array() < 0)
    throw pybind11::error_already_set();
  module.doc() = "cujit's compiler and runtime.";
  translateErrors();
  bindTypes(module);
  bindToolchain(module);
  bindFrontend(module);
  bindTyping(module);
  bindCompiler(module);
  bindRuntime(module);
  bindLaunch(module);
  bindLinking(module);
  bindInspection(module);
  refusePickling(module);
}
