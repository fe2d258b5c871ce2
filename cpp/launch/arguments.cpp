#include "launch/arguments.h"

#include "launch/array_copies.h"
#include "launch/array_types.h"
#include "launch/launcher.h"
#include "launch/python_calls.h"
#include "support/error.h"
#include "support/numpy.h"
#include "types/host_value.h"

namespace cujit::launch {
namespace {

constinit const Imported hintClass("cujit.cuda.args", "ArgHint");
constinit const Imported typeClass("cujit.types", "Type");
constinit const Name mappedBuffer("_buffer");

constexpr unsigned maxNesting = 32;
/// More than fit in the 32 KiB that a GPU has for parameters, at four bytes each.
constexpr size_t maxValues = 8192;
constexpr size_t maxKnownClasses = 1024;
/// Types are aligned, so a key's word with this bit is an aggregate's member count.
constexpr uintptr_t aggregateBit = 1;

enum class Reader : uint8_t {
  Scalar,
  OwnArray,
  HostArray,
  SharedArray,
  HostRecord,
  Aggregate,
  Hint,
  Object,
  Exchange,
  Cupy,
  Protocol,
};

struct KnownClass {
  Reader reader;
  const dlpack::ExchangeTable* table = nullptr;
};

bool derivesFrom(PyTypeObject* type, std::string_view module, std::string_view name) {
  return llvm::any_of(py::reinterpret_borrow<py::tuple>(type->tp_mro), [&](py::handle base) {
    return py::str(py::getattr(base, "__module__", py::none())).cast<std::string>() == module &&
           base.attr("__name__").cast<std::string>() == name;
  });
}

KnownClass classify(py::handle value) {
  PyObject* object = value.ptr();
  const py::handle cls = py::type::handle_of(value);
  if (asDeviceArray(value))
    return {Reader::OwnArray};
  if (PyArray_Check(object)) {
    if (derivesFrom(Py_TYPE(object), "numpy.ma", "MaskedArray"))
      throw Error("NotImplementedError", "kernels cannot take masked arrays; pass .filled()");
    return {py::hasattr(cls, "_buffer") ? Reader::SharedArray : Reader::HostArray};
  }
  if (PyArray_IsScalar(object, Void))
    return {Reader::HostRecord};
  if (std::array<uint64_t, 2> unused{}; readScalar(value, unused.data()))
    return {Reader::Scalar};
  if (aggregateItems(value))
    return {Reader::Aggregate};
  if (PyUnicode_CheckExact(object) || PyType_Check(object) || PyArray_DescrCheck(object) ||
      PyObject_TypeCheck(object, launcherType()) || PyObject_TypeCheck(object, typeClass.type()))
    return {Reader::Object};
  if (PyObject_TypeCheck(object, hintClass.type()))
    return {Reader::Hint};
  if (const dlpack::ExchangeTable* table = dlpack::exchangeTableOf(cls))
    return {Reader::Exchange, table};
  return {derivesFrom(Py_TYPE(object), "cupy", "ndarray") ? Reader::Cupy : Reader::Protocol};
}

KnownClass classOf(py::handle value) {
  // The table owns its classes, so that no other can take the address of one.
  using Table = llvm::DenseMap<PyTypeObject*, std::pair<KnownClass, py::object>>;
  static auto& known = *new Table;
  if (const auto found = known.find(Py_TYPE(value.ptr())); found != known.end()) [[likely]]
    return found->second.first;
  const KnownClass result = classify(value);
  if (known.size() >= maxKnownClasses)
    std::exchange(known, Table());
  known[Py_TYPE(value.ptr())] = {result, py::type::of(value)};
  return result;
}

TypeRef takeType(TypeKey& key) {
  const uintptr_t word = key.front();
  key = key.drop_front();
  if ((word & aggregateBit) == 0)
    return reinterpret_cast<TypeRef>(runtime::pointerTo(word));
  const py::handle cls = reinterpret_cast<PyObject*>(runtime::pointerTo(key.front()));
  key = key.drop_front();
  std::vector<TypeRef> members(word >> 1);
  for (TypeRef& member : members)
    member = takeType(key);
  return aggregateType(cls, members);
}

} // namespace

void Arguments::add(py::handle value) {
  read(value);
  ++position;
}

void Arguments::addAll(llvm::ArrayRef<PyObject*> values,
                       llvm::ArrayRef<uint32_t> constantPositions) {
  for (PyObject* value : values) {
    if (llvm::is_contained(constantPositions, position))
      readConstant(value);
    else
      read(value);
    ++position;
  }
}

void Arguments::readConstant(py::handle value) {
  std::array<uint64_t, 2> parts{};
  const TypeRef type = readScalar(value, parts.data());
  if (type && !type->parts.empty())
    addType(types::literal(type, llvm::ArrayRef(parts).take_front(type->parts.size())));
  else
    read(value);
}

void Arguments::read(py::handle value) {
  if (Py_IS_TYPE(value.ptr(), deviceNDArrayClass.type())) [[likely]] {
    readOwnArray(value);
    return;
  }
  const KnownClass known = classOf(value);
  switch (known.reader) {
  case Reader::Scalar:
    if (!readScalarValue(value))
      readByProtocol(value);
    break;
  case Reader::OwnArray: readOwnArray(value); break;
  case Reader::HostArray: readHostArray(value); break;
  case Reader::SharedArray: readSharedArray(value); break;
  case Reader::HostRecord: readHostRecord(value); break;
  case Reader::Aggregate: readAggregate(value); break;
  case Reader::Hint: readHint(value); break;
  case Reader::Object: readObject(value); break;
  case Reader::Exchange: readExchangedTensor(value, *known.table); break;
  case Reader::Cupy: readCupyArray(value); break;
  case Reader::Protocol: readByProtocol(value); break;
  }
}

bool Arguments::readScalarValue(py::handle value) {
  const size_t first = slots.size();
  slots.resize_for_overwrite(first + 2);
  const TypeRef type = readScalar(value, &slots[first]);
  slots.truncate(first + (type ? type->parts.size() : 0));
  if (type)
    addType(type);
  return type != nullptr;
}

ArrayArgument& Arguments::addArray(ArrayArgument::Source source, TypeRef type,
                                   runtime::Address data, runtime::Extents shape,
                                   runtime::Extents strides) {
  ArrayArgument& array = arrays.emplace_back();
  array.source = source;
  array.slot = slots.size();
  array.position = position;
  addType(type);
  const size_t ndim = shape.size();
  slots.resize_for_overwrite(array.slot + 1 + (2 * ndim));
  uint64_t* parts = &slots[array.slot];
  parts[0] = data;
  for (size_t axis = 0; axis < ndim; ++axis) {
    parts[1 + axis] = shape[axis];
    parts[1 + ndim + axis] = strides[axis];
  }
  return array;
}

void Arguments::readOwnArray(py::handle value) {
  const DeviceArray& array = uncheckedDeviceArray(value);
  ArrayArgument& added =
      addArray(ArrayArgument::Source::Own, array.type(), array.data, array.shape, array.strides);
  added.readonly = array.readonly;
  added.buffer = array.buffer.get();
}

void Arguments::readHostArray(py::handle value) {
  auto* host = reinterpret_cast<PyArrayObject*>(value.ptr());
  const runtime::HostView view = hostViewOf(value);
  const auto [shape, itemsize] = hostElementsOf(value);
  const bool readonly = !PyArray_ISWRITEABLE(host);
  // What the kernel sees is aligned, since an unaligned array is copied.
  const TypeRef type =
      arrayType(elementType(reinterpret_cast<PyObject*>(PyArray_DESCR(host))), shape.size(),
                layoutOf(shape, view.strides, itemsize), readonly, true);
  ArrayArgument& added =
      addArray(ArrayArgument::Source::Host, type, view.data, shape, view.strides);
  added.readonly = readonly;
  added.object = value.ptr();
}

void Arguments::readSharedArray(py::handle value) {
  readHostArray(value);
  // NumPy gives the class to the results of arithmetic too, which are in ordinary memory.
  const py::object memory = mappedBuffer.of(value);
  if (!py::isinstance<runtime::Buffer>(memory))
    return;
  auto& buffer = memory.cast<runtime::Buffer&>();
  const runtime::HostView view = hostViewOf(value);
  const auto* type = reinterpret_cast<TypeRef>(runtime::pointerTo(key.back()));
  if (view.data - buffer.address >= buffer.size ||
      !isAligned(type->element, view.data, hostElementsOf(value).shape, view.strides))
    return;
  // Mapped and managed memory serves every GPU, but a buffer tracks the streams of only one.
  const bool isTracked = !context || &buffer.context == context;
  arrays.back().source = isTracked ? ArrayArgument::Source::Own : ArrayArgument::Source::Unordered;
  arrays.back().buffer = &buffer;
}

void Arguments::readHostRecord(py::handle value) {
  // A view of the record, which may lie inside an array.
  const auto* record = reinterpret_cast<PyVoidScalarObject*>(value.ptr());
  auto* descr = reinterpret_cast<PyArray_Descr*>(record->descr);
  const TypeRef type = elementType(reinterpret_cast<PyObject*>(descr));
  const bool readonly = (record->flags & NPY_ARRAY_WRITEABLE) == 0;
  Py_INCREF(descr);
  const py::handle view =
      keep(checked(PyArray_NewFromDescr(&PyArray_Type, descr, 0, nullptr, nullptr, record->obval,
                                        readonly ? 0 : NPY_ARRAY_WRITEABLE, nullptr)));
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(view.ptr()), value.inc_ref().ptr()) <
      0)
    throw py::error_already_set();
  ArrayArgument& added =
      addArray(ArrayArgument::Source::Host, type, runtime::addressOf(record->obval), {}, {});
  added.readonly = readonly;
  added.object = view.ptr();
}

