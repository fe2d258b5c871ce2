#include "runtime/transfer.h"

#include "runtime/staging.h"
#include "runtime/submission.h"
#include "support/error.h"
#include "support/gil.h"

#include <llvm/ADT/Sequence.h>

namespace cujit::runtime {
namespace {

template <typename To, typename From>
CopyPlan planBetween(const To& to, const From& from, Elements elements) {
  return planCopy(to.data, to.strides, from.data, from.strides, elements.shape, elements.itemsize);
}

template <typename View>
Span spanOf(const View& view, Elements elements) {
  return runtime::spanOf(view.data, elements.shape, view.strides, elements.itemsize);
}

/// Both sides of a copy laid out alike and without gaps, so that it crosses the link as one run.
struct Packing {
  Packing(Elements elements, Extents model, Extents source)
      : strides(compactStrides(elements.shape, elements.itemsize, model, source)),
        bytes(spanOf(HostView{{}, 0, strides}, elements).size()) {}

  bool fits(Extents other, Extents shape) const {
    return llvm::all_of(llvm::seq(shape.size()), [&](size_t axis) {
      return shape[axis] == 1 || other[axis] == strides[axis];
    });
  }

  Strides strides;
  int64_t bytes;
};

/// The host's own order if it has no gaps, since the device is the faster at rearranging.
Packing packingFor(const HostView& host, const DeviceView& device, Extents source,
                   Elements elements) {
  Packing packing(elements, host.strides, source);
  if (packing.fits(host.strides, elements.shape))
    return packing;
  return {elements, device.strides, source};
}

void enqueueCopy(Queue queue, const CopyPlan& plan, llvm::ArrayRef<Buffer*> buffers,
                 py::handle hostOwner = {}) {
  Submission submission(queue);
  for (Buffer* buffer : buffers)
    submission.use(*buffer);
  if (hostOwner && (queue.stream.context.isGpu() || submission.isCaptured()))
    submission.keepAlive(keeperOf(py::reinterpret_borrow<py::object>(hostOwner)));
  submission.run([&](Handle stream) { queue.stream.context.device.copy(plan, stream); });
}

bool isPinned(Context& context, Address address, int64_t bytes) {
  return context.device.locate(address).memory != Memory::Pageable &&
         context.device.locate(address + bytes - 1).memory != Memory::Pageable;
}

/// The copy of one run between the host and the device.
void crossLink(Queue queue, Buffer& buffer, const CopyPlan& plan, const HostView& host) {
  const bool isUpload = plan.from == host.data;
  if (isPinned(queue.stream.context, host.data, plan.runBytes)) {
    enqueueCopy(queue, plan, {&buffer}, host.owner);
    if (!queue.isNamed && !queue.stream.isCapturing())
      queue.stream.finish();
  } else if (isUpload) {
    uploadPageable(queue, buffer, plan);
  } else {
    downloadPageable(queue, buffer, plan);
  }
}

void copyWithoutGil(const CopyPlan& plan) {
  const ReleasedGil released;
  copyOnHost(plan);
}

/// On the CPU, host memory is device memory.
template <typename To, typename From>
void copyOnCpu(Queue queue, Buffer& buffer, py::handle hostOwner, const To& to, const From& from,
               Elements elements) {
  if (spanOf(to, elements).overlaps(spanOf(from, elements)))
    copyOnDevice(queue, {buffer, to.data, to.strides}, {buffer, from.data, from.strides}, elements);
  else
    enqueueCopy(queue, planBetween(to, from, elements), {&buffer}, hostOwner);
}

/// Calls `send` with the place where packed elements are to arrive, and spreads them from there.
void receive(Queue queue, const DeviceView& to, const Packing& packing, Elements elements,
             llvm::function_ref<void(Buffer&, Address)> send) {
  if (packing.fits(to.strides, elements.shape)) {
    send(to.buffer, to.data);
    return;
  }
  const auto arrived = queue.stream.context.allocate(packing.bytes, queue.stream);
  send(*arrived, arrived->address);
  copyOnDevice(queue, to, {*arrived, arrived->address, packing.strides}, elements);
}

/// False if there is nothing to copy.
bool prepare(Queue queue, const DeviceView& device, const HostView& host, Elements elements) {
  device.buffer.requireUsableIn(queue.stream.context);
  if (elements.isEmpty())
    return false;
  if (queue.stream.isCapturing())
    requireCapturable(queue.stream.context, host, elements);
  return true;
}

/// The source is gathered on its own GPU, and scattered on the other.
void copyBetweenGpus(Queue queue, const DeviceView& to, const DeviceView& from, Elements elements) {
  Context& home = from.buffer.context;
  queue.stream.context.refuseWhileRecording("copy between GPUs");
  const Packing packing(elements, to.strides, from.strides);
  std::shared_ptr<Buffer> gathered;
  if (!packing.fits(from.strides, elements.shape)) {
    gathered = home.allocate(packing.bytes, home.defaultStream());
    copyOnDevice({home.defaultStream(), false}, {*gathered, gathered->address, packing.strides},
                 from, elements);
  }
  (gathered ? *gathered : from.buffer).finish();
  receive(queue, to, packing, elements, [&](Buffer& buffer, Address address) {
    enqueueCopy(queue, {address, gathered ? gathered->address : from.data, packing.bytes},
                {&buffer});
    queue.stream.finish();
  });
}

} // namespace

void upload(Queue queue, const DeviceView& to, const HostView& from, Elements elements) {
  if (!prepare(queue, to, from, elements))
    return;
  if (!queue.stream.context.isGpu()) {
    copyOnCpu(queue, to.buffer, from.owner, to, from, elements);
    return;
  }
  const Packing packing = packingFor(from, to, from.strides, elements);
  HostView source{from.owner, from.data, packing.strides};
  std::unique_ptr<char[]> packed; // NOLINT(modernize-avoid-c-arrays): uninitialised bytes.
  if (!packing.fits(from.strides, elements.shape)) {
    packed.reset(new char[packing.bytes]);
    source.data = addressOf(packed.get());
    copyWithoutGil(planBetween(source, from, elements));
  }
  receive(queue, to, packing, elements, [&](Buffer& buffer, Address address) {
    crossLink(queue, buffer, {address, source.data, packing.bytes}, source);
  });
}

void download(Queue queue, const HostView& to, const DeviceView& from, Elements elements) {
  if (!prepare(queue, from, to, elements))
    return;
  if (!queue.stream.context.isGpu()) {
    copyOnCpu(queue, from.buffer, to.owner, to, from, elements);
    return;
  }
  const Packing packing = packingFor(to, from, to.strides, elements);
  std::shared_ptr<Buffer> gathered;
  if (!packing.fits(from.strides, elements.shape)) {
    gathered = queue.stream.context.allocate(packing.bytes, queue.stream);
    copyOnDevice(queue, {*gathered, gathered->address, packing.strides}, from, elements);
  }
  Buffer& buffer = gathered ? *gathered : from.buffer;
  const Address source = gathered ? gathered->address : from.data;
  if (packing.fits(to.strides, elements.shape)) {
    crossLink(queue, buffer, {to.data, source, packing.bytes}, to);
    return;
  }
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): uninitialised bytes.
  const std::unique_ptr<char[]> packed(new char[packing.bytes]);
  const HostView arrived{{}, addressOf(packed.get()), packing.strides};
  downloadPageable(queue, buffer, {arrived.data, source, packing.bytes});
  copyWithoutGil(planBetween(to, arrived, elements));
}

