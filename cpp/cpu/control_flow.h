// What the CPU target needs to know about a function before it lowers it.
#pragma once

#include "ir/ir.h"

#include <llvm/ADT/DenseSet.h>

namespace cujit::cpu {

/// The functions that are called only on the way to an Abort.
llvm::DenseSet<const ir::Function*> findReporters(const ir::Module& module);

/// The instructions at which a thread may be waiting for another, and so has to let others run.
llvm::DenseSet<const ir::Inst*> findPolling(const ir::Function& function, bool mayBeCalledInLoop);

/// The blocks that show a thread to be still at work, rather than on its way out.
std::vector<const ir::Block*> landmarks(const ir::Function& function);

/// Whether a Return stands for the end of the function, and not for a `return` statement.
bool fallsOffTheEnd(const ir::Function& function, const ir::Inst& exit);

/// Whether what an atomic returns can steer a thread, as it does in a lock.
bool readsAtomics(const ir::Function& function);

/// The blocks that come after a barrier or warp operation and cannot lead back to it.
std::vector<const ir::Block*> blocksPast(const ir::Inst& sync);

} // namespace cujit::cpu
