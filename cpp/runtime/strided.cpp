#include "runtime/strided.h"

#include "runtime/threads.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace cujit::runtime {
namespace {

using Axis = CopyPlan::Axis;

/// A constant size lets the compiler turn each memcpy into one move.
template <int64_t Bytes>
void copyRow(char* to, const char* from, const Axis& axis, int64_t runBytes) {
  for (int64_t i = 0; i < axis.extent; ++i)
    std::memcpy(to + (i * axis.toStride), from + (i * axis.fromStride), Bytes ? Bytes : runBytes);
}

void copyAxes(char* to, const char* from, llvm::ArrayRef<Axis> axes, int64_t runBytes) {
  const Axis& axis = axes.front();
  if (axes.size() > 1) {
    for (int64_t i = 0; i < axis.extent; ++i)
      copyAxes(to + (i * axis.toStride), from + (i * axis.fromStride), axes.drop_front(), runBytes);
    return;
  }
  switch (runBytes) {
  case 1: copyRow<1>(to, from, axis, runBytes); break;
  case 2: copyRow<2>(to, from, axis, runBytes); break;
  case 4: copyRow<4>(to, from, axis, runBytes); break;
  case 8: copyRow<8>(to, from, axis, runBytes); break;
  default: copyRow<0>(to, from, axis, runBytes);
  }
}

/// Share `part` of `parts`, cut along the outermost axis.
void copyShare(const CopyPlan& plan, int64_t part, int64_t parts) {
  const Axis outer = plan.isContiguous() ? Axis{plan.runBytes, 1, 1} : plan.axes.front();
  const int64_t first = outer.extent * part / parts;
  const int64_t count = (outer.extent * (part + 1) / parts) - first;
  char* to = pointerTo(plan.to) + (first * outer.toStride);
  const char* from = pointerTo(plan.from) + (first * outer.fromStride);
  if (plan.isContiguous()) {
    std::memcpy(to, from, count);
    return;
  }
  llvm::SmallVector<Axis, 4> axes = plan.axes;
  axes.front().extent = count;
  copyAxes(to, from, axes, plan.runBytes);
}

} // namespace

int64_t CopyPlan::bytes() const {
  int64_t total = runBytes;
  for (const Axis& axis : axes)
    total *= axis.extent;
  return total;
}

CopyPlan planCopy(Address to, Extents toStrides, Address from, Extents fromStrides, Extents shape,
                  int64_t itemsize) {
  CopyPlan plan{.to = to, .from = from, .runBytes = itemsize};
  llvm::SmallVector<Axis, 4> axes;
  for (size_t i = 0; i < shape.size(); ++i) {
    Axis axis{shape[i], toStrides[i], fromStrides[i]};
    // Walk the destination forward. Where it repeats one element, the last write stays.
    if (axis.toStride <= 0) {
      plan.to += (axis.extent - 1) * axis.toStride;
      plan.from += (axis.extent - 1) * axis.fromStride;
      axis = {axis.extent, -axis.toStride, -axis.fromStride};
    }
    if (axis.extent > 1 && axis.toStride != 0)
      axes.push_back(axis);
  }
  llvm::sort(axes, [](const Axis& a, const Axis& b) { return a.toStride < b.toStride; });
  for (const Axis& axis : axes) {
    const Axis* inner = plan.isContiguous() ? nullptr : &plan.axes.front();
    if (!inner && axis.toStride == plan.runBytes && axis.fromStride == plan.runBytes)
      plan.runBytes *= axis.extent;
    else if (inner && axis.toStride == inner->toStride * inner->extent &&
             axis.fromStride == inner->fromStride * inner->extent)
      plan.axes.front().extent *= axis.extent;
    else
      plan.axes.insert(plan.axes.begin(), axis);
  }
  return plan;
}

void copyOnHost(const CopyPlan& plan) {
  const unsigned threads = copyThreadsFor(plan.bytes());
  runOnThreads(threads, [&](unsigned thread) { copyShare(plan, thread, threads); });
}

Span spanOf(Address data, Extents shape, Extents strides, int64_t itemsize) {
  if (llvm::is_contained(shape, 0))
    return {data, data};
  Span span{data, data + itemsize};
  for (size_t i = 0; i < shape.size(); ++i)
    (strides[i] < 0 ? span.begin : span.end) += (shape[i] - 1) * strides[i];
  return span;
}

Strides denseStrides(Extents shape, int64_t itemsize, bool fortranOrder) {
  Strides strides(shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = fortranOrder ? i : shape.size() - 1 - i;
    strides[axis] = itemsize;
    itemsize *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

Strides compactStrides(Extents shape, int64_t itemsize, Extents model, Extents source) {
  llvm::SmallVector<size_t, 4> innermostFirst(shape.size());
  std::iota(innermostFirst.begin(), innermostFirst.end(), 0);
  llvm::sort(innermostFirst, [&](size_t a, size_t b) {
    return std::pair(std::abs(model[a]), b) < std::pair(std::abs(model[b]), a);
  });
  Strides strides(shape.size());
  for (const size_t axis : innermostFirst) {
    if (!source.empty() && source[axis] == 0)
      continue;
    strides[axis] = itemsize;
    itemsize *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

} // namespace cujit::runtime
