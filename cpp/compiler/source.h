// Compiling one variant. Nothing here touches Python, so any thread may do it without the GIL.
#pragma once

#include "cpu/kernel.h"
#include "nvvm/backend.h"
#include "passes/pipeline.h"

namespace cujit::compiler {

struct Program;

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
  std::optional<passes::Mapping> mapping;
  bool canRaise = false;
  bool isCooperative = false;
  bool isFromDisk = false;
};

/// What all the variants of a program are compiled from.
struct Source {
  explicit Source(const Program& program, passes::Report* report = nullptr);

  passes::SlotLayout layout;
  std::vector<std::string> argumentNames;
  ir::Options options;
  std::vector<nvvm::LinkInput> linkInputs;
  ir::Module module;
};

enum class Format : uint8_t { Ir, Llvm, Ptx, LtoIr, Cubin };

std::string emit(const Source& source, const passes::Lowered& lowered, Format format,
                 Target target);

/// What a GPU's assembler made of a kernel.
struct Resources {
  uint64_t registers = 0;
  uint64_t spilledBytes = 0;
  uint64_t sharedBytes = 0;
  uint64_t localBytes = 0;
};

/// Compiles to the end, and adds the back end's stages to the report. A device function has no
/// resources until it is linked into a kernel.
std::optional<Resources> measure(const Source& source, const passes::Lowered& lowered,
                                 nvvm::Architecture architecture, passes::Report& report);

/// For a GPU, the disk cache is tried first.
std::shared_ptr<const Executable> compile(const Source& source, passes::Request request,
                                          Target target);

} // namespace cujit::compiler
