#include "launch/array_indexing.h"

#include "launch/array_copies.h"
#include "launch/python_calls.h"
#include "support/error.h"
#include "support/numpy.h"

namespace cujit::launch {
namespace {

/// Applies the items of an index to an array's axes in turn.
class Indexer {
public:
  explicit Indexer(const DeviceArray& source) : source(source), result(source.withoutAxes()) {}

  void apply(py::handle index) {
    PyObject* single = index.ptr();
    const llvm::ArrayRef<PyObject*> items =
        PyTuple_Check(single)
            ? llvm::ArrayRef(PySequence_Fast_ITEMS(single), PyTuple_GET_SIZE(single))
            : llvm::ArrayRef(single);
    const size_t used = llvm::count_if(
        items, [](PyObject* item) { return item != Py_None && item != Py_Ellipsis; });
    if (used > source.shape.size())
      throw Error("IndexError", concat("too many indices for array: array is ", source.shape.size(),
                                       "-dimensional, but ", used, " were indexed"));
    for (PyObject* item : items)
      applyItem(item, source.shape.size() - used);
    keepAxes(source.shape.size() - axis);
    if (result.shape.size() > maxDimensions)
      throw Error("IndexError", concat("an array has at most ", maxDimensions, " dimensions"));
  }

  bool isElement() const { return result.shape.empty() && !sawEllipsis; }
  DeviceArray take() { return std::move(result); }

private:
  void applyItem(PyObject* item, size_t unindexedAxes) {
    if (PySlice_Check(item)) {
      applySlice(item);
    } else if (item == Py_None) {
      addAxis(1, 0);
    } else if (item == Py_Ellipsis) {
      if (std::exchange(sawEllipsis, true))
        throw Error("IndexError", "an index can only have a single ellipsis ('...')");
      keepAxes(unindexedAxes);
    } else {
      applyInteger(item);
    }
  }

  void applySlice(PyObject* slice) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0)
      throw py::error_already_set();
    const int64_t extent = PySlice_AdjustIndices(source.shape[axis], &start, &stop, step);
    const int64_t stride = source.strides[axis++];
    if (extent > 0)
      result.data += start * stride;
    // With one element at most, the step may be too large to multiply.
    int64_t stepped = 0;
    addAxis(extent,
            extent == 0 || __builtin_mul_overflow(stride, step, &stepped) ? stride : stepped);
  }

  void applyInteger(PyObject* item) {
    const bool isManyIndices =
        PyArray_Check(item) && PyArray_NDIM(reinterpret_cast<PyArrayObject*>(item)) > 0;
    if (PyBool_Check(item) || !PyIndex_Check(item) || isManyIndices)
      throw Error("IndexError", concat("a device array is indexed by integers, slices, None and "
                                       "'...', not by ",
                                       typeName(item)));
    const int64_t position = PyNumber_AsSsize_t(item, PyExc_IndexError);
    if (position == -1 && PyErr_Occurred())
      throw py::error_already_set();
    const int64_t extent = source.shape[axis];
    if (position < -extent || position >= extent)
      throw Error("IndexError", concat("index ", position, " is out of bounds for axis ", axis,
                                       " with size ", extent));
    result.data += (position < 0 ? position + extent : position) * source.strides[axis++];
  }

  void keepAxes(size_t count) {
    for (; count > 0; --count, ++axis)
      addAxis(source.shape[axis], source.strides[axis]);
  }

  void addAxis(int64_t extent, int64_t stride) {
    result.shape.push_back(extent);
    result.strides.push_back(stride);
  }

  const DeviceArray& source;
  DeviceArray result;
  size_t axis = 0;
  bool sawEllipsis = false;
};

} // namespace

DeviceArray viewAt(const DeviceArray& array, py::handle index) {
  Indexer indexer(array);
  indexer.apply(index);
  return indexer.take();
}

py::object itemOf(py::handle array, py::handle index, py::handle stream) {
  if (PyUnicode_Check(index.ptr()))
    return array.attr("_field")(index);
  Indexer indexer(uncheckedDeviceArray(array));
  indexer.apply(index);
  const bool isElement = indexer.isElement();
  DeviceArray result = indexer.take();
  if (stream && py::bool_(py::reinterpret_borrow<py::object>(stream)))
    result.stream = py::reinterpret_borrow<py::object>(stream);
  result.isRecord =
      isElement && PyDataType_HASFIELDS(reinterpret_cast<PyArray_Descr*>(result.dtype.ptr()));
  if (!isElement || result.isRecord)
    return wrapDeviceArray(std::move(result));
  return copyToNewHostArray(result, py::none())[py::tuple()];
}

} // namespace cujit::launch
