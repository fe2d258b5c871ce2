#include "frontend/bytecode.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/Hashing.h>

namespace cujit::frontend {
namespace {

bool doSame(const Step& first, const Step& second) {
  return first.action == second.action && first.argument == second.argument &&
         first.text == second.text && first.object.is(second.object);
}

bool areTwins(const Step& first, const Step& second) {
  return doSame(first, second) && first.location == second.location;
}

uint64_t twinKey(const Step& step) {
  const Location& at = step.location;
  // DenseMap reserves the two highest keys.
  return llvm::hash_combine(step.action, step.argument, at.line, at.column, at.endColumn) >> 1;
}

void makeJump(Step& step, uint32_t target) {
  step = {.action = Action::Jump, .targets = {target, noIndex}, .location = step.location};
}

/// Source positions only suggest a copy, since generated code can repeat them. A merge needs proof
/// that both places go on to do the same.
class LoopTests {
public:
  explicit LoopTests(std::vector<Step>& steps)
      : steps(steps), firstSource(steps.size(), noIndex), isHeader(steps.size()),
        isMerged(steps.size()), budget(comparisonsPerStep * steps.size()) {
    for (uint32_t source = 0; source < steps.size(); ++source) {
      for (const uint32_t target : steps[source].successors()) {
        firstSource[target] = std::min(firstSource[target], source);
        isHeader[target] = isHeader[target] || target <= source;
      }
    }
  }

  void merge() {
    llvm::DenseMap<uint64_t, llvm::SmallVector<uint32_t, 1>> originals(steps.size());
    for (uint32_t copy = 1; copy < steps.size() && budget > 0; ++copy) {
      if (steps[copy].endsBlock() || isMerged[copy])
        continue;
      auto& twins = originals[twinKey(steps[copy])];
      const auto original =
          llvm::find_if(twins, [&](uint32_t twin) { return repeats(twin, copy); });
      if (original != twins.end())
        makeJump(steps[copy], *original);
      else if (twins.empty() || isHeader[copy])
        twins.push_back(copy);
    }
  }

private:
  using Pair = std::pair<uint32_t, uint32_t>;
  static constexpr size_t comparisonsPerStep = 64;

  bool spend() { return budget > 0 && --budget > 0; }

  uint32_t pastJumps(uint32_t step) {
    while (steps[step].is(Action::Jump) && steps[step].targets[0] != step && spend())
      step = steps[step].targets[0];
    return step;
  }

  /// Whether `copy` starts a repetition, inside a loop, of the test that leads into that loop.
  bool repeats(uint32_t original, uint32_t copy) {
    llvm::DenseSet<Pair> compared;
    llvm::SmallVector<Pair> pending{{original, copy}};
    uint32_t body = noIndex;
    while (!pending.empty()) {
      const uint32_t left = pastJumps(pending.back().first);
      const uint32_t right = pastJumps(pending.pop_back_val().second);
      if (!spend() || !doSame(steps[left], steps[right]))
        return false;
      if (left == right && original < left && left <= copy)
        body = std::min(body, left);
      if (left == right || !compared.insert({left, right}).second)
        continue;
      if (!steps[left].endsBlock())
        pending.emplace_back(left + 1, right + 1);
      llvm::append_range(pending, successorPairs(steps[left], steps[right]));
    }
    if (body == noIndex || !hasOneEntry(original, body))
      return false;
    for (const Pair& pair : compared)
      isMerged[pair.second] = true;
    return true;
  }

  static llvm::SmallVector<Pair, 2> successorPairs(const Step& left, const Step& right) {
    llvm::SmallVector<Pair, 2> pairs;
    for (size_t edge = 0; edge < left.successors().size(); ++edge)
      pairs.emplace_back(left.targets[edge], right.targets[edge]);
    return pairs;
  }

  bool hasOneEntry(uint32_t first, uint32_t last) {
    for (uint32_t step = first + 1; step <= last; ++step)
      if (firstSource[step] < first || !spend())
        return false;
    return true;
  }

  std::vector<Step>& steps;
  std::vector<uint32_t> firstSource;
  std::vector<bool> isHeader;
  std::vector<bool> isMerged;
  /// Keeps the cost linear where positions say nothing.
  size_t budget;
};

/// The most steps that a copied final statement can have after its call.
constexpr uint32_t longestTail = 6;

bool returnAlike(const std::vector<Step>& steps, uint32_t first, uint32_t second) {
  for (uint32_t offset = 0; offset <= longestTail; ++offset) {
    const Step& step = steps[first + offset];
    if (!doSame(step, steps[second + offset]))
      return false;
    if (step.endsBlock())
      return step.is(Action::Return);
  }
  return false;
}

/// Returns where the steps from `first` to their Return now start: at the end, outside every loop.
uint32_t moveToEnd(std::vector<Step>& steps, uint32_t first) {
  const auto start = static_cast<uint32_t>(steps.size());
  for (uint32_t step = first; step == first || !steps.back().endsBlock(); ++step) {
    steps.push_back(Step(steps[step]));
    makeJump(steps[step], steps.size() - 1);
  }
  return start;
}

void mergeFinalCalls(std::vector<Step>& steps) {
  llvm::DenseMap<uint64_t, uint32_t> originals;
  const auto stepCount = static_cast<uint32_t>(steps.size());
  for (uint32_t call = stepCount - 1; call > 0; --call) {
    if (!steps[call].isCall() || !returnAlike(steps, call, call))
      continue;
    const auto [entry, isNew] = originals.try_emplace(twinKey(steps[call]), call);
    uint32_t original = entry->second;
    // Where a whole statement has one position, equal calls need not be copies.
    const bool isPrecise = steps[call].location != steps[call - 1].location;
    if (isNew || !isPrecise || !areTwins(steps[call], steps[original]) ||
        !returnAlike(steps, call, original))
      continue;
    uint32_t copy = call;
    while (!steps[copy - 1].endsBlock() && areTwins(steps[copy - 1], steps[original - 1])) {
      --copy;
      --original;
    }
    if (original < stepCount) {
      original = moveToEnd(steps, original);
      entry->second = original + (call - copy);
    }
    makeJump(steps[copy], original);
  }
}

} // namespace

void mergeCopies(std::vector<Step>& steps) {
  LoopTests(steps).merge();
  mergeFinalCalls(steps);
}

} // namespace cujit::frontend
