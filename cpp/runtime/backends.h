// The two implementations of Device.
#pragma once

#include "runtime/device.h"

namespace cujit::runtime {

/// `context` is the GPU's primary context, already retained.
std::unique_ptr<Device> makeCudaDevice(int ordinal, Handle context);

std::unique_ptr<Device> makeCpuDevice();

// These need no context, which takes long to create and holds GPU memory.
std::string gpuName(int ordinal);
int gpuAttribute(int ordinal, int number);

} // namespace cujit::runtime
