#define CUJIT_IMPORTS_NUMPY
#include "support/numpy.h"

#include "bindings/bindings.h"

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
}
