// Making device arrays, and copying between them and NumPy's. A `stream` that names none falls back
// to the one that the device array is bound to.
#pragma once

#include "launch/device_array.h"

namespace cujit::launch {

/// An integer or a sequence of them. `what` names it in errors.
runtime::Strides readIntegers(py::handle numbers, const char* what);

/// The shape, strides and dtype of a new array, checked. `strides` may be None. It has no memory.
DeviceArray describeArray(py::handle shape, py::handle dtype, py::handle strides, bool isFortran);

/// Gives a described array memory.
DeviceArray allocateArray(runtime::Context& context, DeviceArray array, py::handle stream);

/// Takes a NumPy array. The result has its layout, without its gaps.
DeviceArray copyToNewDeviceArray(py::handle host, py::handle stream, bool copies);
py::object copyToNewHostArray(const DeviceArray& array, py::handle stream);

/// A copy without gaps, on the same device.
DeviceArray duplicate(const DeviceArray& array, bool isFortran, py::handle stream);

/// Each is a device array or a NumPy array, and they have one shape and item size.
void copyArray(py::handle to, py::handle from, py::handle stream);

runtime::HostView hostViewOf(py::handle array);
runtime::Elements hostElementsOf(py::handle array);

} // namespace cujit::launch
