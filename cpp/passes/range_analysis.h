// Bounds every integer, from thread indices, launch facts, loops, and the branches and checks that
// guard it. Each round is one walk down the dominator tree, and the rounds are few and limited.
#pragma once

#include "passes/control_flow.h"
#include "passes/facts.h"
#include "passes/range.h"

namespace cujit::passes {

/// What is known on entry to a function.
struct Premises {
  const Facts* facts;
  ShapeLimits limits;
  /// For the first parameters.
  llvm::SmallVector<Range, 3> parameters;
};

class Ranges {
public:
  Ranges(const Function& function, const Premises& premises);

  /// Where the value is defined. Nothing is known of instructions newer than the analysis.
  Range of(const Inst* value) const { return record(value).result; }
  /// One of the first two operands, at the place where the instruction uses it.
  Range operand(const Inst* user, unsigned position) const {
    return record(user).operands[position];
  }
  /// The values of a parameter for which the function may write, print or raise.
  std::optional<Range> whileActive(unsigned parameter) const { return active[parameter]; }

  unsigned rounds = 0;
  /// False if the limit on rounds cut the search short, and loops' variables went unbounded.
  bool converged = true;

private:
  class Walk;

  struct Record {
    Range result;
    std::array<Range, 2> operands;
  };

  Record record(const Inst* inst) const {
    if (inst->isConst() && isInteger(inst->type))
      return {Range::exactly(inst->signedValue())};
    return inst->id < records.size() ? records[inst->id] : Record{};
  }

  std::vector<Record> records;
  llvm::SmallVector<std::optional<Range>, 3> active;
};

} // namespace cujit::passes
