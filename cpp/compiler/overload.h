// One signature of a kernel: typed once, then compiled for each target that launches it.
#pragma once

#include "compiler/program.h"
#include "cpu/kernel.h"
#include "support/launch_shape.h"

namespace cujit::compiler {

/// Where code is to run: a GPU's nvvm::Architecture, or hostProcessor.
using Target = unsigned;
constexpr Target hostProcessor = 0;

/// Code for one target, ready to be loaded.
struct Executable {
  std::string entry;
  std::string cubin;
  std::unique_ptr<cpu::Kernel> hostKernel;
  /// The launch slot that each of the entry's parameters is read from.
  std::vector<uint32_t> parameterSlots;
  bool canRaise = false;
  bool isCooperative = false;
};

class Overload {
public:
  /// Needs the GIL.
  explicit Overload(std::shared_ptr<Program> program);

  const Program& program() const { return *typed; }

  /// How many slots precede the arguments' parts: see ir::HiddenSlot.
  size_t hiddenSlotCount() const;

  /// Whether the kernel can write through the pointer in this slot.
  bool writesThrough(size_t slot) const { return written[slot]; }

  /// Compiles on first use, and releases the GIL meanwhile.
  std::shared_ptr<const Executable> executable(Target target);

private:
  std::shared_ptr<Program> typed;
  std::vector<bool> written;
  std::mutex compiling;
  std::map<Target, std::shared_ptr<const Executable>> executables;
};

} // namespace cujit::compiler
