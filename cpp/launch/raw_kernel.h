#pragma once

#include "launch/configuration.h"
#include "runtime/context.h"

namespace cujit::launch {

/// Code that cujit did not compile: a cubin, a fatbin or PTX.
class RawModule {
public:
  explicit RawModule(std::string image) : image(std::move(image)) {}

  /// Loads it on first use.
  const runtime::ForeignModule& in(runtime::Context& context);

private:
  std::string image;
  std::map<const runtime::Context*, std::unique_ptr<runtime::ForeignModule>> loaded;
};

/// One entry of such a module.
class RawKernel {
public:
  /// Loads it in the current context.
  RawKernel(std::shared_ptr<RawModule> module, std::string entry,
            std::vector<uint32_t> parameterBytes);

  /// Each value is `bytes` of its parameter's size, or an array, which is passed as its address.
  /// NumPy arrays are copied in and back.
  void launch(const Configuration& configuration, const py::sequence& values);

  std::shared_ptr<runtime::LoadedKernel> kernelIn(runtime::Context& context);

private:
  std::shared_ptr<RawModule> module;
  compiler::Executable code;
  std::vector<uint32_t> parameterBytes;
  std::map<const runtime::Context*, std::shared_ptr<runtime::LoadedKernel>> loaded;
};

} // namespace cujit::launch
