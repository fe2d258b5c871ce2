#include "passes/pipeline.h"

#include "ir/effects.h"
#include "ir/printer.h"
#include "passes/addresses.h"
#include "passes/aliases.h"
#include "passes/checks.h"
#include "passes/floats.h"
#include "passes/fold_ranges.h"
#include "passes/inline_calls.h"
#include "passes/logical_thread.h"
#include "passes/memory_facts.h"
#include "passes/merge_blocks.h"
#include "passes/narrow.h"
#include "passes/overlap_divisions.h"
#include "passes/parameters.h"
#include "passes/ptx/translate.h"
#include "passes/schedule_loops.h"
#include "passes/simplify.h"
#include "passes/specialize.h"
#include "passes/unroll.h"
#include "support/text.h"

#include <chrono>

namespace cujit::passes {
namespace {

using Clock = std::chrono::steady_clock;

/// The longest launches that a draft serves: about 10 and 200 microseconds of the best code.
constexpr double minimalEffortClocks = 16'000;
constexpr double quickEffortClocks = 320'000;

/// Runs a step, which returns its outcome, and enters it in the report.
template <typename Run>
void record(Report* report, const ir::Module& module, std::string_view name, Run run) {
  const Clock::time_point start = Clock::now();
  std::string outcome = run();
  if (!report)
    return;
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  report->steps.push_back({std::string(name), std::move(outcome), elapsed.count(), sizeOf(module),
                           report->wantsDumps ? ir::print(module) : ""});
}

std::string outcome(unsigned count, const char* what) {
  return count == 0 ? "" : concat(count, ' ', what);
}

class Pipeline {
public:
  Pipeline(const ir::Module& prepared, const ir::Options& options, const Request& request,
           Report* report)
      : prepared(prepared), request(request), report(report), result{.options = options} {}

  Lowered run() {
    step("select checks", &Pipeline::selectChecks);
    step("breakpoints", &Pipeline::selectBreakpoints);
    optional(Pass::Specialize, &Pipeline::specialize);
    if (isOptimized && request.switches.allows(Pass::Memory) && ir::uses(module, Op::MayAlias))
      step("aliases", &Pipeline::separateArrays);
    optional(Pass::Ranges, &Pipeline::foldRanges);
    optional(Pass::Memory, &Pipeline::applyMemoryFacts);
    if (request.isDraft)
      result.options.effort = chooseEffort();
    const bool isIndependent = areThreadsIndependent(module);
    step("lower checks", &Pipeline::lowerChecks);
    if (isTuned && isIndependent && result.options.launchBounds.empty())
      optional(Pass::Merge, &Pipeline::mergeBlocks);
    if (isTuned && !result.mapping)
      optional(Pass::Unroll, &Pipeline::unroll);
    if (result.mapping) {
      optional(Pass::Atomics, &Pipeline::combineAtomics);
      optional(Pass::Ranges, &Pipeline::foldRanges);
    }
    if (isTuned)
      optional(Pass::Addresses, &Pipeline::splitAddresses);
    optional(Pass::Floats, &Pipeline::cheapenFloats);
    optional(Pass::Narrow, &Pipeline::narrowIntegers);
    if (isTuned && !request.isForHost && !result.options.fastmath)
      optional(Pass::Divisions, &Pipeline::overlapDivisions);
    if (isTuned)
      optional(Pass::Schedule, &Pipeline::scheduleLoops);
    step("parameters", &Pipeline::declareParameters);
    return std::move(result);
  }

private:
  using Action = std::string (Pipeline::*)();

  void step(std::string_view name, Action action) {
    record(report, module, name, [&] { return (this->*action)(); });
  }

  void optional(Pass pass, Action action) {
    if (isOptimized && request.switches.allows(pass))
      step(passNames[static_cast<size_t>(pass)], action);
  }

  Ranges analyze(const Function& function, const Premises& known) {
    Ranges ranges(function, known);
    if (report) {
      report->iterations = std::max(report->iterations, ranges.rounds);
      report->converged &= ranges.converged;
    }
    return ranges;
  }

  /// Runs a pass that counts its changes over each function, and tidies up after it.
  unsigned transform(llvm::function_ref<unsigned(FunctionPointer&)> pass) {
    unsigned total = 0;
    for (FunctionPointer& function : module.functions) {
      const unsigned count = function->isExternal() ? 0 : pass(function);
      if (count != 0)
        simplify(function);
      total += count;
    }
    return total;
  }

