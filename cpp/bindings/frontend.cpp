#include "bindings/bindings.h"
#include "frontend/bytecode.h"

namespace cujit::bindings {

void bindFrontend(py::module_& module) {
  using namespace frontend;
  py::class_<Dialect>(module, "Dialect", "The instruction set of one version of CPython.")
      .def(py::init<int, py::handle>(), py::arg("minor_version"), py::arg("opcode"));
  module.def(
      "format_ssa",
      [](py::handle code, const Dialect* dialect) {
        return print(*translate(decode(code, dialect != nullptr ? *dialect : Dialect::running())));
      },
      py::arg("code"), py::arg("dialect") = nullptr, "Return a code object's untyped SSA as text.");
}

} // namespace cujit::bindings
