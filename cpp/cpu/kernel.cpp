// Most launches on the CPU are small tests, for which compiling is the whole cost. So a kernel
// starts with code that is quick to make, and is optimised once it has proved to be worth that.
#include "cpu/kernel.h"

#include "codegen/lowering.h"
#include "cpu/cpu_target.h"
#include "cpu/entry.h"
#include "cpu/jit.h"
#include "cpu/optimize.h"
#include "cpu/thread_pool.h"
#include "cpu/ticks.h"
#include "cpu/warp.h"
#include "cpu/worker.h"
#include "ir/effects.h"
#include "support/debugger.h"
#include "support/error.h"

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <chrono>
#include <cstdio>

namespace cujit::cpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto hotAfter = 5ms;
constexpr double threadsWorthOptimizing = 1 << 18;
constexpr auto worthSharing = 20us;
constexpr auto interruptionPeriod = 20ms;

enum class Policy : uint8_t { WhenHot, Never, Always };

/// Passes leave a breakpoint in only for a debugger.
bool isUnderDebugger(const ir::Module& module, const ir::Options& options) {
  return ir::uses(module, ir::Op::Breakpoint) ||
         ((options.debug || options.lineinfo) && attachedDebugger() != Debugger::None);
}

Policy policyFor(const ir::Options& options) {
  const char* setting = std::getenv("CUJIT_CPU_OPTIMIZE"); // NOLINT(concurrency-mt-unsafe)
  const std::string_view choice = setting ? setting : "";
  if (!choice.empty() && choice != "0" && choice != "1")
    throw Error("ValueError", concat("CUJIT_CPU_OPTIMIZE must be 0 or 1, not '", choice, "'."));
  if (options.debug || !options.optimize || choice == "0")
    return Policy::Never;
  return choice == "1" ? Policy::Always : Policy::WhenHot;
}

struct Lowered {
  Lowered(const ir::Module& source, const ir::Options& options, Traits& traits) {
    context.setDiscardValueNames(true);
    targetHost(module);
    CpuTarget target(source, options, traits);
    root = codegen::lowerModule(source, options, target, module);
  }

  llvm::LLVMContext context;
  llvm::Module module{"cujit", context};
  llvm::Function* root;
};

class TieredKernel final : public Kernel {
public:
  TieredKernel(const ir::Module& module, const ir::Options& options,
               llvm::ArrayRef<uint32_t> parameterSlots)
      : isDebugged(isUnderDebugger(module, options)),
        policy(isDebugged ? Policy::Never : policyFor(options)),
        lowered(std::make_unique<Lowered>(module, options, traits)) {
    addThreadEntry(*lowered->root, parameterSlots);
    verify(lowered->module);
  }

  void run(const LaunchShape& shape, const uint64_t* slots, bool (*interrupted)()) const override;
  std::string form() const override;
  uint64_t staticSharedBytes() const override { return traits.staticSharedBytes; }
  uint64_t localBytes() const override { return traits.localBytes; }

private:
  const Code& codeFor(const LaunchShape& shape, bool isHot) const;
  bool isForWarpsAlongX() const { return traits.hasWarpOperations && optimized->blocks; }
  unsigned workersFor(const LaunchShape& shape, double threads) const;

  Traits traits;
  /// Then blocks run one after another, so that stepping stays with one thread.
  const bool isDebugged;
  const Policy policy;
  mutable std::mutex compiling;
  /// Dropped once the last code has been made from it.
  mutable std::unique_ptr<Lowered> lowered;
  mutable std::optional<Code> quick;
  mutable std::optional<Code> optimized;
  mutable std::atomic<Clock::rep> timeSpent = 0;
  /// As measured by the last launch. Zero before it.
  mutable std::atomic<double> secondsPerThread = 0;
};

const Code& TieredKernel::codeFor(const LaunchShape& shape, bool isHot) const {
  const std::scoped_lock lock(compiling);
  if (!optimized && (policy == Policy::Always || (policy == Policy::WhenHot && isHot))) {
    optimized = compileOptimized(*llvm::CloneModule(lowered->module), traits, shape.block);
    if (!isForWarpsAlongX())
      lowered.reset();
  }
  if (optimized && (!isForWarpsAlongX() || hasWarpsAlongX(shape.block)))
    return *optimized;
  if (!quick) {
    const std::unique_ptr<llvm::Module> module = llvm::CloneModule(lowered->module);
    for (llvm::Function& function : *module) {
      if (!function.isDeclaration())
        insertTicks(function, [](const llvm::BasicBlock&) { return false; });
    }
    quick = load(*module, *hostMachine(Tier::Quick));
  }
  return *quick;
}

std::string TieredKernel::form() const {
  const std::scoped_lock lock(compiling);
  if (!optimized)
    return "unoptimised";
  if (!optimized->blocks)
    return "fibers";
  const std::string loops = traits.hasBarriers ? "loops between barriers" : "loops";
  return optimized->lanes == 0
             ? loops
             : concat(loops, ", ", optimized->lanes, " lanes along ", "xyz"[optimized->axis]);
}

unsigned TieredKernel::workersFor(const LaunchShape& shape, double threads) const {
  const std::chrono::duration<double> expected(secondsPerThread * threads);
  if (isDebugged || (expected != 0s && expected < worthSharing))
    return 1;
  return static_cast<unsigned>(std::min<uint64_t>(workerCount(), volume(shape.grid)));
}

void TieredKernel::run(const LaunchShape& shape, const uint64_t* slots,
                       bool (*interrupted)()) const {
  const double threads =
      static_cast<double>(volume(shape.grid)) * static_cast<double>(volume(shape.block));
  const Clock::duration spentBefore(timeSpent);
  const Code& code = codeFor(shape, spentBefore > hotAfter || threads >= threadsWorthOptimizing);
  Grid grid(traits, code, shape, slots, workersFor(shape, threads));

  const Clock::time_point start = Clock::now();
  Clock::time_point nextPoll = start + interruptionPeriod;
  const auto pollInterruption = [&] {
    nextPoll = Clock::now() + interruptionPeriod;
    if (interrupted && !grid.hasFailed() && interrupted())
      grid.fail(std::make_exception_ptr(Error("KeyboardInterrupt", "")));
  };
  bool mayImprove = true;
  const auto checkIn = [&] {
    const Clock::time_point now = Clock::now();
    if (now > nextPoll)
      pollInterruption();
    if (spentBefore + (now - start) > hotAfter && grid.hasBlocksLeft() &&
        std::exchange(mayImprove, false))
      grid.code = &codeFor(shape, /*isHot=*/true);
  };
  runTogether(
      grid.workers - 1, [&] { work(grid, [] {}); }, [&] { work(grid, checkIn); }, pollInterruption);

  const Clock::duration spent = Clock::now() - start;
  timeSpent += spent.count();
  secondsPerThread = std::chrono::duration<double>(spent).count() * grid.workers / threads;
  if (traits.prints)
    std::fflush(stdout);
  grid.throwIfFailed();
}

} // namespace

std::unique_ptr<Kernel> Kernel::compile(const ir::Module& module, const ir::Options& options,
                                        llvm::ArrayRef<uint32_t> parameterSlots) {
  return std::make_unique<TieredKernel>(module, options, parameterSlots);
}

std::string emitLlvmIr(const ir::Module& module, const ir::Options& options) {
  Traits traits;
  const Lowered lowered(module, options, traits);
  std::string text;
  llvm::raw_string_ostream(text) << lowered.module;
  return text;
}

} // namespace cujit::cpu
