// NumPy's basic indexing, on device arrays.
#pragma once

#include "launch/device_array.h"

namespace cujit::launch {

/// A view, even of a single element.
DeviceArray viewAt(const DeviceArray& array, py::handle index);

/// `array[index]`: a view, a DeviceRecord, or one element fetched through `stream`, which may be
/// null.
py::object itemOf(py::handle array, py::handle index, py::handle stream);

} // namespace cujit::launch
