#include "passes/parameters.h"

#include <map>

namespace cujit::passes {
namespace {

using SlotTypes = std::map<uint32_t, Scalar>;
using SlotValues = llvm::DenseMap<uint32_t, Inst*>;

void collectSlots(const Function& function, SlotTypes& slots) {
  forEachInst(function, [&](const Inst& inst) {
    if (inst.is(Op::Hidden))
      slots.emplace(inst.immediate, inst.type);
  });
}

void replaceSlots(ir::Module& module, Function& function, const SlotValues& values,
                  const SlotTypes& calleeSlots) {
  replaceInsts(function, [&](Builder&, Inst& inst) -> Inst* {
    if (inst.is(Op::Call) && !module.callee(inst).isExternal())
      for (const uint32_t slot : llvm::make_first_range(calleeSlots))
        inst.operands.push_back(values.at(slot));
    return inst.is(Op::Hidden) ? values.at(static_cast<uint32_t>(inst.immediate)) : nullptr;
  });
}

/// Every function but the root takes the slots that any of them reads. `declare` adds the root's
/// parameters, and may emit code that converts them.
void passSlots(ir::Module& module,
               llvm::function_ref<SlotValues(Builder&, const SlotTypes&)> declare) {
  SlotTypes calleeSlots;
  for (const auto& function : llvm::drop_begin(module.functions))
    collectSlots(*function, calleeSlots);
  for (const auto& function : llvm::drop_begin(module.functions)) {
    if (function->isExternal())
      continue;
    SlotValues values;
    for (const auto& [slot, type] : calleeSlots)
      values[slot] = function->addParameter(type);
    replaceSlots(module, *function, values, calleeSlots);
  }

  Function& root = module.root();
  SlotTypes slots = calleeSlots;
  collectSlots(root, slots);
  Builder builder(root);
  builder.location = root.location;
  builder.resume(root.blocks.front());
  const std::vector<Inst*> body = std::exchange(builder.block()->insts, {});
  const SlotValues values = declare(builder, slots);
  llvm::append_range(builder.block()->insts, body);
  replaceSlots(module, root, values, calleeSlots);
}

class ArgumentLayout {
public:
  ArgumentLayout(Builder& builder, uint32_t firstSlot, bool isPlain)
      : builder(builder), slot(firstSlot), isPlain(isPlain) {}

  void add(TypeRef type) {
    if (type->is(Kind::Tuple) || type->is(Kind::Dataclass)) {
      for (const TypeRef member : type->members)
        add(member);
      return;
    }
    if (type->is(Kind::Array) && isPlain && type->layout != Layout::Any)
      return addContiguous(type);
    // Numba's arrays start with two owners, the item count and the item size.
    if (type->is(Kind::Array) && !isPlain)
      for (const Scalar unused : {Scalar::Ptr, Scalar::Ptr, Scalar::I64, Scalar::I64})
        builder.function().addParameter(unused);
    for (const Scalar part : type->parts)
      values[slot++] = addPart(part);
  }

  SlotValues values;

private:
  void addContiguous(TypeRef array) {
    const uint32_t firstExtent = slot + 1;
    for (const Scalar part : llvm::ArrayRef(array->parts).drop_back(array->ndim))
      values[slot++] = addPart(part);
    Inst* stride = builder.i64(static_cast<int64_t>(array->element->size));
    for (uint32_t step = 0; step < array->ndim; ++step) {
      const uint32_t axis = array->layout == Layout::F ? step : array->ndim - 1 - step;
      values[slot + axis] = stride;
      stride = builder.mul(stride, values[firstExtent + axis]);
    }
    slot += array->ndim;
  }

  Inst* addPart(Scalar part) {
    if (part != Scalar::Bool)
      return builder.function().addParameter(part);
    return builder.ne(builder.function().addParameter(Scalar::I8), builder.zero(Scalar::I8));
  }

  Builder& builder;
  uint32_t slot;
  bool isPlain;
};

void passArguments(ir::Module& module, SlotLayout layout, bool isPlain) {
  passSlots(module, [&](Builder& builder, const SlotTypes& slots) {
    ArgumentLayout arguments(builder, layout.firstArgument(), isPlain);
    for (const TypeRef type : module.root().argumentTypes)
      arguments.add(type);
    for (const auto& [slot, type] : slots)
      if (slot < layout.firstArgument())
        arguments.values[slot] = builder.function().addParameter(type);
    return std::move(arguments.values);
  });
}

} // namespace

std::vector<uint32_t> passUsedSlots(ir::Module& module) {
  std::vector<uint32_t> order;
  passSlots(module, [&](Builder& builder, const SlotTypes& slots) {
    SlotValues values;
    for (const auto& [slot, type] : slots) {
      order.push_back(slot);
      values[slot] = builder.function().addParameter(type);
    }
    return values;
  });
  return order;
}

void passAsNumba(ir::Module& module, SlotLayout layout) { passArguments(module, layout, false); }

void passPlainly(ir::Module& module, SlotLayout layout) { passArguments(module, layout, true); }

} // namespace cujit::passes
