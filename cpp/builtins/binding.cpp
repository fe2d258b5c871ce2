#include "builtins/binding.h"

namespace cujit::builtins {
namespace {

struct Parameters {
  explicit Parameters(py::handle code)
      : function(code.attr("co_qualname").cast<std::string>()),
        positional(code.attr("co_argcount").cast<size_t>()),
        positionalOnly(code.attr("co_posonlyargcount").cast<size_t>()),
        flags(code.attr("co_flags").cast<unsigned>()) {
    const py::tuple variables = code.attr("co_varnames");
    const size_t count = positional + code.attr("co_kwonlyargcount").cast<size_t>();
    for (size_t i = 0; i < count; ++i)
      names.push_back(variables[i].cast<std::string>());
  }

  std::string function;
  size_t positional;
  size_t positionalOnly;
  unsigned flags;
  std::vector<std::string> names;
};

Value defaultFor(const Parameters& parameters, const Defaults& defaults, size_t position) {
  const std::string& name = parameters.names[position];
  if (position >= parameters.positional) {
    if (const auto entry = defaults.keywordOnly.find(name); entry != defaults.keywordOnly.end())
      return entry->second;
  } else if (position + defaults.positional.size() >= parameters.positional) {
    return defaults.positional[position + defaults.positional.size() - parameters.positional];
  }
  fail(parameters.function, "() is missing its argument '", name, "'");
}

} // namespace

Defaults Defaults::of(Context& context, py::handle function) {
  Defaults defaults;
  if (const py::handle values = PyFunction_GetDefaults(function.ptr()))
    for (const py::handle value : values)
      defaults.positional.push_back(context.constant(value));
  if (const py::handle values = PyFunction_GetKwDefaults(function.ptr()))
    for (const auto [name, value] : values.cast<py::dict>())
      defaults.keywordOnly[name.cast<std::string>()] = context.constant(value);
  return defaults;
}

Values bindArguments(py::handle code, const Defaults& defaults, Arguments arguments,
                     Keywords keywords) {
  const Parameters parameters(code);
  if ((parameters.flags & CO_VARKEYWORDS) != 0)
    fail(parameters.function, "() takes **keywords, which kernels do not support");
  const bool takesRest = (parameters.flags & CO_VARARGS) != 0;
  const Arguments positional = arguments.drop_back(keywords.size());
  if (positional.size() > parameters.positional && !takesRest)
    fail(parameters.function, "() takes ", parameters.positional, " positional arguments, but got ",
         positional.size(), " (", describe(typesOf(positional)), ")");

  Values bound = positional.take_front(parameters.positional).vec();
  const Arguments rest = positional.drop_front(bound.size());
  bound.resize(parameters.names.size());
  for (const auto [keyword, value] : llvm::zip(keywords, arguments.take_back(keywords.size()))) {
    const auto position =
        static_cast<size_t>(llvm::find(parameters.names, keyword) - parameters.names.begin());
    if (position == bound.size() || position < parameters.positionalOnly)
      fail(parameters.function, "() has no keyword parameter '", keyword, "'");
    if (bound[position])
      fail(parameters.function, "() got two values for '", keyword, "'");
    bound[position] = value;
  }
  for (const auto [position, value] : llvm::enumerate(bound))
    if (!value)
      value = defaultFor(parameters, defaults, position);
  if (takesRest)
    bound.push_back(makeTuple(rest));
  return bound;
}

} // namespace cujit::builtins
