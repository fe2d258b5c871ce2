// How the CPU runtime's errors name places and threads.
#pragma once

#include "support/error.h"
#include "support/launch_shape.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::cpu {

/// Threads are ranked with x varying fastest, as warps are formed.
inline Dim3 threadIndex(const LaunchShape& shape, uint32_t rank) {
  const auto [width, height, depth] = shape.block;
  if (rank < width)
    return {rank, 0, 0};
  return {rank % width, rank / width % height, rank / width / height};
}

inline std::string describe(const Dim3& index) {
  return concat('(', index[0], ", ", index[1], ", ", index[2], ')');
}

inline std::string describe(const Location& location) {
  return location ? concat("File \"", location.function->file, "\", line ", location.line, ", in ",
                           location.function->name)
                  : "An unknown line";
}

inline std::string describeMask(uint32_t mask) {
  return "0x" + llvm::utohexstr(mask, /*LowerCase=*/true, 8);
}

} // namespace cujit::cpu
