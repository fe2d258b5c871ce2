// GPU memory shared with other processes.
#pragma once

#include "runtime/context.h"

namespace cujit::runtime {

/// The handle of the allocation that holds `address`, and the address's offset in it. Work queued
/// on the buffer has finished by then, since another process has no way to wait for it.
std::pair<std::string, uint64_t> exportIpcHandle(Buffer& buffer, Address address);

/// The buffer starts `offset` bytes into the allocation.
std::shared_ptr<Buffer> openIpcHandle(Context& context, const std::string& handle, uint64_t offset,
                                      uint64_t size);

} // namespace cujit::runtime
