// An inner function that assigns nonlocal variables works on copies of them, and returns those
// beside its result. After each call, the enclosing function takes them back.
#include "frontend/bytecode.h"

#include <map>

namespace cujit::frontend {
namespace {

class Rewriter {
public:
  explicit Rewriter(Bytecode& bytecode) : bytecode(bytecode) {
    py::list names;
    for (const uint32_t free : bytecode.assignedFreeVariables) {
      copies[free] = bytecode.variables.size();
      bytecode.cells.push_back(bytecode.variables.size());
      bytecode.variables.push_back(bytecode.freeVariables.at(free));
      names.append(bytecode.variables.back());
    }
    returnedNames = py::tuple(names);
  }

  void run() {
    std::vector<uint32_t> newPositions;
    for (const Step& step : bytecode.steps) {
      newPositions.push_back(steps.size());
      location = step.location;
      rewrite(step);
    }
    for (Step& step : steps)
      for (uint32_t& target : step.targets)
        target = target == noIndex ? noIndex : newPositions[target];
    bytecode.steps = std::move(steps);
  }

private:
  void add(Action action, uint32_t argument) {
    steps.push_back({.action = action, .argument = argument, .location = location});
  }

  void rewrite(const Step& step) {
    if (step.is(Action::StoreFree))
      return add(Action::Store, copies.at(step.argument));
    if (step.is(Action::FreeVariable) && copies.contains(step.argument))
      return add(Action::Load, copies.at(step.argument));
    if (step.is(Action::Return) && !copies.empty())
      attachCopies();
    steps.push_back(step);
    if (step.is(Action::Begin))
      makeCopies();
    if (step.isCall())
      takeBack();
  }

  void makeCopies() {
    for (const auto& [free, copy] : copies) {
      add(Action::FreeVariable, free);
      add(Action::Store, copy);
    }
  }

  void attachCopies() {
    for (const auto& [free, copy] : copies)
      add(Action::Load, copy);
    add(Action::WithNonlocals, copies.size() + 1);
    steps.back().object = returnedNames;
  }

  void takeBack() {
    for (const uint32_t cell : bytecode.cells)
      if (bytecode.assignedByInnerFunctions.contains(bytecode.variables[cell]))
        add(Action::Rebind, cell);
  }

  Bytecode& bytecode;
  /// The variable that stands for each assigned free variable.
  std::map<uint32_t, uint32_t> copies;
  py::object returnedNames;
  std::vector<Step> steps;
  Location location;
};

} // namespace

void passNonlocals(Bytecode& bytecode) {
  if (!bytecode.assignedFreeVariables.empty() || !bytecode.assignedByInnerFunctions.empty())
    Rewriter(bytecode).run();
}

} // namespace cujit::frontend
