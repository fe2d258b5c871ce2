#pragma once

#include <cstdint>

namespace cujit::nvvm {

enum AddressSpace : uint8_t { GlobalSpace = 1, SharedSpace = 3, ConstantSpace = 4 };

} // namespace cujit::nvvm
