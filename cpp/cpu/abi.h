// What generated code and the CPU runtime know of each other.
#pragma once

#include "support/launch_shape.h"

#include <cstddef>

namespace cujit::cpu {

/// Constant while a thread runs.
struct Context {
  const uint64_t* slots = nullptr;
  /// The block's static shared memory, and then its dynamic shared memory.
  std::byte* shared = nullptr;
  LaunchShape shape;
};

constexpr unsigned sharedAlignment = 4096;

/// Every function's trailing parameters, and all of a ThreadEntry's.
enum ContextParameter : uint8_t {
  ContextPointer,
  FirstThreadIndex,
  FirstBlockIndex = FirstThreadIndex + 3,
  ContextParameterCount = FirstBlockIndex + 3,
};

using ThreadEntry = void(Context*, uint32_t threadX, uint32_t threadY, uint32_t threadZ,
                         uint32_t blockX, uint32_t blockY, uint32_t blockZ);

/// Runs `count` whole blocks, from this one onward along Code::axis.
using BlocksEntry = void(Context*, uint32_t blockX, uint32_t blockY, uint32_t blockZ,
                         uint32_t count);

enum class Access : uint8_t { Read, Write, Atomic };

/// The functions of runtime_calls.cpp. A site is a position in Traits::sites.
namespace symbols {
constexpr const char* threadEntry = "cujit.thread";
constexpr const char* blocksEntry = "cujit.blocks";
constexpr const char* barrier = "cujit.barrier";
constexpr const char* warp = "cujit.warp";
constexpr const char* strandWarp = "cujit.strandWarp";
constexpr const char* gridSync = "cujit.gridSync";
constexpr const char* poll = "cujit.poll";
constexpr const char* tick = "cujit.tick";
constexpr const char* stackRoom = "cujit.stackRoom";
constexpr const char* shouldStop = "cujit.shouldStop";
constexpr const char* print = "cujit.print";
constexpr const char* noteAccess = "cujit.noteAccess";
constexpr const char* noteLocal = "cujit.noteLocal";
constexpr const char* notePosition = "cujit.notePosition";
constexpr const char* noteEnd = "cujit.noteEnd";
/// Followed by a libdevice name. LLVM would rewrite calls to names that it knows.
constexpr const char* mathPrefix = "cujit.math.";
} // namespace symbols

} // namespace cujit::cpu