  /// A second round sees through what the first has folded, such as the step of a loop.
  unsigned reduce(FunctionPointer& function, const Premises& known) {
    unsigned total = 0;
    for (unsigned round = 0; round < 3 && request.switches.allows(Pass::Ranges); ++round) {
      const Ranges ranges = analyze(*function, known);
      unsigned count = passes::foldRanges(*function, ranges);
      if (count == 0 && request.switches.allows(Pass::Unroll))
        count = unrollLoops(function, ranges, Unrolling::WithoutGrowth);
      if (count == 0)
        break;
      simplify(function);
      total += count;
    }
    return total;
  }

  unsigned unrollAndReduce(FunctionPointer& function, const Premises& known) {
    if (!request.switches.allows(Pass::Unroll))
      return 0;
    const unsigned count = unrollLoops(function, analyze(*function, known), Unrolling::Freely);
    if (count != 0) {
      simplify(function);
      reduce(function, known);
    }
    return count;
  }

  std::string specialize() {
    const auto pass = [&](FunctionPointer& function) {
      return passes::specialize(*function, facts);
    };
    return outcome(transform(pass), "values are compiled in");
  }

  std::string separateArrays() {
    const auto pass = [&](FunctionPointer& function) {
      return passes::separateArrays(*function, module.buffers, facts.isDisjoint);
    };
    return outcome(transform(pass), "copies cannot overlap");
  }

  std::string foldRanges() {
    unsigned count = 0;
    for (FunctionPointer& function : module.functions)
      count += function->isExternal() ? 0 : reduce(function, premises);
    return outcome(count, "operations decided");
  }

  std::string applyMemoryFacts() {
    if (!facts.isDisjoint)
      return "";
    memory = passes::applyMemoryFacts(module);
    if (memory.exclusiveSlots.empty())
      return "";
    return concat(memory.exclusiveSlots.size(), " arrays have no alias; ", memory.readOnlyLoads,
                  " loads are read-only");
  }

  std::string mergeBlocks() {
    unsigned unrolled = 0;
    const auto reduceThread = [&](auto& function, auto& known) { reduce(function, known); };
    const auto unrollThread = [&](auto& function, auto& known) {
      unrolled = unrollAndReduce(function, known);
    };
    const unsigned multiprocessors = request.switches.isEager ? 1 : request.multiprocessors;
    std::optional<Merged> merged =
        passes::mergeBlocks(module.functions[0],
                            {facts, request.switches, multiprocessors, reduceThread, unrollThread});
    if (!merged)
      return "";
    result.mapping = merged->mapping;
    atomicTargets = std::move(merged->atomicTargets);
    premises.limits = {.grid = {merged->mostBlocks, 1, 1}, .block = {Mapping::blockSize, 1, 1}};
    simplify(module.functions[0]);
    return merged->description + (unrolled != 0 ? concat("; ", unrolled, " loops unrolled") : "");
  }

  std::string combineAtomics() { return passes::combineAtomics(module, atomicTargets); }

  std::string unroll() {
    return outcome(unrollAndReduce(module.functions[0], premises), "loops unrolled");
  }

  std::string splitAddresses() {
    const unsigned split = passes::splitAddresses(module.root());
    simplify(module.functions[0]);
    const unsigned aligned = raiseAlignments(module.root(), facts);
    for (ir::Buffer& buffer : module.buffers)
      if (buffer.space == ir::Space::Shared && buffer.size % 16 == 0)
        buffer.alignment = std::max(buffer.alignment, 16U);
    if (split + aligned == 0)
      return "";
    return concat(split, " constants split off; ", aligned, " accesses are more widely aligned");
  }

  std::string cheapenFloats() {
    const auto pass = [&](FunctionPointer& function) {
      if (!usesFloat64(*function))
        return 0U;
      const Ranges ranges = analyze(*function, premises);
      const unsigned count = passes::cheapenFloats(*function, ranges);
      return count + (isTuned ? convertBySubtraction(*function, ranges) : 0);
    };
    return outcome(transform(pass), "float64 operations made cheaper");
  }

  std::string narrowIntegers() {
    const auto pass = [&](FunctionPointer& function) {
      return passes::narrowIntegers(*function, analyze(*function, premises));
    };
    return outcome(transform(pass), "operations are done in 32 bits");
  }

  double mostThreads() const {
    return static_cast<double>(volume(premises.limits.grid)) *
           static_cast<double>(volume(premises.limits.block));
  }

  std::string overlapDivisions() {
    // With many threads, other warps fill the waits.
    if (mostThreads() > 1024.0 * request.multiprocessors)
      return "";
    return outcome(transform(passes::overlapDivisions), "divisions and square roots overlap");
  }

  std::string scheduleLoops() {
    if (ControlFlow(module.root()).loops().empty())
      return "";
    limitUnrolling(module.root(), analyze(module.root(), premises));
    return outcome(issueLoadsEarly(module.root()), "loads are issued earlier");
  }

