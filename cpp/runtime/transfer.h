// Copies between arrays on the host and on a device, with any strides on either side.
#pragma once

#include "runtime/context.h"

namespace cujit::runtime {

struct DeviceView {
  Buffer& buffer;
  Address data;
  Extents strides;
};

struct HostView {
  /// Keeps the memory valid.
  py::handle owner;
  Address data;
  Extents strides;
};

/// What both sides of a copy share.
struct Elements {
  Extents shape;
  int64_t itemsize;

  bool isEmpty() const { return itemsize == 0 || llvm::is_contained(shape, 0); }
};

// A copy to or from pinned memory on a named stream is only queued. Every other upload has read
// the host's memory when it returns, and every other download has written it. Neither raises a
// kernel's error.
void upload(Queue queue, const DeviceView& to, const HostView& from, Elements elements);
void download(Queue queue, const HostView& to, const DeviceView& from, Elements elements);

/// The two may overlap. If `from` is on another GPU, the copy has finished on return.
void copyOnDevice(Queue queue, const DeviceView& to, const DeviceView& from, Elements elements);

void fill(Queue queue, Buffer& buffer, Address address, uint8_t byte, uint64_t bytes);

/// A graph copies each time it runs, which the device can do only with pinned, gapless memory.
/// Throws ValueError for any other.
void requireCapturable(Context& context, const HostView& view, Elements elements);

} // namespace cujit::runtime
