#include "bindings/bindings.h"
#include "builtins/registry.h"
#include "frontend/bytecode.h"

namespace cujit::bindings {
namespace {

std::map<std::string, std::vector<std::string>> builtinFunctions(const std::string& prefix) {
  std::map<std::string, std::vector<std::string>> parameters;
  for (const auto& [name, entries] : builtins::Registry::get().allFunctions())
    if (name.starts_with(prefix))
      parameters[name.str()] = entries.front().parameters;
  return parameters;
}

} // namespace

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
  module.def("builtin_functions", builtinFunctions, py::arg("prefix"),
             "Return the parameters of each builtin whose name has the prefix.");
}

} // namespace cujit::bindings