void Arguments::readAggregate(py::handle value) {
  if (++depth > maxNesting)
    throw Error("TypeError", concat("argument ", position + 1,
                                    " nests tuples or dataclasses more "
                                    "than ",
                                    maxNesting, " deep"));
  const py::handle items = PyTuple_Check(value.ptr()) ? value : keep(aggregateItems(value));
  const Py_ssize_t count = PyTuple_GET_SIZE(items.ptr());
  if (key.size() + count > maxValues)
    throw Error("TypeError", concat("a launch's arguments can hold about ", maxValues,
                                    " values; pass argument ", position + 1, " as an array"));
  key.push_back((static_cast<uintptr_t>(count) << 1) | aggregateBit);
  key.push_back(runtime::addressOf(Py_TYPE(value.ptr())));
  for (Py_ssize_t i = 0; i < count; ++i)
    read(PyTuple_GET_ITEM(items.ptr(), i));
  --depth;
}

void Arguments::readHint(py::handle value) {
  const size_t first = arrays.size();
  const py::handle wrapped = keep(value.attr("value"));
  if (PyObject_TypeCheck(wrapped.ptr(), hintClass.type()))
    throw Error("TypeError", "In, Out and InOut cannot wrap one another");
  read(wrapped);
  for (ArrayArgument& array : llvm::drop_begin(arrays, first)) {
    array.copiesIn = value.attr("_copies_in").cast<bool>();
    array.copiesOut = value.attr("_copies_out").cast<bool>();
  }
}

void Arguments::readObject(py::handle value) {
  PyObject* object = value.inc_ref().ptr();
  if (PyUnicode_CheckExact(object))
    PyUnicode_InternInPlace(&object);
  addType(types::object(keep(checked(object)).ptr()));
}

std::vector<TypeRef> Arguments::types() const {
  std::vector<TypeRef> result;
  for (TypeKey rest = key; !rest.empty();)
    result.push_back(takeType(rest));
  return result;
}

std::vector<py::object> Arguments::referents() const {
  std::vector<py::object> objects;
  for (size_t i = 0; i < key.size(); ++i) {
    PyObject* object = (key[i] & aggregateBit) != 0
                           ? reinterpret_cast<PyObject*>(runtime::pointerTo(key[++i]))
                           : reinterpret_cast<TypeRef>(runtime::pointerTo(key[i]))->object;
    if (object)
      objects.push_back(py::reinterpret_borrow<py::object>(object));
  }
  return objects;
}

} // namespace cujit::launch