void copyOnDevice(Queue queue, const DeviceView& to, const DeviceView& from, Elements elements) {
  Context& context = queue.stream.context;
  to.buffer.requireUsableIn(context);
  from.buffer.context.requireUsable();
  from.buffer.requireUsableIn(from.buffer.context);
  if (elements.isEmpty())
    return;
  if (&from.buffer.context != &context) {
    copyBetweenGpus(queue, to, from, elements);
    return;
  }
  if (!spanOf(to, elements).overlaps(spanOf(from, elements))) {
    enqueueCopy(queue, planBetween(to, from, elements), {&to.buffer, &from.buffer});
    return;
  }
  const Packing packing(elements, from.strides, from.strides);
  const auto saved = context.allocate(packing.bytes, queue.stream);
  const DeviceView between{*saved, saved->address, packing.strides};
  enqueueCopy(queue, planBetween(between, from, elements), {saved.get(), &from.buffer});
  enqueueCopy(queue, planBetween(to, between, elements), {&to.buffer, saved.get()});
}

void fill(Queue queue, Buffer& buffer, Address address, uint8_t byte, uint64_t bytes) {
  Submission submission(queue);
  submission.use(buffer);
  if (bytes > 0)
    submission.run(
        [&](Handle stream) { queue.stream.context.device.fill(address, byte, bytes, stream); });
}

void requireCapturable(Context& context, const HostView& view, Elements elements) {
  const Packing packing(elements, view.strides, view.strides);
  if (elements.isEmpty() ||
      (packing.fits(view.strides, elements.shape) && isPinned(context, view.data, packing.bytes)))
    return;
  throw Error("ValueError",
              "a graph cannot copy to or from a pageable or non-contiguous NumPy array. Use a "
              "device array, or a contiguous one from cuda.pinned_array.");
}

} // namespace cujit::runtime
