// Votes, shuffles and matches among the lanes of a warp.
#include "builtins/casts.h"
#include "builtins/families.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;
using ir::WarpOp;

Inst* word(Context& context, const Value& value, const char* what) {
  const Value integer = asInteger(context, value);
  if (!integer)
    fail(what, " must be an integer, not ", value.type);
  return convert(context, integer, types::int32).part();
}

Inst* maskOf(Context& context, const Value& mask) {
  if (mask.is(Kind::Bool))
    fail("Mask type must be an integer, not bool");
  return word(context, mask, "Mask type");
}

/// The part's bits as an I32 or an I64.
Inst* asBits(Context& context, Inst* part) {
  const unsigned width = bitWidth(part->type);
  return context.resize(context.bitcast(part, integerScalar(width)),
                        integerScalar(std::max(width, 32U)), false);
}

/// Hardware moves 32 bits at a time.
Inst* shufflePart(Context& context, WarpOp mode, Inst* mask, Inst* part, Inst* lane) {
  const auto move = [&](Inst* bits) {
    Inst* low = context.resize(bits, Scalar::I32, false);
    return context.resize(context.emit(Op::Warp, Scalar::I32, {mask, low, lane}, mode), bits->type,
                          false);
  };
  Inst* bits = asBits(context, part);
  Inst* moved = move(bits);
  if (bits->type == Scalar::I64) {
    Inst* high = move(context.binary(Op::LShr, bits, context.i64(32)));
    moved = context.bitOr(moved, context.binary(Op::Shl, high, context.i64(32)));
  }
  return context.bitcast(context.resize(moved, integerScalar(bitWidth(part->type)), false),
                         part->type);
}

Value shuffle(Context& context, WarpOp mode, Arguments arguments) {
  Value value = arguments[1];
  if (value.parts.empty() || llvm::is_contained(value.type->parts, Scalar::Ptr))
    fail("a shuffle moves numbers and tuples of them, not ", value.type);
  Inst* mask = maskOf(context, arguments[0]);
  Inst* lane = word(context, arguments[2], "a lane");
  for (Inst*& part : value.parts)
    part = shufflePart(context, mode, mask, part, lane);
  return value;
}

Value match(Context& context, WarpOp mode, Arguments arguments) {
  const Value& value = arguments[1];
  if (!value.type->isReal() && !value.is(Kind::MixedInt))
    return {};
  Inst* mask = maskOf(context, arguments[0]);
  const Value lanes(types::int32, context.emit(Op::Warp, Scalar::I32,
                                               {mask, asBits(context, value.part())}, mode));
  return mode == WarpOp::MatchAny ? lanes : makeTuple({lanes, boolValue(truth(context, lanes))});
}

Value vote(Context& context, WarpOp mode, Arguments arguments) {
  TypeRef type = mode == WarpOp::Ballot ? types::int32 : types::boolean;
  Inst* mask = maskOf(context, arguments[0]);
  if (arguments[1].type->isFloating())
    fail("Predicate must be an integer or boolean, not ", arguments[1].type);
  return {type, context.emit(Op::Warp, type->scalar(), {mask, truth(context, arguments[1])}, mode)};
}

struct Row {
  const char* name;
  const char* parameters;
  Value (*lower)(Context&, WarpOp, Arguments);
  WarpOp mode;
};

constexpr std::array<Row, 10> rows{{
    {"cuda.all_sync", "mask, predicate", vote, WarpOp::All},
    {"cuda.any_sync", "mask, predicate", vote, WarpOp::Any},
    {"cuda.eq_sync", "mask, predicate", vote, WarpOp::Uniform},
    {"cuda.ballot_sync", "mask, predicate", vote, WarpOp::Ballot},
    {"cuda.shfl_sync", "mask, value, src_lane", shuffle, WarpOp::ShuffleIndex},
    {"cuda.shfl_up_sync", "mask, value, delta", shuffle, WarpOp::ShuffleUp},
    {"cuda.shfl_down_sync", "mask, value, delta", shuffle, WarpOp::ShuffleDown},
    {"cuda.shfl_xor_sync", "mask, value, lane_mask", shuffle, WarpOp::ShuffleXor},
    {"cuda.match_any_sync", "mask, value", match, WarpOp::MatchAny},
    {"cuda.match_all_sync", "mask, value", match, WarpOp::MatchAll},
}};

} // namespace

void registerWarps(Registry& registry) {
  for (const Row& row : rows)
    registry.function(row.name, row.parameters, [&row](Context& context, Arguments arguments) {
      return row.lower(context, row.mode, arguments);
    });
  registry.function("cuda.syncwarp", "mask?", [](Context& context, Arguments arguments) {
    Inst* mask = arguments[0].isNone() ? context.i32(-1) : maskOf(context, arguments[0]);
    context.emit(Op::Warp, Scalar::Void, {mask}, WarpOp::Sync);
    return noneValue();
  });
  registry.function("cuda.activemask", "", [](Context& context, Arguments) {
    return Value(types::uint32, context.emit(Op::Warp, Scalar::I32, {}, WarpOp::ActiveMask));
  });
  registry.function("cuda.lanemask_lt", "", [](Context& context, Arguments) {
    Inst* own = context.binary(Op::Shl, context.i32(1), context.special(ir::SpecialRegister::Lane));
    return Value(types::uint32, context.sub(own, context.i32(1)));
  });
}

} // namespace cujit::builtins
