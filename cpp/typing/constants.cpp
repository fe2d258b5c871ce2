// Python objects as values: globals, closure cells, literals and their attributes.
#include "builtins/casts.h"
#include "builtins/classes.h"
#include "builtins/memory.h"
#include "builtins/records.h"
#include "builtins/registry.h"
#include "ir/error_record.h"
#include "support/numpy.h"
#include "types/dtype.h"
#include "types/host_value.h"
#include "typing/function_context.h"

#include <llvm/Support/SaveAndRestore.h>

namespace cujit::typing {
namespace {

using namespace builtins;
using CapturedArray = ProgramTyper::CapturedArray;

/// Larger arrays are passed at launch, since their text would slow the compile.
constexpr size_t largestEmbeddedArray = 8192;
constexpr size_t longestConstantSequence = 65'536;
constexpr unsigned deepestConstant = 64;

TypeRef requireElementType(py::handle array) {
  const py::object dtype = array.attr("dtype");
  TypeRef element = typeFromDtype(dtype);
  if (!element)
    fail("kernels cannot use data of dtype ", py::str(dtype).cast<std::string>());
  return element;
}

CapturedArray describeArray(py::handle array, bool isReadOnly) {
  CapturedArray captured{.shape = array.attr("shape").cast<std::vector<int64_t>>(),
                         .strides = array.attr("strides").cast<std::vector<int64_t>>()};
  TypeRef element = requireElementType(array);
  const Layout layout =
      layoutOf(captured.shape, captured.strides, static_cast<int64_t>(element->size));
  captured.type =
      types::array(element, static_cast<unsigned>(captured.shape.size()), layout, isReadOnly);
  return captured;
}

void passAtLaunch(TypedProgram& program, CapturedArray& captured, py::object array) {
  captured.source = ir::Op::Hidden;
  captured.index = ir::FirstCaptureSlot + program.captures.size();
  program.captures.push_back(std::move(array));
}

/// A copy, since globals are frozen when a function is compiled.
CapturedArray captureHostArray(ProgramTyper& typer, py::handle array) {
  requireElementType(array);
  if (py::hasattr(array, "mask"))
    fail("kernels cannot use masked arrays");
  py::object copy = py::module_::import("numpy").attr("array")(array, py::arg("order") = "A");
  CapturedArray captured = describeArray(copy, true);
  const auto size = copy.attr("nbytes").cast<size_t>();
  if (size > largestEmbeddedArray && !typer.request.embedsAllArrays) {
    passAtLaunch(typer.program, captured, std::move(copy));
    return captured;
  }
  std::vector<ir::Buffer>& buffers = typer.program.module.buffers;
  captured.source = ir::Op::Address;
  captured.index = buffers.size();
  buffers.push_back({.space = ir::Space::Constant,
                     .size = size,
                     .alignment = std::max(captured.type->element->alignment, 8U),
                     .contents = std::make_shared<const std::string>(
                         copy.attr("tobytes")("A").cast<std::string>())});
  return captured;
}

bool mayHoldData(py::handle object) {
  PyObject* raw = object.ptr();
  return !PyModule_Check(raw) && PyCallable_Check(raw) == 0 && !PyUnicode_Check(raw) &&
         !PyBytes_Check(raw);
}

bool isModule(py::handle object, const char* name) {
  return object.is(py::handle(PyDict_GetItemString(PyImport_GetModuleDict(), name)));
}

bool isPythonNumber(py::handle object) {
  PyObject* raw = object.ptr();
  return PyLong_CheckExact(raw) || PyFloat_CheckExact(raw) || PyComplex_CheckExact(raw);
}

} // namespace

Value FunctionContext::opaque(py::handle object) {
  return {typer.objectType(object), llvm::ArrayRef<ir::Inst*>()};
}

Value FunctionContext::constant(py::handle object) {
  typer.budget.spend(1);
  if (!mayHoldData(object))
    return opaque(object);
  std::array<uint64_t, 2> bits{};
  if (TypeRef type = readScalar(object, bits.data())) {
    Value value(type, llvm::ArrayRef<ir::Inst*>());
    for (const auto [scalar, partBits] : llvm::zip(type->parts, bits))
      value.parts.push_back(function().constant(scalar, partBits));
    return settings.weakLiterals && isPythonNumber(object) ? withTraits(value, Weak) : value;
  }
  if (const py::object items = aggregateItems(object))
    return constantAggregate(py::type::handle_of(object), items);
  if (PyList_CheckExact(object.ptr()) || PyAnySet_CheckExact(object.ptr()))
    return constantAggregate(reinterpret_cast<PyObject*>(&PyTuple_Type), object);
  if (PySlice_Check(object.ptr()) || PyRange_Check(object.ptr())) {
    const py::tuple bounds =
        py::make_tuple(object.attr("start"), object.attr("stop"), object.attr("step"));
    return call(opaque(py::type::handle_of(object)), constant(bounds).members(), {});
  }
  if (PyArray_IsScalar(object.ptr(), Void))
    return constantRecord(object);
  if (Value standIn = Registry::get().readValue(*this, builtinNameOf(object)))
    return standIn;
  if (Value array = capturedArray(object))
    return array;
  return opaque(object);
}

Value FunctionContext::constantAggregate(py::handle cls, py::handle items) {
  const llvm::SaveAndRestore deeper(constantDepth, constantDepth + 1);
  if (py::len(items) > longestConstantSequence || constantDepth > deepestConstant)
    fail("a constant can have ", longestConstantSequence, " items and nest ", deepestConstant,
         " deep; use a NumPy array for more");
  Values members;
  for (const py::handle item : items)
    members.push_back(constant(item));
  // A tuple checks the size of the whole, which lists that share items can make exponential.
  const Value tuple = makeTuple(members);
  return {aggregateType(cls, tuple.type->members), tuple.parts};
}

/// Each thread gets its own copy, which it may change.
Value FunctionContext::constantRecord(py::handle record) {
  TypeRef type = requireElementType(record);
  const Value frozen(type,
                     constantBytes(record.attr("tobytes")().cast<std::string>(), type->alignment));
  const Place copy{type, allocate({ir::Space::Local, type->size, type->alignment})};
  storeTo(*this, copy, frozen);
  return loadFrom(*this, copy);
}

Value FunctionContext::capturedArray(py::handle array) {
  if (!typer.capturedArrays.contains(array.ptr())) {
    CapturedArray captured{};
    py::object onDevice = py::module_::import("cujit._callees").attr("device_array")(array);
    if (!onDevice.is_none()) {
      captured = describeArray(onDevice, onDevice.attr("readonly").cast<bool>());
      passAtLaunch(typer.program, captured, std::move(onDevice));
    } else if (PyArray_Check(array.ptr())) {
      captured = captureHostArray(typer, array);
    } else {
      return {};
    }
    typer.objectType(array);
    typer.capturedArrays.try_emplace(array.ptr(), std::move(captured));
  }
  const CapturedArray& captured = typer.capturedArrays[array.ptr()];
  Value value(captured.type, emit(captured.source, Scalar::Ptr, {}, captured.index));
  for (const int64_t number : llvm::concat<const int64_t>(captured.shape, captured.strides))
    value.parts.push_back(i64(number));
  return value;
}

TypeRef FunctionContext::namedType(const Value& value) {
  const py::handle object = objectOf(value);
  if (!object)
    return nullptr;
  const py::object type = py::module_::import("cujit._callees").attr("named_type")(object);
  return type.is_none() ? nullptr : typer.request.bridge.unwrap(type);
}

Value FunctionContext::typeValue(TypeRef type) {
  return opaque(
      py::module_::import("cujit.types").attr("from_handle")(typer.request.bridge.wrap(type)));
}

py::object FunctionContext::typeHandles(Arguments arguments) const {
  py::list handles;
  for (const Value& argument : arguments)
    handles.append(typer.request.bridge.wrap(argument.type));
  return py::tuple(handles);
}

Value FunctionContext::attributeOfObject(const Value& object, const std::string& name) {
  const py::handle owner = objectOf(object);
  // A program that changed one import may still say `numba.cuda.grid` here and there.
  if (isModule(owner, "numba") && name == "cuda")
    return opaque(py::module_::import("cujit.cuda"));
  if (isModule(owner, "numba.cuda"))
    return constant(py::module_::import("cujit.cuda").attr(name.c_str()));
  if (py::hasattr(owner, name.c_str()))
    return constant(owner.attr(name.c_str()));
  // `a.dtype` is a cujit type, which stands in for NumPy's dtype too.
  if (TypeRef type = PyUnicode_Check(owner.ptr()) ? nullptr : namedType(object))
    if (const py::object dtype = dtypeOf(type); py::hasattr(dtype, name.c_str()))
      return constant(dtype.attr(name.c_str()));
  fail(object.type, " has no attribute '", name, "'");
}

Value FunctionContext::attribute(const Value& object, const std::string& name) {
  if (object.is(Kind::Object))
    return attributeOfObject(object, name);
  const Registry& registry = Registry::get();
  if (Value found = registry.readAttribute(*this, object, name))
    return found;
  if (Value found = readField(*this, object, name))
    return found;
  if (Value found = readMember(*this, object, name))
    return found;
  const auto method = [&] { return makeInternal("method", {opaque(py::str(name)), object}); };
  if (registry.hasFunction(Registry::methodName(object.type->kind, name)))
    return method();
  const py::module_ extending = py::module_::import("cujit.extending");
  const py::object handle = typer.request.bridge.wrap(object.type);
  if (const py::object getter = extending.attr("_resolve_attribute")(handle, name);
      !getter.is_none())
    return callCallee(Callee::ofFunction(getter, settings), object, {});
  if (extending.attr("_has_method")(handle, name).cast<bool>())
    return method();
  if (const Value inner = unwrap(*this, object); inner.type != object.type)
    return attribute(inner, name);
  fail(object.type, " has no attribute '", name, "' that kernels support");
}

void FunctionContext::check(ir::Inst* holds, ir::CheckKind kind, py::handle exceptionClass,
                            const Message& message) {
  if (holds->isConst(-1))
    return;
  ir::ErrorSite site{.kind = kind,
                     .exceptionClass = typer.exceptionIndex(exceptionClass),
                     .message = message.pieces,
                     .location = location};
  ir::Insts operands{holds};
  for (const Value& value : message.values) {
    TypeRef type = value.type->isIntegral() ? value.type : types::float64;
    site.values.push_back(value.is(Kind::MixedInt) ? types::int64 : type);
    operands.push_back(convert(*this, value, site.values.back()).part());
  }
  emit(ir::Op::Check, Scalar::Void, operands, module().errorSites.size());
  module().errorSites.push_back(std::move(site));
}

} // namespace cujit::typing
