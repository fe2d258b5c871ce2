#include "runtime/ipc.h"

#include "runtime/cuda_scope.h"
#include "runtime/devices.h"
#include "support/error.h"

namespace cujit::runtime {
namespace {

constexpr unsigned lazyPeerAccess = 1;

Handle requireGpu(const Context& context) {
  context.requireUsable();
  if (!context.isGpu())
    throw Error("CudaSupportError", "IPC handles share GPU memory, and cujit is running on the "
                                    "CPU. Pickle the array to send a copy of it.");
  return primaryContextOf(context.ordinal);
}

} // namespace

std::pair<std::string, uint64_t> exportIpcHandle(Buffer& buffer, Address address) {
  const Handle primary = requireGpu(buffer.context);
  if (buffer.size == 0)
    throw Error("ValueError", "an empty array has no memory to share");
  buffer.finish();
  buffer.markExported();
  const CudaScope scope(primary, CudaScope::Query);
  Address base = 0;
  CUJIT_DRIVER(cuMemGetAddressRange, &base, nullptr, address);
  IpcHandle handle{};
  CUJIT_DRIVER(cuIpcGetMemHandle, &handle, base);
  return {std::string(handle.bytes.begin(), handle.bytes.end()), address - base};
}

std::shared_ptr<Buffer> openIpcHandle(Context& context, const std::string& bytes, uint64_t offset,
                                      uint64_t size) {
  const Handle primary = requireGpu(context);
  IpcHandle handle{};
  if (bytes.size() != handle.bytes.size())
    throw Error("ValueError",
                concat("an IPC handle has ", handle.bytes.size(), " bytes, not ", bytes.size()));
  llvm::copy(bytes, handle.bytes.begin());
  const CudaScope scope(primary, CudaScope::Query);
  Address base = 0;
  if (const Status result = driver().cuIpcOpenMemHandle(&base, handle, lazyPeerAccess))
    throwDriverError(result, "cuIpcOpenMemHandle",
                     "A handle opens only in another process, and while its array is alive.");
  Keeper closes(nullptr, [primary, base](const void*) {
    cleanUp(primary, CudaScope::Blocking,
            [&](const Driver& cuda) { cuda.cuIpcCloseMemHandle(base); });
  });
  Address start = 0;
  size_t available = 0;
  CUJIT_DRIVER(cuMemGetAddressRange, &start, &available, base);
  available -= base - start;
  if (offset > available || size > available - offset)
    throw Error("ValueError", concat("the shared allocation has ", available,
                                     " bytes, too few for ", size, " at offset ", offset));
  return std::make_shared<Buffer>(context, base + offset, size, std::move(closes));
}

} // namespace cujit::runtime
