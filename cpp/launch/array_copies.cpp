#include "launch/array_copies.h"

#include "launch/python_calls.h"
#include "launch/streams.h"
#include "runtime/devices.h"
#include "support/error.h"
#include "support/numpy.h"
#include "types/host_value.h"

namespace cujit::launch {
namespace {

using runtime::Extents;

static_assert(std::is_same_v<npy_intp, int64_t>);

PyArrayObject* requireHostArray(py::handle object) {
  if (!PyArray_Check(object.ptr()))
    throw Error("TypeError", concat("expected a NumPy array, not ", typeName(object)));
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

PyArray_Descr* descrOf(py::handle dtype) { return reinterpret_cast<PyArray_Descr*>(dtype.ptr()); }

void refuseObjects(py::handle dtype) {
  if (PyDataType_REFCHK(descrOf(dtype)) || !PyDataType_ISLEGACY(descrOf(dtype)))
    throw Error("TypeError",
                concat("a device array cannot hold the dtype ", py::str(dtype).cast<std::string>(),
                       ", which refers to "
                       "objects in the host's memory"));
}

int64_t readInteger(py::handle number, const char* what) {
  if (!PyIndex_Check(number.ptr()))
    throw Error("TypeError", concat(what, " must be made of integers, not ", typeName(number)));
  const int64_t value = PyNumber_AsSsize_t(number.ptr(), PyExc_ValueError);
  if (value == -1 && PyErr_Occurred())
    throw py::error_already_set();
  return value;
}

void checkExtents(const DeviceArray& array) {
  if (array.shape.size() > maxDimensions)
    throw Error("ValueError", concat("an array has at most ", maxDimensions, " dimensions"));
  int64_t bytes = array.itemsize;
  int64_t reach = array.itemsize;
  for (size_t axis = 0; axis < array.shape.size(); ++axis) {
    const int64_t extent = array.shape[axis];
    if (extent < 0)
      throw Error("ValueError", "negative dimensions are not allowed");
    int64_t step = 0;
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes) ||
        (!array.strides.empty() && (__builtin_mul_overflow(array.strides[axis], extent, &step) ||
                                    __builtin_add_overflow(reach, std::abs(step), &reach))))
      throw Error("ValueError", "array is too big: its size in bytes does not fit in 63 bits");
  }
}

bool namesStream(py::handle stream) {
  return stream && !stream.is_none() &&
         (!PyLong_Check(stream.ptr()) || PyObject_IsTrue(stream.ptr()));
}

ChosenQueue queueOf(const DeviceArray& array, py::handle stream) {
  array.buffer->context.requireUsable();
  return {array.buffer->context, namesStream(stream) ? stream : py::handle(array.stream)};
}

void downloadArray(py::handle to, const DeviceArray& from, py::handle stream) {
  const ChosenQueue chosen = queueOf(from, stream);
  runtime::download(chosen.queue, hostViewOf(to), from.view(), from.elements());
  if (!chosen.queue.stream.isCapturing())
    from.buffer->context.raiseKernelError();
}

void requireSameElements(runtime::Elements to, runtime::Elements from) {
  if (to.shape != from.shape || to.itemsize != from.itemsize)
    throw Error("ValueError", "the two sides of a copy differ in shape or item size");
}

} // namespace

runtime::Strides readIntegers(py::handle numbers, const char* what) {
  const bool isScalarArray = PyArray_IsZeroDim(numbers.ptr());
  if (isScalarArray || !PySequence_Check(numbers.ptr()))
    return {readInteger(numbers, what)};
  const py::object items = checked(PySequence_Tuple(numbers.ptr()));
  runtime::Strides values;
  for (const py::handle item : py::reinterpret_borrow<py::tuple>(items))
    values.push_back(readInteger(item, what));
  return values;
}

DeviceArray describeArray(py::handle shape, py::handle dtype, py::handle strides, bool isFortran) {
  PyArray_Descr* descr = nullptr;
  if (!PyArray_DescrConverter(dtype.ptr(), &descr))
    throw py::error_already_set();
  DeviceArray array{.dtype = checked(reinterpret_cast<PyObject*>(descr))};
  array.shape = readIntegers(shape, "a shape");
  if (PyDataType_HASSUBARRAY(descr)) {
    array.shape.append(readIntegers(array.dtype.attr("shape"), "a shape"));
    array.dtype = array.dtype.attr("base");
  }
  refuseObjects(array.dtype);
  array.itemsize = PyDataType_ELSIZE(descrOf(array.dtype));
  if (!strides.is_none()) {
    array.strides = readIntegers(strides, "strides");
    if (array.strides.size() != array.shape.size())
      throw Error("ValueError", concat("there are ", array.strides.size(), " strides for ",
                                       array.shape.size(), " dimensions"));
  }
  checkExtents(array);
  if (strides.is_none())
    array.strides = runtime::denseStrides(array.shape, array.itemsize, isFortran);
  return array;
}

