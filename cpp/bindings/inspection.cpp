// What `kernel.inspect` shows of a typed program besides its code.
#include "bindings/bindings.h"
#include "compiler/program.h"
#include "passes/control_flow.h"

#include <set>

namespace cujit::bindings {
namespace {

using ir::Inst;
using ir::Op;

bool isPromotion(const Inst* inst) {
  return inst->is(Op::FCast) && inst->type == Scalar::F64 &&
         inst->operands[0]->type == Scalar::F32 && inst->location;
}

/// Each has a file, a line and two columns.
using Places = std::set<std::tuple<std::string, uint32_t, uint16_t, uint16_t>>;

/// Where a float32 becomes a float64.
Places promotions(const compiler::Program& program) {
  Places places;
  for (const auto& function : program.module.functions) {
    if (!function)
      continue;
    passes::forEachInst(*function, [&](const Inst& user) {
      // Text is always formatted from float64.
      if (user.is(Op::Print) || user.is(Op::Check))
        return;
      for (const Inst* operand : llvm::make_filter_range(user.operands, isPromotion)) {
        const Location& at = operand->location;
        places.emplace(at.function->file, at.line, at.column, at.endColumn);
      }
    });
  }
  return places;
}

/// The file, line, name and type of each argument and assignment, in callees too.
py::list variableTypes(const compiler::Program& program) {
  py::list rows;
  for (const auto& [variable, type, location] : program.annotations)
    if (location)
      rows.append(py::make_tuple(location.function->file, location.line, variable, type->name));
  return rows;
}

} // namespace

void bindInspection(py::module_& module) {
  module.def("promotions", promotions);
  module.def("variable_types", variableTypes);
  module.def("mentioned_objects",
             [](const compiler::Program& program) { return program.borrowed; });
}

} // namespace cujit::bindings
