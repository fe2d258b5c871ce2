// From a lowered module to GPU code. Nothing here needs a GPU, and callers do not hold the GIL.
//
// A lowered module has no Check and no Hidden instruction.
#pragma once

#include "ir/ir.h"
#include "ir/options.h"

#include <string>

namespace cujit::nvvm {

/// As in sm_90: ten times the major version plus the minor. The letter of sm_90a lies above that.
using Architecture = unsigned;
constexpr unsigned letterShift = 16;

constexpr unsigned withoutLetter(Architecture architecture) {
  return architecture % (1U << letterShift);
}

/// Such as "90a".
inline std::string nameOf(Architecture architecture) {
  const auto letter = static_cast<char>(architecture >> letterShift);
  return std::to_string(withoutLetter(architecture)) + std::string(letter == 0 ? 0 : 1, letter);
}

/// The text that libNVVM is given.
std::string emitNvvmIr(const ir::Module& module, const ir::Options& options,
                       Architecture architecture);

/// If not, the driver can tell how much stack a thread needs.
bool isRecursive(const ir::Module& module);

/// The stack that each thread needs, given the sum of the sizes of all functions' frames.
uint64_t recursionStackBytes(const ir::Module& module, const ir::Options& options,
                             uint64_t frameBytes);

enum class Output : uint8_t { Ptx, LtoIr };

std::string compileNvvmIr(const std::string& text, const ir::Options& options,
                          Architecture architecture, Output output = Output::Ptx);

enum class InputKind : uint8_t { Ptx, Cubin, Fatbin, Object, Archive, LtoIr };

struct LinkInput {
  InputKind kind;
  std::string name;
  std::string data;
};

struct Cubin {
  std::string image;
  /// The assembler's report of registers, spills and shared memory, if it was asked for.
  std::string log;
};

Cubin link(llvm::ArrayRef<LinkInput> inputs, const ir::Options& options, Architecture architecture,
           bool wantLog = false);

/// The PTX that link-time optimisation makes of LTO-IR.
std::string linkToPtx(llvm::ArrayRef<LinkInput> inputs, const ir::Options& options,
                      Architecture architecture);

/// nvJitLink assembles PTX as if other code might be linked to it, and so makes slower calls and
/// atomics than from LTO IR. But it reads LTO IR only from a libNVVM that is no newer than itself.
bool canLinkOwnLtoIr();

/// Whether libNVVM, libdevice and nvJitLink can all be found.
bool isToolchainPresent();

/// Returns at once. nvJitLink's first use costs several times a later one, so the first call has
/// another thread pay that while libNVVM works.
void warmUp(Architecture architecture);

/// The process must not exit or fork in the middle of a warm-up.
void finishWarmUp();

} // namespace cujit::nvvm
