// One entry per builtin: its name, its parameters, and a handler that types and lowers a call.
#pragma once

#include "builtins/context.h"

#include <llvm/ADT/StringMap.h>

#include <functional>

namespace cujit::builtins {

/// Gets one value per parameter, with None for an optional one that was left out. It returns no
/// value to decline: the next entry of that name is tried, then overloads written in Python, and
/// then all of them again with optional values unwrapped and IntEnum members as integers. An
/// int64|uint64 value that is declined is tried as each of the two.
using Handler = std::function<Value(Context&, Arguments)>;
using AttributeHandler = std::function<Value(Context&, const Value&)>;

struct Builtin {
  std::vector<std::string> parameters;
  size_t required = 0;
  bool isVariadic = false;
  bool hasKeywordsOnly = false;
  Handler handler;
};

class Registry {
public:
  /// `name` is the object's `_cujit_builtin`, or its module and name, as in "math.sin".
  /// `parameters` reads like "shape, dtype, alignment?". A final "*" passes any further positional
  /// arguments after the named ones, and "**" makes the named ones keyword-only as well.
  void function(const std::string& name, llvm::StringRef parameters, Handler handler);
  /// The receiver is the first parameter.
  void method(Kind kind, const std::string& name, llvm::StringRef parameters, Handler handler);
  void attribute(Kind kind, const std::string& name, AttributeHandler handler);
  /// An object that stands for a run-time value, such as "cuda.laneid".
  void value(const std::string& name, std::function<Value(Context&)> handler);

  static const Registry& get();
  /// A method's name among the functions.
  static std::string methodName(Kind kind, const std::string& name);

  bool hasFunction(const std::string& name) const { return functions.contains(name); }
  const llvm::StringMap<std::vector<Builtin>>& allFunctions() const { return functions; }
  /// These give no value when no entry accepts.
  Value call(Context& context, const std::string& name, Arguments arguments,
             Keywords keywords = {}) const;
  Value readAttribute(Context& context, const Value& object, const std::string& name) const;
  Value readValue(Context& context, const std::string& name) const;

private:
  llvm::StringMap<std::vector<Builtin>> functions;
  llvm::StringMap<std::vector<AttributeHandler>> attributes;
  llvm::StringMap<std::function<Value(Context&)>> values;
};

} // namespace cujit::builtins
