#pragma once

#include "runtime/device.h"

namespace cujit::runtime {

/// `code.cubin` may be anything that the driver loads: a cubin, a fatbin or PTX.
std::unique_ptr<Kernel> loadCudaKernel(Handle context, int multiprocessors,
                                       const compiler::Executable& code);

std::unique_ptr<ForeignModule> loadCudaModule(Handle context, int multiprocessors,
                                              const std::string& image);

/// Copies between device arrays of any strides.
class StridedCopier {
public:
  StridedCopier(Handle context, int multiprocessors);

  void copy(const CopyPlan& plan, Handle stream);

private:
  void launch(Address to, Address from, llvm::ArrayRef<CopyPlan::Axis> axes, int64_t unitBytes,
              Handle stream);

  std::unique_ptr<Kernel> kernel;
};

} // namespace cujit::runtime
