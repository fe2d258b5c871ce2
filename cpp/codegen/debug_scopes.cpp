#include "codegen/debug_scopes.h"

#include <llvm/ADT/StringMap.h>

namespace cujit::codegen {
namespace {

using ir::Block;
using ir::Inst;
using ir::Op;

constexpr uint32_t none = UINT32_MAX;
/// Paths that meet gave the name different types, and nothing reads it before its next assignment.
constexpr uint32_t ambiguous = UINT32_MAX - 1;

/// For each name of several types: its current entry, `none` or `ambiguous`.
using State = llvm::SmallVector<uint32_t, 4>;

/// Returns whether `into` changed.
bool merge(State& into, const State& other) {
  bool hasChanged = false;
  for (auto [entry, incoming] : llvm::zip(into, other)) {
    if (incoming == none || entry == incoming || entry == ambiguous)
      continue;
    entry = entry == none ? incoming : ambiguous;
    hasChanged = true;
  }
  return hasChanged;
}

class Planner {
public:
  explicit Planner(const ir::Function& function)
      : function(function), nameOf(function.variables.size(), none),
        hasAppeared(function.variables.size()), order(function.blockCount()),
        isStop(function.blockCount()), loopEnds(function.blockCount()) {
    findChangingNames();
    surveyEdges();
    propagateStates();
    shown.assign(nameCount, none);
  }

  llvm::DenseMap<const Inst*, ScopeChange> run() {
    for (const Block* block : function.blocks)
      planBlock(*block);
    return std::move(changes);
  }

private:
  void findChangingNames() {
    llvm::StringMap<VariableList> entries;
    for (const auto [position, variable] : llvm::enumerate(function.variables)) {
      VariableList& list = entries[variable.name];
      list.push_back(static_cast<uint32_t>(position));
      if (list.size() == 2)
        nameOf[list.front()] = nameCount++;
      nameOf[position] = nameOf[list.front()];
    }
  }

  void surveyEdges() {
    for (const auto [position, block] : llvm::enumerate(function.blocks))
      order[block->id] = position;
    for (const Block* block : function.blocks) {
      for (const Block* next : block->successors()) {
        if (block->terminator()->location.line != firstStep(*next).location.line)
          isStop[next->id] = true;
        if (order[next->id] <= order[block->id])
          loopEnds[next->id] = order[block->id] + 1;
      }
    }
  }

  static const Inst& firstStep(const Block& block) {
    return **llvm::find_if(block.insts, [](const Inst* inst) { return !inst->is(Op::Phi); });
  }

  void apply(const Inst& inst, State& state) const {
    if (inst.is(Op::Bind) && nameOf[inst.immediate] != none)
      state[nameOf[inst.immediate]] = static_cast<uint32_t>(inst.immediate);
  }

  void propagateStates() {
    states.assign(function.blockCount(), State(nameCount, none));
    for (bool hasChanged = nameCount != 0; std::exchange(hasChanged, false);) {
      for (const Block* block : function.blocks) {
        State state = states[block->id];
        for (const Inst* inst : block->insts)
          apply(*inst, state);
        for (const Block* next : block->successors())
          hasChanged |= merge(states[next->id], state) && order[next->id] <= order[block->id];
      }
    }
  }

  void noteAppearance(const Inst& inst) {
    if (!inst.is(Op::Bind) || nameOf[inst.immediate] != none ||
        function.variables[inst.immediate].argument != 0 || hasAppeared[inst.immediate])
      return;
    hasAppeared[inst.immediate] = true;
    appearing.push_back(static_cast<uint32_t>(inst.immediate));
  }

  /// What a loop assigns is still there when it comes round again.
  void noteLoop(const Block& header) {
    for (size_t position = std::max(order[header.id], surveyed); position < loopEnds[header.id];
         surveyed = ++position) {
      for (const Inst* inst : function.blocks[position]->insts)
        noteAppearance(*inst);
    }
  }

  /// A breakpoint stops once in each scope that has code of its line, so scopes change only where
  /// stepping can stop.
  void planBlock(const Block& block) {
    noteLoop(block);
    State state = states[block.id];
    bool mayChange = isStop[block.id];
    for (const Inst* inst : block.insts) {
      if (inst->is(Op::Phi))
        continue;
      mayChange |= std::exchange(line, inst->location.line) != inst->location.line;
      if (std::exchange(mayChange, false))
        changeAt(*inst, state);
      apply(*inst, state);
      noteAppearance(*inst);
    }
  }

  void changeAt(const Inst& inst, const State& state) {
    const auto isLocal = [&](uint32_t entry) {
      return entry < ambiguous && function.variables[entry].argument == 0;
    };
    ScopeChange change{.appearing = std::exchange(appearing, {})};
    for (const auto [before, now] : llvm::zip(shown, state)) {
      if (before != now && isLocal(before))
        change.vanishing.push_back(before);
      if (before != now && isLocal(now))
        change.appearing.push_back(now);
    }
    shown = state;
    if (!change.appearing.empty() || !change.vanishing.empty())
      changes[&inst] = std::move(change);
  }

  const ir::Function& function;
  /// By variable: its place in a State, or `none` if its name has one type.
  std::vector<uint32_t> nameOf;
  std::vector<bool> hasAppeared;
  uint32_t nameCount = 0;

  // By block.
  std::vector<size_t> order;
  /// Whether it can be entered from another line.
  std::vector<bool> isStop;
  /// For a loop's header, one past the place of its last block.
  std::vector<size_t> loopEnds;
  std::vector<State> states;

  size_t surveyed = 0;
  uint32_t line = 0;
  VariableList appearing;
  State shown;
  llvm::DenseMap<const Inst*, ScopeChange> changes;
};

} // namespace

llvm::DenseMap<const Inst*, ScopeChange> planScopes(const ir::Function& function) {
  return Planner(function).run();
}

} // namespace cujit::codegen
