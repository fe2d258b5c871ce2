// What kind of thing a Python object is when a kernel calls it.
#pragma once

#include "typing/typer.h"

namespace cujit::typing {

struct Signature {
  std::vector<TypeRef> arguments;
  /// Null to infer it.
  TypeRef result = nullptr;
};

/// Python code to compile, or a function that is linked in.
struct Callee {
  /// Tells it from other callees: the function, the code of an inner one, or the declaration.
  py::object identity;
  /// Null for a function that is linked in.
  py::object code;
  py::object globals;
  /// The tuple of cells. An inner function has none, and takes what it captures as arguments.
  py::object closure;
  builtins::Settings settings;
  ir::Inlining inlining = ir::Inlining::Default;
  /// When there are any, a call is converted to one of them.
  std::vector<Signature> signatures;
  /// For a function that is linked in.
  std::string symbol;
  ir::Convention convention = ir::Convention::Device;

  /// A plain function is compiled with the settings of its caller.
  static Callee ofFunction(py::handle function, builtins::Settings inherited);
  /// Also for jitted and declared functions. Nothing for any other object.
  static std::optional<Callee> of(py::handle object, builtins::Settings inherited,
                                  const TypeBridge& bridge);

  std::string dottedName() const;
};

/// The name under which the registry may know the object; empty if it can have none.
std::string builtinNameOf(py::handle object);

/// The reverse, for looking up overloads. Null if Python has no such function.
py::object builtinObjectNamed(const std::string& name);

} // namespace cujit::typing
