#include "passes/pipeline.h"

#include "ir/effects.h"
#include "ir/printer.h"
#include "passes/checks.h"
#include "passes/inline_calls.h"
#include "passes/parameters.h"
#include "passes/ptx/translate.h"
#include "passes/simplify.h"

#include <chrono>

namespace cujit::passes {
namespace {

using Clock = std::chrono::steady_clock;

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

class Pipeline {
public:
  Pipeline(const ir::Module& prepared, const ir::Options& options, const Request& request,
           Report* report)
      : prepared(prepared), request(request), report(report), result{.options = options} {}

  Lowered run() {
    step("select checks", &Pipeline::selectChecks);
    step("breakpoints", &Pipeline::selectBreakpoints);
    step("lower checks", &Pipeline::lowerChecks);
    step("parameters", &Pipeline::declareParameters);
    return std::move(result);
  }

private:
  using Action = std::string (Pipeline::*)();

  void step(std::string_view name, Action action) {
    record(report, module, name, [&] { return (this->*action)(); });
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
    if (result.options.checkBounds || result.options.checkAll || request.isForHost)
      wanted.push_back(ir::CheckKind::Bounds);
    if (result.options.checkAll)
      wanted.append({ir::CheckKind::ZeroDivisor, ir::CheckKind::Unassigned});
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
    const bool isOutOfLine = request.isForHost || result.options.debug;
    const Reporting reporting = isOutOfLine ? Reporting::OutOfLine : Reporting::Shared;
    passes::lowerChecks(module, prepared.errorSites, result.canRaise ? reporting : Reporting::None);
    return "";
  }

  std::string declareParameters() {
    if (request.interface == Interface::Launcher)
      result.parameterSlots = passUsedSlots(module);
    else
      passAsNumba(module, request.facts.layout);
    if (request.interface == Interface::C)
      module.root().convention = ir::Convention::C;
    return "";
  }

  const ir::Module& prepared;
  const Request& request;
  Report* report;
  Lowered result;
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
