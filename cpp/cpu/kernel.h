// A lowered module compiled for the host's processor. Callers do not hold the GIL.
#pragma once

#include "ir/ir.h"
#include "ir/options.h"
#include "support/launch_shape.h"

#include <memory>

namespace cujit::cpu {

class Kernel {
public:
  /// The root's parameter i is read from slot `parameterSlots[i]` of each launch.
  static std::unique_ptr<Kernel> compile(const ir::Module& module, const ir::Options& options,
                                         llvm::ArrayRef<uint32_t> parameterSlots);
  virtual ~Kernel() = default;

  /// Runs the whole grid on all cores, and returns when it has finished and its output is flushed.
  /// Throws Error on a deadlock, and when `interrupted`, polled on the calling thread, says so.
  virtual void run(const LaunchShape& shape, const uint64_t* slots,
                   bool (*interrupted)()) const = 0;

  /// The form of its best code so far, in a few words.
  virtual std::string form() const = 0;
  virtual uint64_t staticSharedBytes() const = 0;
  virtual uint64_t localBytes() const = 0;
};

/// The LLVM IR that Kernel::compile starts from.
std::string emitLlvmIr(const ir::Module& module, const ir::Options& options);

/// How many threads run blocks.
unsigned workerCount();

} // namespace cujit::cpu
