// From a Python function and its argument types to typed IR. Types, constants and dead branches are
// resolved together, in one walk that also emits the code. Needs the GIL.
#pragma once

#include "builtins/context.h"
#include "typing/typed_program.h"

namespace cujit::typing {

/// How types cross into the Python hooks and back.
struct TypeBridge {
  py::object (*wrap)(TypeRef);
  TypeRef (*unwrap)(py::handle);
};

struct Request {
  py::object function;
  std::vector<TypeRef> argumentTypes;
  /// Null to infer it.
  TypeRef returnType = nullptr;
  bool isKernel = false;
  builtins::Settings settings;
  /// Whether to record each variable's value for a debugger.
  bool bindsVariables = false;
  /// For code that runs without cujit's launcher, which is what passes captured arrays.
  bool embedsAllArrays = false;
  TypeBridge bridge{};
};

/// Throws TypingError.
TypedProgram typeProgram(const Request& request);

} // namespace cujit::typing
