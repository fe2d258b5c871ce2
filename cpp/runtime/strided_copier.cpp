#include "runtime/cuda_kernel.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace cujit::runtime {
namespace {

constexpr size_t maxAxes = 8;
constexpr int64_t maxUnitBytes = 16;
constexpr unsigned blockThreads = 256;
constexpr uint64_t maxBlocks = 1 << 16;

// Written in PTX so that moving data needs only the driver. Its one parameter is a list of words:
// destination, source, units, bytes per unit, the bytes of the list, and then for each axis,
// innermost first, its extent and its destination and source strides.
constexpr size_t headerWords = 5;
constexpr size_t parameterWords = headerWords + (3 * maxAxes);
constexpr const char* copyPtx = R"(
.version 7.0
.target sm_60
.address_size 64
.visible .entry cujit_strided_copy(.param .align 8 .b8 plan[232]) {
  .reg .pred p;
  .reg .b32 block, threads, thread, blocks, word;
  .reg .b64 index, step, units, unit, first, last, axis, rest, outer, extent, stride, to, from, x, y;

  mov.u32 block, %ctaid.x;
  mov.u32 threads, %ntid.x;
  mov.u32 thread, %tid.x;
  mov.u32 blocks, %nctaid.x;
  cvt.u64.u32 index, thread;
  mad.wide.u32 index, block, threads, index;
  mul.wide.u32 step, blocks, threads;
  ld.param.u64 units, [plan+16];
  ld.param.u64 unit, [plan+24];
  ld.param.u64 last, [plan+32];
  mov.u64 first, plan;
  add.u64 last, first, last;
  sub.u64 last, last, 24;
NEXT_UNIT:
  setp.ge.u64 p, index, units;
  @p ret;
  ld.param.u64 to, [plan];
  ld.param.u64 from, [plan+8];
  mov.u64 rest, index;
  add.u64 axis, first, 40;
NEXT_AXIS:
  setp.ne.u64 p, axis, last;
  @!p bra OFFSET;
  ld.param.u64 extent, [axis];
  div.u64 outer, rest, extent;
  mul.lo.u64 x, outer, extent;
  sub.u64 rest, rest, x;
OFFSET:
  ld.param.u64 stride, [axis+8];
  mad.lo.s64 to, rest, stride, to;
  ld.param.u64 stride, [axis+16];
  mad.lo.s64 from, rest, stride, from;
  mov.u64 rest, outer;
  add.u64 axis, axis, 24;
  @p bra NEXT_AXIS;

  setp.eq.u64 p, unit, 1;
  @p ld.global.u8 word, [from];
  @p st.global.u8 [to], word;
  setp.eq.u64 p, unit, 2;
  @p ld.global.u16 word, [from];
  @p st.global.u16 [to], word;
  setp.eq.u64 p, unit, 4;
  @p ld.global.u32 word, [from];
  @p st.global.u32 [to], word;
  setp.eq.u64 p, unit, 8;
  @p ld.global.u64 x, [from];
  @p st.global.u64 [to], x;
  setp.eq.u64 p, unit, 16;
  @p ld.global.v2.u64 {x, y}, [from];
  @p st.global.v2.u64 [to], {x, y};
  add.u64 index, index, step;
  bra NEXT_UNIT;
}
)";
static_assert(parameterWords * sizeof(uint64_t) == 232);

/// The widest move that every address in the copy is aligned for.
int64_t unitBytesOf(const CopyPlan& plan) {
  uint64_t bits = plan.to | plan.from | plan.runBytes | maxUnitBytes;
  for (const CopyPlan::Axis& axis : plan.axes)
    bits |= axis.toStride | axis.fromStride;
  return int64_t{1} << std::countr_zero(bits);
}

} // namespace

StridedCopier::StridedCopier(Handle context, int multiprocessors)
    : kernel(loadCudaKernel(
          context, multiprocessors,
          {.entry = "cujit_strided_copy", .cubin = copyPtx, .parameterSlots = {0}})) {}

void StridedCopier::copy(const CopyPlan& plan, Handle stream) {
  const int64_t unit = unitBytesOf(plan);
  auto axes = plan.axes;
  if (plan.runBytes > unit)
    axes.push_back({plan.runBytes / unit, unit, unit});
  launch(plan.to, plan.from, axes, unit, stream);
}

void StridedCopier::launch(Address to, Address from, llvm::ArrayRef<CopyPlan::Axis> axes,
                           int64_t unitBytes, Handle stream) {
  if (axes.size() > maxAxes) {
    const CopyPlan::Axis& outer = axes.front();
    for (int64_t i = 0; i < outer.extent; ++i)
      launch(to + (i * outer.toStride), from + (i * outer.fromStride), axes.drop_front(), unitBytes,
             stream);
    return;
  }
  std::array<uint64_t, parameterWords> words{to, from, 1, static_cast<uint64_t>(unitBytes)};
  uint64_t& units = words[2];
  size_t used = headerWords;
  for (const CopyPlan::Axis& axis : llvm::reverse(axes)) {
    units *= axis.extent;
    for (const int64_t word : {axis.extent, axis.toStride, axis.fromStride})
      words[used++] = word;
  }
  words[4] = used * sizeof(uint64_t);
  const auto blocks =
      static_cast<uint32_t>(std::min(llvm::divideCeil(units, blockThreads), maxBlocks));
  kernel->launch({.grid = {blocks, 1, 1}, .block = {blockThreads, 1, 1}}, words, stream);
}

} // namespace cujit::runtime
