// Calls to functions from `declare_device`. Both ABIs come down to a plain C call here.
#include "builtins/casts.h"
#include "builtins/memory.h"
#include "typing/function_context.h"

namespace cujit::typing {
namespace {

using ir::Inst;

/// Besides 0, the status of Numba's ABI that means success.
constexpr int64_t returnedNone = -2;

Value addressValue(Inst* address) { return {types::pointer(types::uint8), address}; }

/// Numba's arrays start with two owners, the item count and the item size.
void appendAsNumba(builtins::Context& context, const Value& value, Values& flattened) {
  if (value.is(Kind::Tuple) || value.is(Kind::Dataclass)) {
    for (const Value& member : value.members())
      appendAsNumba(context, member, flattened);
    return;
  }
  if (value.is(Kind::Array)) {
    flattened.insert(flattened.end(), 2, addressValue(context.zero(Scalar::Ptr)));
    flattened.push_back(builtins::indexValue(builtins::ArrayView(value).size(context)));
    flattened.push_back(
        builtins::indexValue(context.i64(static_cast<int64_t>(value.type->element->size))));
  }
  flattened.push_back(value);
}

/// The parts lie as in a C struct.
Value loadResult(builtins::Context& context, Inst* address, TypeRef type) {
  ir::Insts parts;
  uint64_t offset = 0;
  for (const Scalar scalar : type->parts) {
    const unsigned size = byteWidth(scalar);
    offset = llvm::alignTo(offset, size);
    Inst* part =
        context.load(scalar == Scalar::Bool ? Scalar::I8 : scalar,
                     context.offset(address, context.i64(static_cast<int64_t>(offset))), size);
    parts.push_back(scalar == Scalar::Bool ? context.ne(part, context.zero(Scalar::I8)) : part);
    offset += size;
  }
  return {type, parts};
}

} // namespace

Value FunctionContext::callForeign(Callee callee, Arguments arguments, TypeRef result) {
  const bool hasStatus = std::exchange(callee.convention, ir::Convention::C) != ir::Convention::C;
  Values flattened;
  // Code written for Numba may store a whole word for a result of None.
  if (hasStatus)
    flattened.push_back(addressValue(allocate(
        {.space = ir::Space::Local, .size = 8 * (result->parts.size() + 1), .alignment = 16})));
  for (const Value& argument : arguments)
    appendAsNumba(*this, argument, flattened);
  if (!hasStatus)
    return emitCall(callee, flattened, result);
  const Value status = emitCall(callee, flattened, types::int32);
  Inst* succeeded = bitOr(eq(status.part(), i32(0)), eq(status.part(), i32(returnedNone)));
  check(succeeded, ir::CheckKind::Always,
        py::module_::import("cujit.errors").attr("KernelRuntimeError"),
        {{callee.symbol + "() returned the status ",
          "; if that is its result, declare it with abi=\"c\""},
         {status}});
  return loadResult(*this, flattened.front().part(), result);
}

} // namespace cujit::typing
