// A thread's place in the grid, and synchronisation of blocks and grids.
#include "builtins/casts.h"
#include "builtins/families.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;
using ir::SpecialRegister;

Inst* readAxis(Context& context, SpecialRegister first, int64_t axis) {
  return context.special(static_cast<SpecialRegister>(static_cast<int64_t>(first) + axis));
}

Inst* wideAxis(Context& context, SpecialRegister first, int64_t axis) {
  return context.resize(readAxis(context, first, axis), Scalar::I64, false);
}

Value gridValue(Context& context, const Value& dimensions, bool isSize) {
  const int64_t count = requireConstantInteger(context, dimensions, "the number of dimensions");
  if (count < 1 || count > 3)
    fail("a grid has 1, 2 or 3 dimensions, not ", count);
  ir::Insts parts;
  for (int64_t axis = 0; axis < count; ++axis) {
    Inst* blocks =
        wideAxis(context, isSize ? SpecialRegister::GridDimX : SpecialRegister::BlockX, axis);
    Inst* threads = context.mul(blocks, wideAxis(context, SpecialRegister::BlockDimX, axis));
    parts.push_back(
        isSize ? threads : context.add(threads, wideAxis(context, SpecialRegister::ThreadX, axis)));
  }
  return count == 1 ? indexValue(parts.front()) : indexTuple(parts);
}

void registerIndices(Registry& registry) {
  for (const auto& [name, first] : {std::pair{"cuda.threadIdx", SpecialRegister::ThreadX},
                                    {"cuda.blockIdx", SpecialRegister::BlockX},
                                    {"cuda.blockDim", SpecialRegister::BlockDimX},
                                    {"cuda.gridDim", SpecialRegister::GridDimX}})
    registry.value(name, [first = first](Context& context) {
      Values axes;
      for (int64_t axis = 0; axis < 3; ++axis)
        axes.emplace_back(types::int32, readAxis(context, first, axis));
      return makeInternal("dim3", axes);
    });
  for (const auto [axis, name] : llvm::enumerate(std::array{"x", "y", "z"}))
    registry.attribute(Kind::Internal, name, [axis = axis](Context&, const Value& object) {
      return object.type->isInternal("dim3") ? object.member(axis) : Value();
    });
  registry.value("cuda.laneid", [](Context& context) {
    return Value(types::int32, context.special(SpecialRegister::Lane));
  });
  registry.value("cuda.warpsize",
                 [](Context& context) { return Value(types::int32, context.i32(32)); });
  for (const bool isSize : {false, true})
    registry.function(isSize ? "cuda.gridsize" : "cuda.grid", "ndim",
                      [isSize](Context& context, Arguments arguments) {
                        return gridValue(context, arguments[0], isSize);
                      });
}

void registerBarriers(Registry& registry) {
  registry.function("cuda.syncthreads", "", [](Context& context, Arguments) {
    context.emit(Op::Barrier, Scalar::Void, {}, ir::BarrierOp::Sync);
    return noneValue();
  });
  for (const auto& [name, mode] : {std::pair{"cuda.syncthreads_count", ir::BarrierOp::Count},
                                   {"cuda.syncthreads_and", ir::BarrierOp::And},
                                   {"cuda.syncthreads_or", ir::BarrierOp::Or}})
    registry.function(name, "predicate", [mode = mode](Context& context, Arguments arguments) {
      Inst* vote = truth(context, arguments[0]);
      return Value(types::int32, context.emit(Op::Barrier, Scalar::I32, {vote}, mode));
    });
  for (const auto& [name, scope] : {std::pair{"cuda.threadfence_block", ir::FenceScope::Block},
                                    {"cuda.threadfence", ir::FenceScope::Device},
                                    {"cuda.threadfence_system", ir::FenceScope::System}})
    registry.function(name, "", [scope = scope](Context& context, Arguments) {
      context.emit(Op::Fence, Scalar::Void, {}, scope);
      return noneValue();
    });
  registry.function("cuda.cg.this_grid", "",
                    [](Context&, Arguments) { return makeInternal("grid_group", {}); });
  registry.method(Kind::Internal, "sync", "self", [](Context& context, Arguments arguments) {
    if (!arguments[0].type->isInternal("grid_group"))
      return Value();
    context.emit(Op::GridSync, Scalar::Bool, {});
    return noneValue();
  });
}

} // namespace

void registerThreads(Registry& registry) {
  registerIndices(registry);
  registerBarriers(registry);
  registry.function("cuda.nanosleep", "ns", [](Context& context, Arguments arguments) {
    context.emit(Op::Sleep, Scalar::Void, {convert(context, arguments[0], types::uint32).part()});
    return noneValue();
  });
}

} // namespace cujit::builtins
