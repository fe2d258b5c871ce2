// The part of Arguments that reads other libraries' arrays.
#include "launch/arguments.h"

#include "launch/array_types.h"
#include "launch/python_calls.h"
#include "runtime/devices.h"
#include "runtime/graph.h"
#include "support/error.h"
#include "types/host_value.h"

namespace cujit::launch {
namespace {

constinit const Imported cupyCurrentStream("cupy.cuda", "get_current_stream");
constinit const Imported importArgument("cujit.cuda.interop", "import_argument");
constinit const Name dataName("data");
constinit const Name ptrName("ptr");
constinit const Name deviceIdName("device_id");
constinit const Name shapeName("shape");
constinit const Name stridesName("strides");
constinit const Name isDenseName("_c_contiguous");
constinit const Name ndimName("ndim");
constinit const Name sizeName("size");
constinit const Name dtypeName("dtype");
constinit const Name isConjugateName("is_conj");
constinit const Name isNegatedName("is_neg");

int64_t integerOf(py::handle number) {
  const int64_t value = PyLong_AsLong(number.ptr());
  if (value == -1 && PyErr_Occurred())
    throw py::error_already_set();
  return value;
}

runtime::Strides integersOf(const py::tuple& numbers) {
  runtime::Strides values;
  for (const py::handle number : numbers)
    values.push_back(integerOf(number));
  return values;
}

/// PyTorch conjugates and negates lazily, with a flag that DLPack does not carry.
void refusePendingChange(py::handle tensor, const Name& flag) {
  const py::object isSet = flag.findIn(tensor);
  if (isSet && isSet().cast<bool>())
    throw Error("TypeError", "this tensor is a lazily conjugated or negated view. Pass "
                             "tensor.resolve_conj().resolve_neg().");
}

} // namespace

runtime::Context& Arguments::openContext() {
  if (!context)
    context = &runtime::currentContext();
  return *context;
}

void Arguments::addProducer(runtime::Handle stream) {
  std::shared_ptr<runtime::Stream> producer = openContext().foreignStream(stream);
  if (!llvm::is_contained(producers, producer))
    producers.push_back(std::move(producer));
}

TypeRef Arguments::addForeignArray(py::handle owner, TypeRef element, runtime::Address data,
                                   runtime::Extents shape, runtime::Extents strides) {
  const Layout layout = layoutOf(shape, strides, static_cast<int64_t>(element->size));
  const TypeRef type =
      arrayType(element, shape.size(), layout, false, isAligned(element, data, shape, strides));
  addArray(ArrayArgument::Source::Foreign, type, data, shape, strides).object = owner.ptr();
  return type;
}

void Arguments::readExchangedTensor(py::handle value, const dlpack::ExchangeTable& table) {
  dlpack::Tensor tensor{};
  if (table.describe(value.ptr(), &tensor) != 0)
    throw py::error_already_set();
  const TypeRef element = dlpack::elementOf(tensor);
  const runtime::Extents shape(tensor.shape, tensor.ndim);
  dlpack::requireReachable(openContext(), tensor.deviceType, tensor.deviceId);
  if (!tensor.data && !llvm::is_contained(shape, 0))
    throw Error("TypeError", concat("this ", typeName(value), " has no memory of its own"));
  const TypeRef type =
      addForeignArray(value, element, runtime::addressOf(tensor.data) + tensor.byteOffset, shape,
                      dlpack::byteStridesOf(tensor, static_cast<int64_t>(element->size)));
  if (element->is(Kind::Complex))
    refusePendingChange(value, isConjugateName);
  // Only the imaginary part of a conjugate is negated, and its elements lie apart.
  const bool isSingle = llvm::all_of(shape, [](int64_t extent) { return extent == 1; });
  if (element->isFloating() && (type->layout == Layout::Any || isSingle))
    refusePendingChange(value, isNegatedName);

  if (tensor.deviceType == dlpack::Cuda && std::exchange(askedForStream, &table) != &table) {
    runtime::Handle stream = 0;
    if (table.currentStream(tensor.deviceType, tensor.deviceId, &stream) != 0)
      throw py::error_already_set();
    addProducer(stream);
  }
}

void Arguments::readCupyArray(py::handle value) {
  const py::object memory = dataName.of(value);
  const auto data = static_cast<runtime::Address>(integerOf(ptrName.of(memory)));
  const bool isOnlyGpu = openContext().isGpu() && runtime::deviceCount() == 1;
  if (data && !isOnlyGpu)
    dlpack::requireReachable(*context, dlpack::Cuda,
                             static_cast<int32_t>(integerOf(deviceIdName.of(memory))));
  const TypeRef element = elementType(dtypeName.of(value));
  // CuPy builds these tuples anew for each request, so ask only for what cannot be worked out.
  const bool isDense = isDenseName.findIn(value).ptr() == Py_True;
  const runtime::Strides shape = isDense && integerOf(ndimName.of(value)) == 1
                                     ? runtime::Strides{integerOf(sizeName.of(value))}
                                     : integersOf(shapeName.of(value));
  addForeignArray(value, element, data, shape,
                  isDense ? runtime::denseStrides(shape, static_cast<int64_t>(element->size))
                          : integersOf(stridesName.of(value)));
  if (!std::exchange(askedCupyForStream, true))
    addProducer(integerOf(ptrName.of(checked(PyObject_CallNoArgs(cupyCurrentStream.get().ptr())))));
}

void Arguments::readByProtocol(py::handle value) {
  const bool isArray = py::hasattr(py::type::handle_of(value), "__dlpack__") ||
                       py::hasattr(py::type::handle_of(value), "__cuda_array_interface__") ||
                       py::hasattr(value, "__cuda_array_interface__");
  if (!isArray)
    throw Error("TypeError",
                concat("argument ", position + 1, " is or holds a ", typeName(value),
                       ", which kernels cannot take. They take numbers, arrays, records, enums, "
                       "tuples and frozen dataclasses."));
  // DLPack's producer orders its own work before the stream that it is given.
  const runtime::Stream& consumer = openContext().queueFor(named).stream;
  const py::object handle = consumer.isCapturing()
                                ? py::int_(-1)
                                : py::int_(std::max(consumer.handle, runtime::legacyStreamHandle));
  const py::tuple imported = importArgument.get()(value, handle);
  readOwnArray(keep(imported[0]));
  if (!imported[1].is_none())
    addProducer(imported[1].cast<runtime::Handle>());
}

} // namespace cujit::launch
