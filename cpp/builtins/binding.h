#pragma once

#include "builtins/context.h"

namespace cujit::builtins {

/// The default values of a Python function's parameters.
struct Defaults {
  /// For the last positional parameters.
  Values positional;
  std::map<std::string, Value> keywordOnly;

  static Defaults of(Context& context, py::handle function);
};

/// One value for each parameter of `code`, in the order of co_varnames, as Python would bind them.
Values bindArguments(py::handle code, const Defaults& defaults, Arguments arguments,
                     Keywords keywords);

} // namespace cujit::builtins
