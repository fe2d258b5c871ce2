// Copies between arrays of any strides, reduced to their simplest form.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include <cstdint>

namespace cujit::runtime {

/// Hosts and devices share one address space.
using Address = uint64_t;
using Extents = llvm::ArrayRef<int64_t>;
using Strides = llvm::SmallVector<int64_t, 4>;

inline char* pointerTo(Address address) {
  return reinterpret_cast<char*>(address); // NOLINT(performance-no-int-to-ptr)
}
inline Address addressOf(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// A contiguous run of bytes, repeated over some axes.
struct CopyPlan {
  struct Axis {
    int64_t extent;
    int64_t toStride;
    int64_t fromStride;
  };

  Address to = 0;
  Address from = 0;
  int64_t runBytes = 0;
  /// Outermost first.
  llvm::SmallVector<Axis, 4> axes;

  bool isContiguous() const { return axes.empty(); }
  int64_t bytes() const;
};

/// The shape must not be empty.
CopyPlan planCopy(Address to, Extents toStrides, Address from, Extents fromStrides, Extents shape,
                  int64_t itemsize);

/// Both sides are host memory, and do not overlap. Large copies use several threads.
void copyOnHost(const CopyPlan& plan);

/// The bytes from an array's lowest element to the end of its highest.
struct Span {
  Address begin = 0;
  Address end = 0;

  uint64_t size() const { return end - begin; }
  bool overlaps(const Span& other) const { return begin < other.end && other.begin < end; }
};

Span spanOf(Address data, Extents shape, Extents strides, int64_t itemsize);

Strides denseStrides(Extents shape, int64_t itemsize, bool fortranOrder = false);

/// Strides without gaps, whose axes nest in the same order as those of `model`. An axis along which
/// `source` repeats one element takes no room.
Strides compactStrides(Extents shape, int64_t itemsize, Extents model, Extents source);

} // namespace cujit::runtime
