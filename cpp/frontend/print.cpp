#include "frontend/ssa.h"

#include "frontend/code_object.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include <array>

namespace cujit::frontend {
namespace {

constexpr std::array opNames{"constant",       "unassigned", "global",        "free_variable",
                             "read",           "assign",     "get_attribute", "set_attribute",
                             "operator",       "call",       "tuple",         "slice",
                             "unpack",         "tuple_item", "match_class",   "iterate",
                             "first_cursor",   "has_item",   "item",          "next_cursor",
                             "make_function",  "escape",     "format",        "join_strings",
                             "with_nonlocals", "rebind",     "import",        "unsupported"};
static_assert(opNames.size() == static_cast<size_t>(Op::Unsupported) + 1);

constexpr std::array exitNames{"jump", "branch", "return", "raise", "unreachable"};

std::string valueName(ValueId value) { return concat('%', value); }

std::string operandList(const Inst& inst) {
  const size_t firstKeyword =
      inst.operands.size() - (inst.op == Op::MatchClass ? 0 : inst.keywords.size());
  return join(llvm::seq<size_t>(0, inst.operands.size()), ", ", [&](size_t position) {
    const std::string value = valueName(inst.operands[position]);
    if (position >= firstKeyword)
      return concat(inst.keywords[position - firstKeyword], '=', value);
    return llvm::is_contained(inst.starred, position) ? '*' + value : value;
  });
}

std::string detailOf(const Inst& inst, const Function& function) {
  switch (inst.op) {
  case Op::Constant: return utf8(py::repr(inst.object));
  case Op::Unassigned:
  case Op::Read:
  case Op::Rebind:
  case Op::Assign: return function.variables[inst.index];
  case Op::TupleItem: return concat(inst.index);
  case Op::Unpack:
    return concat(inst.index, inst.starIndex == noIndex ? "" : concat(" star ", inst.starIndex));
  case Op::MatchClass: return concat(inst.index, " ", join(inst.keywords, " ", std::identity{}));
  case Op::MakeFunction:
    return concat(utf8(inst.object.attr("co_name")), " captures [",
                  join(inst.captures, ", ", std::identity{}), "]");
  default: return inst.name;
  }
}

void printInst(std::ostream& out, const Inst& inst, const Function& function) {
  out << "  " << valueName(inst.result) << " = " << opNames[static_cast<size_t>(inst.op)] << '('
      << operandList(inst) << ')';
  if (!inst.cells.empty())
    out << " cells(" << join(inst.cells, ", ", valueName) << ')';
  if (const std::string detail = detailOf(inst, function); !detail.empty())
    out << ' ' << detail;
  out << " @" << inst.location.line << ':' << inst.location.column << '-' << inst.location.endColumn
      << '\n';
}

void printHeading(std::ostream& out, const Block& block, const Function& function) {
  out << '(' << join(block.parameters, ", ", [&](const Parameter& parameter) {
    const bool isNamed = parameter.variable != noIndex;
    return valueName(parameter.value) +
           (isNamed ? " " + function.variables[parameter.variable] : "");
  }) << ')';
  if (block.loopEnd != noIndex)
    out << " loop until b" << block.loopEnd;
  if (block.sequence != noIndex)
    out << " over " << valueName(block.sequence);
  out << ":\n";
}

void printExit(std::ostream& out, const Block& block) {
  out << "  " << exitNames[static_cast<size_t>(block.exit)];
  if (block.value != noIndex)
    out << ' ' << valueName(block.value);
  for (const Edge& edge : block.edges)
    out << " b" << edge.target << '(' << join(edge.arguments, ", ", valueName) << ')';
  out << '\n';
}

} // namespace

std::string print(const Function& function) {
  std::ostringstream out;
  for (const auto& [id, block] : llvm::enumerate(function.blocks)) {
    out << 'b' << id;
    printHeading(out, block, function);
    for (const Inst& inst : block.insts)
      printInst(out, inst, function);
    printExit(out, block);
  }
  return out.str();
}

} // namespace cujit::frontend
