#include "launch/advice.h"

#include "launch/python_calls.h"
#include "support/text.h"

namespace cujit::launch {
namespace {

/// About one for each multiprocessor of a large GPU.
constexpr uint64_t fewestBlocks = 128;

constinit const Imported switches("cujit.config", "__dict__");
constinit const Imported performanceWarning("cujit.errors", "NumbaPerformanceWarning");
constinit const Name lowOccupancy("CUDA_LOW_OCCUPANCY_WARNINGS");
constinit const Name implicitCopy("CUDA_WARN_ON_IMPLICIT_COPY");
constinit const Name silenced("DISABLE_PERFORMANCE_WARNINGS");

bool isOn(const Name& name) {
  PyObject* value = PyDict_GetItemWithError(switches.get().ptr(), name.get());
  return value && py::bool_(py::reinterpret_borrow<py::object>(value));
}

void warn(const std::string& message) {
  if (!isOn(silenced) && PyErr_WarnEx(performanceWarning.get().ptr(), message.c_str(), 1) < 0)
    throw py::error_already_set();
}

} // namespace

void adviseOnGrid(const Dim3& grid) {
  if (volume(grid) < fewestBlocks && isOn(lowOccupancy)) [[unlikely]]
    warn(concat("Grid size ", volume(grid), " means low occupancy: a large GPU needs ",
                fewestBlocks, " blocks or more to use every multiprocessor"));
}

void adviseOnHostArray(uint32_t position) {
  if (isOn(implicitCopy)) [[unlikely]]
    warn(concat("Host array used in CUDA kernel will incur a copy overhead at each launch: pass "
                "argument ",
                position + 1, " through cuda.to_device once"));
}

} // namespace cujit::launch
