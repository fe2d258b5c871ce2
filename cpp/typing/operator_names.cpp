#include "typing/operator_names.h"

#include "support/text.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>

namespace cujit::typing {
namespace {

const llvm::StringMap<const char*>& symbols() {
  static const llvm::StringMap<const char*> table{
      {"add", "+"},       {"sub", "-"}, {"mul", "*"},   {"matmul", "@"},  {"truediv", "/"},
      {"floordiv", "//"}, {"mod", "%"}, {"pow", "**"},  {"lshift", "<<"}, {"rshift", ">>"},
      {"and_", "&"},      {"or_", "|"}, {"xor", "^"},   {"lt", "<"},      {"le", "<="},
      {"gt", ">"},        {"ge", ">="}, {"eq", "=="},   {"ne", "!="},     {"is_", "is"},
      {"neg", "-"},       {"pos", "+"}, {"invert", "~"}};
  return table;
}

} // namespace

std::string plainFormOf(const std::string& name) {
  if (name == "iand" || name == "ior")
    return name.substr(1) + "_";
  return name.starts_with("i") && symbols().contains(name.substr(1)) ? name.substr(1) : name;
}

std::string describeOperation(const std::string& name, TypeList operands) {
  llvm::StringRef operation = name;
  if (!operation.consume_front("operator."))
    return {};
  if (operation == "getitem" && operands.size() == 2)
    return concat("indexing ", operands[0], " with ", operands[1]);
  if (operation == "setitem" && operands.size() == 3)
    return concat("assigning ", operands[2], " to an item of ", operands[0], " indexed with ",
                  operands[1]);
  if (operation == "contains" && operands.size() == 2)
    return concat(operands[1], " in ", operands[0]);
  const char* symbol = symbols().lookup(operation);
  if (!symbol || operands.empty() || operands.size() > 2)
    return {};
  return operands.size() == 1 ? concat(symbol, operands[0])
                              : concat(operands[0], " ", symbol, " ", operands[1]);
}

bool keepsWholeNumbers(const std::string& name) {
  static const llvm::StringSet<> names{"operator.add", "operator.sub",      "operator.mul",
                                       "operator.neg", "operator.floordiv", "operator.mod",
                                       "builtins.abs", "builtins.min",      "builtins.max"};
  return names.contains(name);
}

} // namespace cujit::typing
