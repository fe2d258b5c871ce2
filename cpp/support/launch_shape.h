#pragma once

#include <array>
#include <cstdint>

namespace cujit {

using Dim3 = std::array<uint32_t, 3>;

inline uint64_t volume(const Dim3& dim) { return uint64_t{dim[0]} * dim[1] * dim[2]; }

struct LaunchShape {
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  uint32_t dynamicSharedBytes = 0;
};

} // namespace cujit