  ir::Effort chooseEffort() {
    const ThreadProfile profile(module.root(), analyze(module.root(), premises),
                                Box{{{0, 0}, {0, 0}, {0, 0}}});
    // A lone warp issues about every fourth clock, and a busy multiprocessor 64 threads a clock.
    const double clocks =
        profile.mostWork * std::max(4.0, mostThreads() / (64.0 * request.multiprocessors));
    if (clocks <= minimalEffortClocks)
      return ir::Effort::Minimal;
    return clocks <= quickEffortClocks ? ir::Effort::Quick : ir::Effort::Full;
  }

  /// With no debugger to catch it, a breakpoint ends the kernel. Debug builds that others will
  /// launch keep theirs.
  std::string selectBreakpoints() {
    if (request.isDebugged || (request.interface != Interface::Launcher && result.options.debug))
      return {};
    for (const FunctionPointer& function : module.functions)
      for (Block* block : function->blocks)
        std::erase_if(block->insts, [](const Inst* inst) { return inst->is(Op::Breakpoint); });
    return {};
  }

  std::string selectChecks() {
    llvm::SmallVector<ir::CheckKind> wanted{ir::CheckKind::Always};
    if (result.options.checkBounds || result.options.checkAll || isOnHost)
      wanted.push_back(ir::CheckKind::Bounds);
    if (result.options.checkAll)
      wanted.append({ir::CheckKind::ZeroDivisor, ir::CheckKind::Unassigned});
    // Whoever else launches the code also chooses the size of its stack.
    if (request.interface == Interface::Launcher)
      wanted.push_back(ir::CheckKind::Recursion);
    module.buffers = prepared.buffers;
    for (const FunctionPointer& function : prepared.functions) {
      module.functions.push_back(copyFunction(*function));
      dropChecks(*module.functions.back(), prepared.errorSites, wanted);
      removeDeadCode(*module.functions.back());
    }
    if (request.isForHost)
      translatePtx(module);
    return "";
  }

  std::string lowerChecks() {
    result.isCooperative = ir::uses(module, Op::GridSync);
    if (!ir::uses(module, Op::Check))
      return "";
    result.canRaise = request.interface == Interface::Launcher;
    const bool isOutOfLine = isOnHost || result.options.debug;
    const Reporting reporting = isOutOfLine ? Reporting::OutOfLine : Reporting::Shared;
    passes::lowerChecks(module, prepared.errorSites, result.canRaise ? reporting : Reporting::None);
    return "";
  }

  std::string declareParameters() {
    if (request.interface == Interface::Launcher)
      result.parameterSlots = passUsedSlots(module);
    else if (request.interface == Interface::Plain)
      passPlainly(module, request.facts.layout);
    else
      passAsNumba(module, request.facts.layout);
    for (const auto [parameter, slot] : llvm::zip(module.root().parameters, result.parameterSlots))
      parameter->flags |= llvm::is_contained(memory.exclusiveSlots, slot) ? ir::NoAlias : 0;
    // Left alone, the assembler might use more registers than a large block can have.
    const uint32_t threads = result.mapping ? Mapping::blockSize : facts.threadLimit;
    if (threads > Mapping::blockSize && result.options.launchBounds.empty() &&
        result.options.maxRegisters == 0)
      result.options.launchBounds = {threads};
    if (request.interface == Interface::C)
      module.root().convention = ir::Convention::C;
    return "";
  }

  const ir::Module& prepared;
  const Request& request;
  Report* report;
  Lowered result;
  const Facts& facts = request.facts;
  const bool isOptimized = allowsVariants(result.options);
  const bool isOnHost = request.isForHost && !request.switches.isEager;
  /// Code for particular launches on a GPU.
  const bool isTuned = !isOnHost && !facts.slots.empty() && !request.isDraft;
  Premises premises{&facts, limitsOf(facts), {}};
  MemoryFacts memory;
  std::vector<AtomicTarget> atomicTargets;
  ir::Module& module = result.module;
};

} // namespace

ir::Module prepare(const ir::Module& typed, const ir::Options& options, SlotLayout layout,
                   Report* report) {
  ir::Module module;
  record(report, typed, "typed", [] { return ""; });
  record(report, module, "inline", [&] {
    module = inlineCalls(typed, layout, options.debug);
    module.errorSites = typed.errorSites;
    for (FunctionPointer& function : module.functions) {
      if (options.optimize && !options.debug)
        simplify(function);
      else
        function = copyFunction(*function);
    }
    return "";
  });
  return module;
}

Lowered lower(const ir::Module& prepared, const ir::Options& options, const Request& request,
              Report* report) {
  return Pipeline(prepared, options, request, report).run();
}

} // namespace cujit::passes
