#include "launch/configuration.h"

#include "launch/launch.h"
#include "launch/python_calls.h"
#include "support/error.h"

#include <llvm/Support/MathExtras.h>

namespace cujit::launch {
namespace {

/// Blocks of this size fit any register count, and fill every GPU.
constexpr unsigned forallBlockThreads = 256;

/// Clamped to what fits 64 bits.
int64_t indexOf(py::handle number) {
  const int64_t value = PyNumber_AsSsize_t(number.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred())
    throw py::error_already_set();
  return value;
}

uint32_t readCount(py::handle number, const char* name) {
  const int64_t value = indexOf(number);
  if (!llvm::isUInt<32>(value)) [[unlikely]]
    refuseLaunch(concat(name, " cannot be ", py::str(number).cast<std::string>()));
  return value;
}

std::string showAsList(llvm::ArrayRef<PyObject*> items) {
  const auto show = [](py::handle item) { return py::repr(item).cast<std::string>(); };
  return "[" + join(items, ", ", show) + "]";
}

Configuration withStream(py::handle stream, py::handle sharedBytes) {
  Configuration configuration{.stream = py::reinterpret_borrow<py::object>(stream)};
  if (sharedBytes && !sharedBytes.is_none())
    configuration.shape.dynamicSharedBytes = readCount(sharedBytes, "sharedmem");
  return configuration;
}

} // namespace

void readDim3(py::handle dim, const char* name, Dim3& result) {
  result = {1, 1, 1};
  PyObject* object = dim.ptr();
  if (PyLong_CheckExact(object)) [[likely]] {
    result[0] = readCount(dim, name);
    return;
  }
  if (dim.is_none())
    throwUnconfigured();
  py::object tuple;
  llvm::ArrayRef<PyObject*> items(object);
  if (PyTuple_Check(object) || PyList_Check(object)) {
    tuple = checked(PySequence_Tuple(object));
    items = {PySequence_Fast_ITEMS(tuple.ptr()), py::len(tuple)};
  }
  if (items.size() > result.size())
    throw Error("ValueError",
                concat(name, " must be a sequence of 1, 2 or 3 integers, got ", showAsList(items)));
  for (size_t axis = 0; axis < items.size(); ++axis) {
    if (!PyIndex_Check(items[axis]))
      throw Error("TypeError",
                  concat(name, " must be a sequence of integers, got ", showAsList(items)));
    result[axis] = readCount(items[axis], name);
  }
}

Configuration readConfiguration(py::handle grid, py::handle block, py::handle stream,
                                py::handle sharedBytes) {
  Configuration configuration = withStream(stream, sharedBytes);
  readDim3(grid, "griddim", configuration.shape.grid);
  readDim3(block, "blockdim", configuration.shape.block);
  return configuration;
}

Configuration readForall(py::handle tasks, py::handle blockThreads, py::handle stream,
                         py::handle sharedBytes) {
  Configuration configuration = withStream(stream, sharedBytes);
  const int64_t count = indexOf(tasks);
  if (count < 0)
    throw Error("ValueError", concat("Can't create ForAll with negative task count: ", count));
  configuration.tasks = count;
  configuration.shape.block[0] = readCount(blockThreads, "tpb");
  return configuration;
}

LaunchShape shapeForTasks(const Configuration& configuration, unsigned maxBlockThreads) {
  LaunchShape shape = configuration.shape;
  if (shape.block[0] == 0)
    shape.block[0] = std::min(forallBlockThreads, maxBlockThreads);
  shape.grid[0] = std::min<uint64_t>(
      llvm::divideCeil(configuration.tasks.value_or(0), shape.block[0]), UINT32_MAX);
  return shape;
}

void throwUnconfigured() {
  throw Error("ValueError", "Kernel launch configuration was not specified. Launch it as "
                            "kernel[blocks, threads_per_block](arguments).");
}

} // namespace cujit::launch
