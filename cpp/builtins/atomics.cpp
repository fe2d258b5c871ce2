#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/memory.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using enum ir::AtomicOp;
using Mode = std::optional<ir::AtomicOp>;

struct Row {
  const char* name;
  Mode forSigned;
  Mode forUnsigned;
  Mode forFloats;
  bool negates = false;
};

constexpr Row compareAndSwap{"cas", CompareAndSwap, CompareAndSwap, CompareAndSwap};

constexpr std::array<Row, 12> rows{{
    {"add", Add, Add, FAdd},
    {"sub", Add, Add, FAdd, true},
    {"max", SMax, UMax, FMax},
    {"min", SMin, UMin, FMin},
    {"nanmax", SMax, UMax, FNanMax},
    {"nanmin", SMin, UMin, FNanMin},
    {"and_", And, And, {}},
    {"or_", Or, Or, {}},
    {"xor", Xor, Xor, {}},
    {"inc", {}, Increment, {}},
    {"dec", {}, Decrement, {}},
    {"exch", Exchange, Exchange, Exchange},
}};

ir::AtomicOp modeFor(const Row& row, const Place& place) {
  Mode mode;
  if (place.type->is(Kind::Float))
    mode = row.forFloats;
  else if (place.type->is(Kind::Int))
    mode = place.type->isSigned ? row.forSigned : row.forUnsigned;
  if (!mode || place.type->bits < 32)
    fail("cuda.atomic.", row.name, " works on arrays of 32- and 64-bit ",
         row.forSigned ? "" : "unsigned ", "integers", row.forFloats ? " and floats" : "", ", not ",
         place.type);
  if (!place.isAligned)
    fail("cuda.atomic.", row.name, " needs aligned elements; for records, use align=True");
  return *mode;
}

Value update(Context& context, const Row& row, const Value& array, const Value& index,
             Arguments values) {
  if (!array.is(Kind::Array) && !array.is(Kind::Pointer))
    return {};
  const Place place = elementPlace(context, array, index);
  requireWritable(place);
  const ir::AtomicOp mode = modeFor(row, place);
  const bool movesBits = mode == Exchange || mode == CompareAndSwap;
  const Scalar scalar = movesBits ? integerScalar(place.type->bits) : place.type->scalar();
  ir::Insts operands{place.address};
  for (const Value& value : values) {
    Inst* operand = context.bitcast(convert(context, value, place.type).part(), scalar);
    if (row.negates)
      operand = isFloat(scalar) ? context.unary(ir::Op::FNeg, operand)
                                : context.sub(context.zero(scalar), operand);
    operands.push_back(operand);
  }
  Inst* old = context.emit(ir::Op::Atomic, scalar, operands, mode);
  return {place.type, context.bitcast(old, place.type->scalar())};
}

} // namespace

void registerAtomics(Registry& registry) {
  for (const Row& row : rows)
    registry.function(std::string("cuda.atomic.") + row.name, "ary, idx, val",
                      [&row](Context& context, Arguments arguments) {
                        return update(context, row, arguments[0], arguments[1], arguments[2]);
                      });
  registry.function("cuda.atomic.cas", "ary, idx, old, val", [](Context& context, Arguments a) {
    return update(context, compareAndSwap, a[0], a[1], a.drop_front(2));
  });
  registry.function("cuda.atomic.compare_and_swap", "ary, old, val",
                    [](Context& context, Arguments a) {
                      const Value first = indexValue(context.i64(0));
                      return update(context, compareAndSwap, a[0], first, a.drop_front());
                    });
}

} // namespace cujit::builtins