DeviceArray allocateArray(runtime::Context& context, DeviceArray array, py::handle stream) {
  const runtime::Span span = runtime::spanOf(0, array.shape, array.strides, array.itemsize);
  array.buffer = context.allocate(span.size(), ChosenQueue(context, stream).queue.stream);
  array.data = array.buffer->address - span.begin;
  if (namesStream(stream))
    array.stream = py::reinterpret_borrow<py::object>(stream);
  return array;
}

DeviceArray copyToNewDeviceArray(py::handle host, py::handle stream, bool copies) {
  PyArrayObject* source = requireHostArray(host);
  const auto [shape, itemsize] = hostElementsOf(host);
  const runtime::HostView from = hostViewOf(host);
  DeviceArray array{.shape = runtime::Strides(shape),
                    .dtype = py::reinterpret_borrow<py::object>(
                        reinterpret_cast<PyObject*>(PyArray_DESCR(source))),
                    .itemsize = itemsize};
  refuseObjects(array.dtype);
  array.strides = layoutOf(shape, from.strides, itemsize) == Layout::Any
                      ? runtime::compactStrides(shape, itemsize, from.strides, from.strides)
                      : runtime::Strides(from.strides);
  array = allocateArray(runtime::currentContext(), std::move(array), stream);
  if (copies)
    runtime::upload(queueOf(array, stream).queue, array.view(), from, array.elements());
  return array;
}

py::object copyToNewHostArray(const DeviceArray& array, py::handle stream) {
  array.buffer->context.refuseWhileRecording("read a device array");
  const bool isFortran = layoutOf(array.shape, array.strides, array.itemsize) == Layout::F;
  py::object host = checked(PyArray_Empty(static_cast<int>(array.shape.size()), array.shape.data(),
                                          descrOf(array.dtype.inc_ref()), isFortran));
  downloadArray(host, array, stream);
  return host;
}

DeviceArray duplicate(const DeviceArray& array, bool isFortran, py::handle stream) {
  const ChosenQueue chosen = queueOf(array, stream);
  DeviceArray copy =
      allocateArray(array.buffer->context,
                    {.shape = array.shape,
                     .strides = runtime::denseStrides(array.shape, array.itemsize, isFortran),
                     .dtype = array.dtype,
                     .itemsize = array.itemsize},
                    namesStream(stream) ? stream : py::handle(array.stream));
  runtime::copyOnDevice(chosen.queue, copy.view(), array.view(), array.elements());
  return copy;
}

void copyArray(py::handle to, py::handle from, py::handle stream) {
  const DeviceArray* target = asDeviceArray(to);
  const DeviceArray* source = asDeviceArray(from);
  if (target ? target->readonly : !PyArray_ISWRITEABLE(requireHostArray(to)))
    throw Error("ValueError", "the destination of this copy is read-only");
  if (!target) {
    refuseObjects(to.attr("dtype"));
    requireSameElements(hostElementsOf(to), requireDeviceArray(from).elements());
    downloadArray(to, *source, stream);
    return;
  }
  requireSameElements(target->elements(), source ? source->elements() : hostElementsOf(from));
  const ChosenQueue chosen = queueOf(*target, stream);
  if (source)
    runtime::copyOnDevice(chosen.queue, target->view(), source->view(), target->elements());
  else
    runtime::upload(chosen.queue, target->view(), hostViewOf(from), target->elements());
}

runtime::HostView hostViewOf(py::handle array) {
  PyArrayObject* host = requireHostArray(array);
  return {array, runtime::addressOf(PyArray_DATA(host)),
          Extents(PyArray_STRIDES(host), PyArray_NDIM(host))};
}

runtime::Elements hostElementsOf(py::handle array) {
  PyArrayObject* host = requireHostArray(array);
  return {Extents(PyArray_DIMS(host), PyArray_NDIM(host)), PyArray_ITEMSIZE(host)};
}

} // namespace cujit::launch
