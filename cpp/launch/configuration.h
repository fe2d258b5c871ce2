// What stands between the brackets of `kernel[griddim, blockdim, stream, sharedmem]`.
#pragma once

#include "support/launch_shape.h"
#include "support/python.h"

namespace cujit::launch {

struct Configuration {
  LaunchShape shape;
  /// Null if none was given.
  py::object stream;
  /// From `forall`: the grid covers this many threads, and a block size of 0 is left to cujit.
  std::optional<uint64_t> tasks;
  /// A list of what to call before each launch, or null.
  py::object callbacks;
};

/// `stream` and `sharedBytes` may be null.
Configuration readConfiguration(py::handle grid, py::handle block, py::handle stream,
                                py::handle sharedBytes);

Configuration readForall(py::handle tasks, py::handle blockThreads, py::handle stream,
                         py::handle sharedBytes);

/// An integer, or a sequence of up to three. `name` is for errors.
void readDim3(py::handle dim, const char* name, Dim3& result);

/// The shape of a `forall`, for a kernel whose blocks have at most this many threads.
LaunchShape shapeForTasks(const Configuration& configuration, unsigned maxBlockThreads);

[[noreturn]] void throwUnconfigured();

} // namespace cujit::launch
