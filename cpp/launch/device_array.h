// `_core.DeviceArray`: what a launch reads and what must be quick, indexing above all. The Python
// classes DeviceNDArray and DeviceRecord derive from it and add the rest.
#pragma once

#include "launch/python_calls.h"
#include "runtime/transfer.h"
#include "types/type.h"

namespace cujit::launch {

constexpr size_t maxDimensions = 64;

struct DeviceArray {
  std::shared_ptr<runtime::Buffer> buffer;
  runtime::Address data = 0;
  runtime::Strides shape;
  /// In bytes.
  runtime::Strides strides;
  py::object dtype;
  int64_t itemsize = 0;
  /// The stream that copies use when none is given; null for none.
  py::object stream;
  bool readonly = false;
  /// Kernels see one record, not an array of no dimensions.
  bool isRecord = false;
  mutable TypeRef knownType = nullptr;

  TypeRef type() const { return knownType ? knownType : findType(); }
  int64_t size() const;
  /// The start of a view: the same memory and dtype.
  DeviceArray withoutAxes() const {
    return {.buffer = buffer,
            .data = data,
            .dtype = dtype,
            .itemsize = itemsize,
            .stream = stream,
            .readonly = readonly};
  }
  runtime::DeviceView view() const { return {*buffer, data, strides}; }
  runtime::Elements elements() const { return {shape, itemsize}; }

private:
  TypeRef findType() const;
};

struct DeviceArrayObject {
  PyObject base;
  DeviceArray array;
};

PyTypeObject* deviceArrayType();

inline constinit const Imported deviceNDArrayClass("cujit.cuda.cudadrv.devicearray",
                                                   "DeviceNDArray");

inline const DeviceArray& uncheckedDeviceArray(py::handle object) {
  return reinterpret_cast<DeviceArrayObject*>(object.ptr())->array;
}

/// Null for any other object.
const DeviceArray* asDeviceArray(py::handle object);
/// Throws TypeError for any other object.
const DeviceArray& requireDeviceArray(py::handle object);

/// A DeviceRecord or a DeviceNDArray, unless `cls` names a subclass.
py::object wrapDeviceArray(DeviceArray array, py::handle cls = {});

} // namespace cujit::launch
