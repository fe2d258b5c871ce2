#include "cpu/optimize.h"

#include "cpu/jit.h"
#include "cpu/ticks.h"

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace cujit::cpu {

Code compileOptimized(llvm::Module& module, const Traits&, const Dim3&) {
  const auto machine = hostMachine(Effort::Full);
  for (llvm::Function& function : module) {
    if (!function.isDeclaration())
      insertTicks(function, [](const llvm::BasicBlock&) { return false; });
  }
  return load(module, *machine);
}

} // namespace cujit::cpu
