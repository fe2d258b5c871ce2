#include "cpu/runtime_calls.h"

#include "cpu/block_runner.h"
#include "cpu/libdevice.h"
#include "support/shared_library.h"

#include <llvm/ADT/StringMap.h>

#include <cstdarg>
#include <cstdio>

namespace cujit::cpu {
namespace {

BlockRunner& runner(Context* context) { return *static_cast<BlockRunner*>(context); }

uint32_t barrier(Context* context, uint32_t site, uint32_t op, uint32_t vote) noexcept {
  return runner(context).barrier(site, static_cast<ir::BarrierOp>(op), vote != 0);
}

uint32_t warp(Context* context, uint32_t site, uint32_t op, uint32_t mask, uint64_t value,
              uint32_t argument) noexcept {
  return runner(context).warpOperation(site, static_cast<ir::WarpOp>(op), mask, value, argument);
}

void strandWarp(uint32_t site, uint32_t lanes) noexcept {
  BlockRunner::active().strandWarp(site, lanes);
}

void gridSync(Context* context, uint32_t site) noexcept { runner(context).gridSync(site); }

void poll(Context* context) noexcept { runner(context).poll(); }

// Optimisation may have dropped the context from the function that calls this.
void tick() noexcept { BlockRunner::active().pause(); }

uint32_t stackRoom(Context* context) noexcept {
  return runner(context).stackRoom(__builtin_frame_address(0));
}

// NOLINTNEXTLINE(cert-dcl50-cpp,modernize-avoid-variadic-functions)
void print(const char* format, ...) noexcept {
  va_list values;
  va_start(values, format);
  std::vprintf(format, values);
  va_end(values);
}

void noteAccess(Context* context, uint32_t site, uint32_t kind, const std::byte* address,
                uint32_t size, uint64_t written) noexcept {
  runner(context).check([&](Checker& checker, uint32_t rank) {
    checker.access(rank, site, static_cast<Access>(kind), address, size, written);
  });
}

void noteLocal(Context* context, const std::byte* address, uint64_t size) noexcept {
  runner(context).check(
      [&](Checker& checker, uint32_t rank) { checker.beginLocal(rank, address, size); });
}

void notePosition(Context* context, uint32_t position) noexcept {
  runner(context).check(
      [&](Checker& checker, uint32_t rank) { checker.reachPosition(rank, position); });
}

uint32_t shouldStop(Context* context, uint32_t site, uint32_t threadX, uint32_t threadY,
                    uint32_t threadZ, uint32_t blockX, uint32_t blockY, uint32_t blockZ) noexcept {
  const Dim3& size = context->shape.block;
  const uint32_t rank = (((threadZ * size[1]) + threadY) * size[0]) + threadX;
  return runner(context).breakpoints.shouldStop(site, {blockX, blockY, blockZ}, rank) ? 1 : 0;
}

void noteEnd(Context* context) noexcept {
  runner(context).check([](Checker& checker, uint32_t rank) { checker.reachEnd(rank); });
}

void* findMathFunction(llvm::StringRef name) {
  if (void* own = findLibdeviceFunction(name))
    return own;
  static const SharedLibrary& mathLibrary = *new SharedLibrary("libm.so.6");
  return mathLibrary.find(name.str().c_str());
}

template <typename Function>
std::pair<llvm::StringRef, void*> entry(const char* symbol, Function* function) {
  return {symbol, reinterpret_cast<void*>(function)};
}

} // namespace

void* findRuntimeFunction(llvm::StringRef symbol) {
  if (symbol.consume_front(symbols::mathPrefix))
    return findMathFunction(symbol);
  static const auto& table =
      *new llvm::StringMap<void*>{entry(symbols::barrier, barrier),
                                  entry(symbols::warp, warp),
                                  entry(symbols::gridSync, gridSync),
                                  entry(symbols::poll, poll),
                                  entry(symbols::strandWarp, strandWarp),
                                  entry(symbols::noteEnd, noteEnd),
                                  entry(symbols::tick, tick),
                                  entry(symbols::stackRoom, stackRoom),
                                  entry(symbols::print, print),
                                  entry(symbols::shouldStop, shouldStop),
                                  entry(symbols::noteAccess, noteAccess),
                                  entry(symbols::noteLocal, noteLocal),
                                  entry(symbols::notePosition, notePosition)};
  return table.lookup(symbol);
}

} // namespace cujit::cpu
