#include "builtins/registry.h"

#include "builtins/families.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::builtins {
namespace {

Builtin parseParameters(llvm::StringRef list) {
  Builtin builtin;
  for (llvm::StringRef name : llvm::split(list, ',')) {
    name = name.trim();
    if (name.starts_with("*")) {
      builtin.isVariadic = true;
      builtin.hasKeywordsOnly = name == "**";
    } else if (!name.empty()) {
      builtin.required += name.consume_back("?") ? 0 : 1;
      builtin.parameters.push_back(name.str());
    }
  }
  return builtin;
}

/// Nothing when the arguments do not fit the parameters.
std::optional<Values> bind(const Builtin& builtin, Arguments arguments, Keywords keywords) {
  const Arguments positional = arguments.drop_back(keywords.size());
  const size_t named =
      builtin.hasKeywordsOnly ? 0 : std::min(positional.size(), builtin.parameters.size());
  if (named < positional.size() && !builtin.isVariadic)
    return std::nullopt;
  Values bound = positional.take_front(named).vec();
  bound.resize(builtin.parameters.size());
  for (const auto [keyword, value] : llvm::zip(keywords, arguments.take_back(keywords.size()))) {
    const auto position =
        static_cast<size_t>(llvm::find(builtin.parameters, keyword) - builtin.parameters.begin());
    if (position == bound.size() || bound[position])
      return std::nullopt;
    bound[position] = value;
  }
  for (const auto [position, value] : llvm::enumerate(bound)) {
    if (!value && position < builtin.required)
      return std::nullopt;
    if (!value)
      value = noneValue();
  }
  llvm::append_range(bound, positional.drop_front(named));
  return bound;
}

} // namespace

const Registry& Registry::get() {
  static const Registry* const registry = [] {
    auto* filled = new Registry;
#define CUJIT_REGISTER_FAMILY(name) register##name(*filled);
    CUJIT_BUILTIN_FAMILIES(CUJIT_REGISTER_FAMILY)
#undef CUJIT_REGISTER_FAMILY
    return filled;
  }();
  return *registry;
}

std::string Registry::methodName(Kind kind, const std::string& name) {
  return std::to_string(static_cast<int>(kind)) + "." + name;
}

void Registry::function(const std::string& name, llvm::StringRef parameters, Handler handler) {
  functions[name].emplace_back(parseParameters(parameters)).handler = std::move(handler);
}

void Registry::method(Kind kind, const std::string& name, llvm::StringRef parameters,
                      Handler handler) {
  function(methodName(kind, name), parameters, std::move(handler));
}

void Registry::attribute(Kind kind, const std::string& name, AttributeHandler handler) {
  attributes[methodName(kind, name)].push_back(std::move(handler));
}

void Registry::value(const std::string& name, std::function<Value(Context&)> handler) {
  values[name] = std::move(handler);
}

Value Registry::call(Context& context, const std::string& name, Arguments arguments,
                     Keywords keywords) const {
  const auto entries = functions.find(name);
  if (entries == functions.end())
    return {};
  for (const Builtin& builtin : entries->second)
    if (const std::optional<Values> bound = bind(builtin, arguments, keywords))
      if (Value result = builtin.handler(context, *bound))
        return result;
  return {};
}

Value Registry::readAttribute(Context& context, const Value& object,
                              const std::string& name) const {
  const auto entries = attributes.find(methodName(object.type->kind, name));
  if (entries == attributes.end())
    return {};
  for (const AttributeHandler& handler : entries->second)
    if (Value result = handler(context, object))
      return result;
  return {};
}

Value Registry::readValue(Context& context, const std::string& name) const {
  const auto entry = values.find(name);
  return entry == values.end() ? Value() : entry->second(context);
}

} // namespace cujit::builtins
