#include "typing/callee.h"

#include "frontend/code_object.h"

#include <llvm/ADT/StringSwitch.h>

namespace cujit::typing {
namespace {

std::string textAttribute(py::handle object, const char* name) {
  const py::object value = py::getattr(object, name, py::none());
  return PyUnicode_Check(value.ptr()) ? frontend::utf8(value) : std::string();
}

std::string moduleName(py::handle globals) {
  const py::handle name = PyDict_GetItemString(globals.ptr(), "__name__");
  return name && PyUnicode_Check(name.ptr()) ? frontend::utf8(name) : "<dynamic>";
}

py::object findIn(const std::string& module, const std::string& name) {
  const py::handle loaded = PyDict_GetItemString(PyImport_GetModuleDict(), module.c_str());
  return loaded ? py::getattr(loaded, name.c_str(), py::handle()) : py::object();
}

std::vector<Signature> readSignatures(py::handle pairs, const TypeBridge& bridge) {
  std::vector<Signature> signatures;
  for (const py::handle pair : pairs) {
    const auto [arguments, result] = pair.cast<std::pair<py::object, py::object>>();
    Signature& signature = signatures.emplace_back();
    for (const py::handle argument : arguments)
      signature.arguments.push_back(bridge.unwrap(argument));
    signature.result = result.is_none() ? nullptr : bridge.unwrap(result);
  }
  return signatures;
}

} // namespace

Callee Callee::ofFunction(py::handle function, builtins::Settings inherited) {
  Callee callee{.identity = py::reinterpret_borrow<py::object>(function),
                .code = function.attr("__code__"),
                .globals = function.attr("__globals__"),
                .closure = function.attr("__closure__"),
                .settings = inherited};
  if (moduleName(callee.globals).starts_with("cujit.library.")) {
    callee.inlining = ir::Inlining::Library;
    callee.settings.weakLiterals = false;
  }
  return callee;
}

std::optional<Callee> Callee::of(py::handle object, builtins::Settings inherited,
                                 const TypeBridge& bridge) {
  if (PyFunction_Check(object.ptr()))
    return ofFunction(object, inherited);
  const py::object facts = py::module_::import("cujit._callees").attr("describe")(object);
  if (facts.is_none())
    return std::nullopt;
  Callee callee;
  if (const py::object function = facts.attr("function"); !function.is_none()) {
    callee =
        ofFunction(function, {.fastmath = inherited.fastmath || facts.attr("fastmath").cast<bool>(),
                              .weakLiterals = facts.attr("weak_literals").cast<bool>()});
    if (facts.attr("always_inline").cast<bool>() && callee.inlining == ir::Inlining::Default)
      callee.inlining = ir::Inlining::Always;
  } else {
    callee.identity = py::reinterpret_borrow<py::object>(object);
    callee.symbol = facts.attr("symbol").cast<std::string>();
    if (facts.attr("has_c_abi").cast<bool>())
      callee.convention = ir::Convention::C;
  }
  callee.signatures = readSignatures(facts.attr("signatures"), bridge);
  return callee;
}

std::string Callee::dottedName() const {
  return code ? moduleName(globals) + "." + textAttribute(code, "co_qualname") : symbol;
}

std::string builtinNameOf(py::handle object) {
  if (PyModule_Check(object.ptr()))
    return {};
  if (std::string marked = textAttribute(object, "_cujit_builtin"); !marked.empty())
    return marked;
  // A method, of either of cffi's two FFI classes.
  if (textAttribute(object, "__qualname__") == "FFI.from_buffer")
    return "cffi.from_buffer";
  const bool isUfunc = std::string_view(Py_TYPE(object.ptr())->tp_name) == "numpy.ufunc";
  const std::string module = isUfunc ? "numpy" : textAttribute(object, "__module__");
  const std::string name = textAttribute(object, "__name__");
  // A wrapper can carry the names of what it wraps.
  if (!findIn(module, name).is(object))
    return {};
  const std::string dotted = (module == "_operator" ? "operator" : module) + "." + name;
  if (!module.starts_with("numba."))
    return dotted;
  return llvm::StringSwitch<std::string>(name)
      .Case("literal_unroll", "cuda.literal_unroll")
      .Case("prange", "builtins.range")
      .Default(dotted);
}

py::object builtinObjectNamed(const std::string& name) {
  const auto [module, function] = llvm::StringRef(name).rsplit('.');
  return findIn(module.str(), function.str());
}

} // namespace cujit::typing
