// `_core.Program`: a Python function typed for one signature.
#include "bindings/bindings.h"
#include "bindings/types.h"
#include "compiler/program.h"
#include "types/conversion.h"
#include "typing/typer.h"

namespace cujit::bindings {
namespace {

using compiler::Program;

std::map<std::string, std::string> findSources(const ir::Module& module) {
  const py::object readablePath = py::module_::import("cujit._sources").attr("readable_path");
  std::map<std::string, std::string> paths;
  for (const auto& function : module.functions) {
    if (!function || !function->location)
      continue;
    const std::string& file = function->location.function->file;
    if (!paths.contains(file))
      paths[file] = readablePath(file).cast<std::string>();
  }
  return paths;
}

std::shared_ptr<Program> makeProgram(const py::function& function, py::handle argumentTypes,
                                     py::handle returnType, const ir::Options& options,
                                     bool isKernel, bool weakLiterals, bool embedsAllArrays) {
  if (!PyFunction_Check(function.ptr()))
    throw Error("TypeError", "only a Python function can be compiled");
  auto program = std::make_shared<Program>();
  static_cast<typing::TypedProgram&>(*program) =
      typing::typeProgram({.function = function,
                           .argumentTypes = unwrapTypes(argumentTypes),
                           .returnType = returnType.is_none() ? nullptr : unwrapType(returnType),
                           .isKernel = isKernel,
                           .settings = {.fastmath = options.fastmath, .weakLiterals = weakLiterals},
                           .bindsVariables = options.debug,
                           .embedsAllArrays = embedsAllArrays,
                           .bridge = {wrapType, unwrapType}});
  program->options = options;
  if (options.debug || options.lineinfo)
    program->options.sourcePaths = findSources(program->module);
  return program;
}

/// A launch checks for itself that a read-only array is not written, and takes an integer for a
/// pointer.
TypeRef asLaunched(TypeRef given, TypeRef declared) {
  if (given->is(Kind::Array))
    return types::array(given->element, given->ndim, given->layout, false, given->aligned);
  if (given->is(Kind::Int) && given->bits == 64 && declared->is(Kind::Pointer))
    return declared;
  if (!given->is(Kind::Tuple) || given->members.size() != declared->members.size())
    return given;
  std::vector<TypeRef> members;
  for (const auto [one, other] : llvm::zip(given->members, declared->members))
    members.push_back(asLaunched(one, other));
  return types::withMembers(given, members);
}

std::optional<size_t> matchSignature(py::handle argumentTypes, const py::list& signatures) {
  std::vector<TypeRef> arguments = unwrapTypes(argumentTypes);
  std::vector<std::vector<TypeRef>> candidates;
  for (const py::handle signature : signatures) {
    candidates.push_back(unwrapTypes(signature));
    for (const auto [given, declared] : llvm::zip(arguments, candidates.back()))
      given = asLaunched(given, declared);
  }
  return bestSignature(arguments, candidates);
}

py::list annotationsOf(const Program& program) {
  py::list rows;
  for (const typing::Annotation& annotation : program.annotations)
    if (annotation.location.function == program.module.root().location.function)
      rows.append(
          py::make_tuple(annotation.location.line, annotation.variable, annotation.type->name));
  return rows;
}

} // namespace

void bindTyping(py::module_& module) {
  py::class_<ir::Options>(module, "Options")
      .def(py::init())
      .def_readwrite("optimize", &ir::Options::optimize)
      .def_readwrite("debug", &ir::Options::debug)
      .def_readwrite("lineinfo", &ir::Options::lineinfo)
      .def_readwrite("fastmath", &ir::Options::fastmath)
      .def_readwrite("check_bounds", &ir::Options::checkBounds)
      .def_readwrite("check_all", &ir::Options::checkAll)
      .def_readwrite("max_registers", &ir::Options::maxRegisters)
      .def_readwrite("launch_bounds", &ir::Options::launchBounds);

  py::class_<Program, std::shared_ptr<Program>>(module, "Program")
      .def(py::init(&makeProgram), py::arg("function"), py::arg("argument_types"),
           py::arg("return_type"), py::arg("options"), py::kw_only(), py::arg("kernel"),
           py::arg("weak_literals") = false, py::arg("embed_arrays") = false)
      .def_property(
          "symbol", [](const Program& program) { return program.module.root().symbol; },
          [](Program& program, std::string name) {
            program.module.root().symbol = std::move(name);
          })
      .def_property_readonly(
          "return_type",
          [](const Program& program) { return wrapType(program.module.root().returnType); })
      .def_property_readonly("annotations", &annotationsOf)
      .def_readonly("options", &Program::options)
      .def_readonly("captures", &Program::captures)
      .def_readonly("external_functions", &Program::externalFunctions);

  module.def("match_signature", &matchSignature);
}

} // namespace cujit::bindings
