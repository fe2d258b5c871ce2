// Reshaping and transposing device arrays, by NumPy's rules.
#pragma once

#include "launch/device_array.h"

namespace cujit::launch {

/// With `axes` None, they are reversed.
DeviceArray transposed(const DeviceArray& array, py::handle axes);

/// The same elements, in C order, in a shape where one extent may be -1. Nothing if an axis would
/// have to step over a gap.
std::optional<DeviceArray> reshaped(const DeviceArray& array, py::handle shape);

} // namespace cujit::launch
