#include "cpu/optimize.h"

#include "cpu/block_loops.h"
#include "cpu/jit.h"
#include "cpu/simd/phases.h"
#include "cpu/ticks.h"

#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>
#include <llvm/Transforms/Utils/LowerSwitch.h>

namespace cujit::cpu {
namespace {

constexpr unsigned shortLoopRounds = 1024;

class Optimizer {
public:
  Optimizer(llvm::Module& module, llvm::TargetMachine& machine)
      : module(module), passes(&machine, tuning()) {
    passes.registerModuleAnalyses(moduleAnalyses);
    passes.registerCGSCCAnalyses(callGraphAnalyses);
    passes.registerFunctionAnalyses(functionAnalyses);
    passes.registerLoopAnalyses(loopAnalyses);
    passes.crossRegisterProxies(loopAnalyses, functionAnalyses, callGraphAnalyses, moduleAnalyses);
  }

  void simplify() {
    for (llvm::Function& function : module) {
      // Loops that became calls of memset could no longer be spread over lanes.
      if (!function.isDeclaration())
        function.addFnAttr("no-builtins");
    }
    passes
        .buildModuleSimplificationPipeline(llvm::OptimizationLevel::O2,
                                           llvm::ThinOrFullLTOPhase::None)
        .run(module, moduleAnalyses);
    moduleAnalyses.clear();
  }

  void simplifyFunction(llvm::Function& function) {
    passes
        .buildFunctionSimplificationPipeline(llvm::OptimizationLevel::O1,
                                             llvm::ThinOrFullLTOPhase::None)
        .run(function, functionAnalyses);
    functionAnalyses.clear();
  }

  void finishScalarCode() {
    passes
        .buildModuleOptimizationPipeline(llvm::OptimizationLevel::O2,
                                         llvm::ThinOrFullLTOPhase::None)
        .run(module, moduleAnalyses);
    moduleAnalyses.clear();
  }

  void normalizeLoops(llvm::Function& function) {
    simd::removeHints(function);
    llvm::FunctionPassManager manager;
    manager.addPass(llvm::LowerSwitchPass());
    manager.addPass(llvm::LoopSimplifyPass());
    manager.addPass(llvm::LCSSAPass());
    manager.run(function, functionAnalyses);
    functionAnalyses.clear();
  }

  void allowInterruption(llvm::Function& function) {
    const llvm::LoopInfo& loops = functionAnalyses.getResult<llvm::LoopAnalysis>(function);
    auto& evolution = functionAnalyses.getResult<llvm::ScalarEvolutionAnalysis>(function);
    insertTicks(function, [&](const llvm::BasicBlock& header) {
      const llvm::Loop* loop = loops.getLoopFor(&header);
      if (!loop || loop->getHeader() != &header || !loop->isInnermost())
        return false;
      const unsigned rounds = evolution.getSmallConstantMaxTripCount(loop);
      return rounds != 0 && rounds <= shortLoopRounds;
    });
    functionAnalyses.clear();
  }

private:
  static llvm::PipelineTuningOptions tuning() {
    llvm::PipelineTuningOptions options;
    options.LoopVectorization = options.SLPVectorization = true;
    return options;
  }

  llvm::Module& module;
  llvm::LoopAnalysisManager loopAnalyses;
  llvm::FunctionAnalysisManager functionAnalyses;
  llvm::CGSCCAnalysisManager callGraphAnalyses;
  llvm::ModuleAnalysisManager moduleAnalyses;
  llvm::PassBuilder passes;
};

unsigned maskedVectorBits(const llvm::TargetMachine& machine) {
  if (!machine.getTargetTriple().isX86())
    return 0;
  const llvm::MCSubtargetInfo& processor = *machine.getMCSubtargetInfo();
  if (processor.checkFeatures("+avx512bw"))
    return 512;
  return processor.checkFeatures("+avx2") ? 256 : 0;
}

/// No other processor sees a block's shared memory. Until lanes have been taken apart, though,
/// such an update has to stay in one piece.
void unlockSharedAtomics(llvm::Function& function) {
  for (llvm::Instruction& inst : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!inst.isAtomic() || llvm::getAtomicSyncScopeID(&inst) != llvm::SyncScope::SingleThread)
      continue;
    if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&inst))
      llvm::lowerAtomicRMWInst(update);
    else if (auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&inst))
      llvm::lowerAtomicCmpXchgInst(swap);
  }
}

/// Returns the axis that the loops follow, and the number of lanes.
std::pair<unsigned, unsigned> loopOverThreads(llvm::Module& module, Optimizer& optimizer,
                                              const Traits& traits, const Dim3& block,
                                              unsigned vectorBits) {
  llvm::Function& thread = *module.getFunction(symbols::threadEntry);
  optimizer.normalizeLoops(thread);
  const simd::Plan plan = simd::planGroups(thread, traits, block, vectorBits);
  if (plan.group) {
    thread.deleteBody();
    verify(module);
  } else if (traits.threadsWait()) {
    return {};
  }
  // The fewer values there are, the fewer have to be kept across pauses.
  if (plan.group && simd::pauses(*plan.group))
    optimizer.simplifyFunction(*plan.group);
  addBlocksEntry(thread, plan, traits);
  verify(module);
  optimizer.simplify();
  if (!plan.group)
    optimizer.finishScalarCode();
  return {plan.axis, plan.group ? plan.width : 0};
}

} // namespace

Code compileOptimized(llvm::Module& module, const Traits& traits, const Dim3& block) {
  const auto machine = hostMachine(Tier::Optimized);
  llvm::StripDebugInfo(module);
  Optimizer optimizer(module, *machine);
  optimizer.simplify();
  const auto [axis, lanes] =
      traits.needsFibers || traits.isChecked
          ? std::pair(0U, 0U)
          : loopOverThreads(module, optimizer, traits, block, maskedVectorBits(*machine));
  for (llvm::Function& function : module) {
    if (function.isDeclaration())
      continue;
    unlockSharedAtomics(function);
    optimizer.allowInterruption(function);
  }

  Code code = load(module, *machine);
  code.axis = axis;
  code.lanes = lanes;
  return code;
}

} // namespace cujit::cpu
