#include "launch/device_array.h"

#include "launch/array_indexing.h"
#include "launch/array_types.h"
#include "launch/python_calls.h"
#include "support/error.h"
#include "types/host_value.h"

namespace cujit::launch {
namespace {

constinit const Imported recordClass("cujit.cuda.cudadrv.devicearray", "DeviceRecord");

PyObject* refuseToConstruct(PyTypeObject* /*type*/, PyObject* /*args*/, PyObject* /*keywords*/) {
  return PyErr_Format(PyExc_TypeError, "make device arrays with cuda.device_array");
}

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  {
    // Freeing may run an owner's finaliser, which must not see an exception in flight.
    const py::error_scope inFlight;
    std::destroy_at(&reinterpret_cast<DeviceArrayObject*>(self)->array);
  }
  type->tp_free(self);
  Py_DECREF(type);
}

Py_ssize_t length(PyObject* self) {
  const DeviceArray& array = uncheckedDeviceArray(self);
  if (!array.shape.empty())
    return array.shape.front();
  PyErr_SetString(PyExc_TypeError, "len() of unsized object");
  return -1;
}

PyObject* subscript(PyObject* self, PyObject* index) {
  return guarded([&] { return itemOf(self, index, {}); });
}

template <auto Read>
constexpr PyGetSetDef property(const char* name, const char* doc) {
  const getter get = [](PyObject* self, void*) {
    return guarded([&]() -> py::object { return Read(uncheckedDeviceArray(self)); });
  };
  return {name, get, nullptr, doc, nullptr};
}

py::object shapeOf(const DeviceArray& array) { return tupleOf(array.shape); }
py::object stridesOf(const DeviceArray& array) { return tupleOf(array.strides); }
py::object ndimOf(const DeviceArray& array) { return py::int_(array.shape.size()); }
py::object sizeOf(const DeviceArray& array) { return py::int_(array.size()); }
py::object bytesOf(const DeviceArray& array) { return py::int_(array.size() * array.itemsize); }
py::object itemsizeOf(const DeviceArray& array) { return py::int_(array.itemsize); }
py::object dtypeIn(const DeviceArray& array) { return array.dtype; }
py::object readonlyOf(const DeviceArray& array) { return py::bool_(array.readonly); }
py::object isInCOrder(const DeviceArray& array) {
  return py::bool_(layoutOf(array.shape, array.strides, array.itemsize) == Layout::C);
}
py::object addressIn(const DeviceArray& array) { return py::int_(array.data); }
py::object bufferOf(const DeviceArray& array) { return py::cast(array.buffer); }
py::object streamOf(const DeviceArray& array) { return array.stream ? array.stream : py::int_(0); }

int bindStream(PyObject* self, PyObject* stream, void* /*closure*/) {
  reinterpret_cast<DeviceArrayObject*>(self)->array.stream =
      py::reinterpret_borrow<py::object>(stream);
  return 0;
}

PyTypeObject* createType() {
  static std::array properties{
      property<shapeOf>("shape", "The extent of each axis."),
      property<stridesOf>("strides", "The bytes from one element to the next, along each axis."),
      property<ndimOf>("ndim", "The number of axes."),
      property<sizeOf>("size", "The number of elements."),
      property<bytesOf>("nbytes", "The bytes that the elements take, without gaps."),
      property<itemsizeOf>("itemsize", "The bytes of one element."),
      property<dtypeIn>("dtype", "The type of the elements."),
      property<readonlyOf>("readonly", "Whether the memory's owner forbids writing."),
      property<isInCOrder>("_is_in_c_order", nullptr),
      property<addressIn>("_address", nullptr),
      property<bufferOf>("_buffer", nullptr),
      PyGetSetDef{"stream", property<streamOf>("", "").get, bindStream,
                  "The stream that copies use when none is given, or 0.", nullptr},
      PyGetSetDef{}};
  std::array slots{slot(Py_tp_new, refuseToConstruct),
                   slot(Py_tp_dealloc, destroy),
                   slot(Py_mp_length, length),
                   slot(Py_mp_subscript, subscript),
                   slot(Py_tp_getset, properties.data()),
                   PyType_Slot{}};
  PyType_Spec spec{"cujit._core.DeviceArray", sizeof(DeviceArrayObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  return reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

} // namespace

int64_t DeviceArray::size() const {
  int64_t count = 1;
  for (const int64_t extent : shape)
    count *= extent;
  return count;
}

TypeRef DeviceArray::findType() const {
  const TypeRef element = elementType(dtype);
  const bool aligned = isAligned(element, data, shape, strides);
  if (isRecord && !aligned)
    throw Error("TypeError", "this record is not aligned as its dtype promises");
  knownType = isRecord ? element
                       : arrayType(element, shape.size(), layoutOf(shape, strides, itemsize),
                                   readonly, aligned);
  return knownType;
}

PyTypeObject* deviceArrayType() {
  static PyTypeObject* const type = createType();
  return type;
}

const DeviceArray* asDeviceArray(py::handle object) {
  return PyObject_TypeCheck(object.ptr(), deviceArrayType()) ? &uncheckedDeviceArray(object)
                                                             : nullptr;
}

const DeviceArray& requireDeviceArray(py::handle object) {
  if (const DeviceArray* array = asDeviceArray(object))
    return *array;
  throw Error("TypeError", concat("expected a device array, not ", typeName(object)));
}

py::object wrapDeviceArray(DeviceArray array, py::handle cls) {
  auto* type = cls ? reinterpret_cast<PyTypeObject*>(cls.ptr())
                   : (array.isRecord ? recordClass : deviceNDArrayClass).type();
  py::object object = checked(type->tp_alloc(type, 0));
  std::construct_at(&reinterpret_cast<DeviceArrayObject*>(object.ptr())->array, std::move(array));
  return object;
}

} // namespace cujit::launch
