// Moves, and conversions between types.
#include "passes/ptx/floats.h"

#include <llvm/ADT/StringSwitch.h>

namespace cujit::passes {
namespace {

using llvm::StringRef;

constexpr StringRef sourceTypes = "u8 u16 u32 u64 s8 s16 s32 s64 f16 bf16 f32 f64";
constexpr StringRef resultTypes = "u8 u16 u32 u64 s8 s16 s32 s64 f16 bf16 f32 f64 f16x2 bf16x2";
constexpr StringRef wholeModes = "rni rzi rmi rpi";

/// `mov.b64 x, {low, high}` joins its operands, and `mov.b64 {low, high}, x` splits one.
void move(PtxInstruction& in) {
  Builder& b = in.builder;
  const PtxType type = in.takeType("pred b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64");
  in.expect(2);
  const std::vector<ptx::Tokens> results = in.elements(0);
  const std::vector<ptx::Tokens> sources = in.elements(1);
  if (results.size() == 1 && sources.size() == 1)
    return in.write(results[0], in.read(sources[0], type));
  const size_t count = results.size() * sources.size();
  if (std::min(results.size(), sources.size()) != 1 || (count != 2 && count != 4) ||
      type.bits() < 8 * count || isFloat(type.scalar))
    in.fail("a move joins or splits 2 or 4 registers of 8 bits or more");
  const PtxType piece = PtxType::unsignedOf(type.bits() / count);
  const auto start = [&](size_t position) {
    return b.integer(type.scalar, static_cast<int64_t>(position * piece.bits()));
  };
  if (sources.size() == 1) {
    Inst* whole = in.read(sources[0], type);
    for (const auto [position, result] : llvm::enumerate(results))
      in.write(result, b.resize(b.binary(Op::LShr, whole, start(position)), piece.scalar, false));
    return;
  }
  Inst* whole = b.zero(type.scalar);
  for (const auto [position, source] : llvm::enumerate(sources)) {
    Inst* widened = b.resize(in.read(source, piece), type.scalar, false);
    whole = b.bitOr(whole, b.binary(Op::Shl, widened, start(position)));
  }
  in.write(results[0], whole);
}

Inst* clampInteger(Builder& b, Inst* value, bool isSigned, PtxType to) {
  Inst* wide = b.resize(value, Scalar::I64, isSigned);
  const uint64_t highest = llvm::maxUIntN(to.bits() - (to.isSigned ? 1 : 0));
  if (isSigned)
    wide = b.binary(Op::SMax, wide, b.i64(to.isSigned ? llvm::minIntN(to.bits()) : 0));
  if (!isSigned || highest <= INT64_MAX)
    wide = b.binary(isSigned ? Op::SMin : Op::UMin, wide, b.i64(static_cast<int64_t>(highest)));
  return b.resize(wide, to.scalar, false);
}

Inst* roundToWhole(Builder& b, StringRef mode, Inst* value) {
  return b.unary(llvm::StringSwitch<Op>(mode)
                     .Case("rni", Op::Rint)
                     .Case("rzi", Op::FTrunc)
                     .Case("rmi", Op::Floor)
                     .Default(Op::Ceil),
                 value);
}

Inst* floatToInteger(Builder& b, Inst* whole, PtxType to) {
  Inst* wide = b.emit(to.isSigned ? Op::FToSI : Op::FToUI, Scalar::I64,
                      {b.emit(Op::FCast, Scalar::F64, {whole})});
  const bool nanIsZero = whole->type != Scalar::F64 && to.bits() != 64;
  Inst* forNan = b.integer(to.scalar, nanIsZero ? 0 : llvm::minIntN(to.bits()));
  Inst* clamped = clampInteger(b, wide, to.isSigned, to);
  return b.select(isNan(b, whole), forNan, clamped);
}

/// Rounds to nearest, and steps to the neighbour if that went the wrong way.
Inst* floatToFloat(Builder& b, StringRef mode, Inst* value, Scalar to) {
  if (value->type == to)
    return value;
  Inst* exact = b.emit(Op::FCast, Scalar::F64, {value});
  Inst* nearest = b.emit(Op::FCast, to, {exact});
  if (mode.empty() || mode == "rn")
    return nearest;
  Inst* size = b.unary(Op::FAbs, b.emit(Op::FCast, Scalar::F64, {nearest}));
  Inst* exactSize = b.unary(Op::FAbs, exact);
  Inst* bits = bitsOf(b, nearest);
  Inst* roundsAway =
      mode == "rz" ? b.boolean(false) : b.eq(b.isNegative(bits), b.boolean(mode == "rm"));
  Inst* up = b.resize(b.binary(Op::FLt, size, exactSize), bits->type, false);
  Inst* down = b.resize(b.binary(Op::FLt, exactSize, size), bits->type, true);
  return b.bitcast(b.add(bits, b.select(roundsAway, up, down)), to);
}

Inst* integerToFloat(Builder& b, StringRef mode, Inst* value, bool isSigned, Scalar to) {
  Inst* wide = b.resize(value, Scalar::I64, isSigned);
  if (mode == "rn")
    return b.emit(isSigned ? Op::SIToF : Op::UIToF, to, {wide});
  // Rounding twice in one direction is the same as rounding once.
  Inst* real = callRounded(b, isSigned ? "ll2double" : "ull2double", mode, Scalar::F64, {wide});
  return floatToFloat(b, mode, real, to);
}

/// Keeps the sign and the top of the payload, and makes the NaN quiet.
Inst* narrowNan(Builder& b, Inst* nan, Scalar to) {
  const uint64_t infinity = b.real(to, INFINITY)->immediate;
  const int fractionBits = std::countr_zero(infinity);
  const auto top = [&](int64_t dropped, uint64_t mask) {
    Inst* lowered = b.binary(Op::LShr, bitsOf(b, nan), b.i64(dropped));
    return b.bitAnd(lowered, b.i64(static_cast<int64_t>(mask)));
  };
  Inst* sign = top(64 - bitWidth(to), uint64_t{1} << (bitWidth(to) - 1));
  Inst* payload = top(52 - fractionBits, llvm::maxUIntN(fractionBits));
  Inst* bits =
      b.bitOr(b.bitOr(sign, payload), b.i64(static_cast<int64_t>(infinity | infinity >> 1U)));
  return b.bitcast(b.resize(bits, PtxType{to}.raw(), false), to);
}

struct Conversion {
  explicit Conversion(PtxInstruction& in)
      : to(in.takeType(resultTypes)), from(in.takeType(sourceTypes)),
        result(to.packed == Scalar::Void ? to.scalar : to.packed), flushes(in.has("ftz")),
        saturates(in.has("sat")), dropsNegative(isFloat(result) && in.has("relu")) {
    if (!isFloat(result))
      mode = isFloat(from.scalar) ? in.require(wholeModes) : "";
    else if (result == from.scalar)
      mode = in.take(wholeModes);
    else if (!isFloat(from.scalar) || bitWidth(result) < from.bits())
      mode = in.require(roundingModes);
    else if (bitWidth(result) == from.bits())
      mode = in.take(roundingModes);
  }

  Inst* apply(Builder& b, Inst* value) const {
    if (onlyMoves()) {
      Inst* bits = b.resize(bitsOf(b, value), PtxType{result}.raw(), false);
      return b.binary(Op::Shl, bits, b.integer(bits->type, bitWidth(result) - from.bits()));
    }
    if (flushes && from.scalar == Scalar::F32)
      value = flushSubnormal(b, value);
    if (!isFloat(result) && !isFloat(from.scalar))
      return saturates ? clampInteger(b, value, from.isSigned, to)
                       : b.resize(value, result, from.isSigned);
    if (!isFloat(result))
      return floatToInteger(b, roundToWhole(b, mode, value), to);
    Inst* real = toFloat(b, value);
    if (dropsNegative)
      real = dropNegative(b, real);
    if (saturates)
      return saturate(b, real);
    if (from.scalar == Scalar::F64 && result != Scalar::F64)
      return b.select(isNan(b, value), narrowNan(b, value, result), real);
    return canonicalNan(b, real);
  }

  Inst* toFloat(Builder& b, Inst* value) const {
    if (!isFloat(from.scalar))
      return integerToFloat(b, mode, value, from.isSigned, result);
    if (mode.ends_with("i"))
      return roundToWhole(b, mode, value);
    Inst* real = floatToFloat(b, mode, value, result);
    if (!flushes || result != Scalar::F32)
      return real;
    return flushUnderflow(b, real, floatToFloat(b, mode, twice(b, value), result));
  }

  /// Then a GPU only moves bits, and leaves a NaN as it is.
  bool onlyMoves() const {
    const bool fits =
        result == from.scalar || (from.scalar == Scalar::BF16 && result == Scalar::F32);
    return fits && isFloat(result) && mode.empty() && !flushes && !saturates && !dropsNegative;
  }

  PtxType to;
  PtxType from;
  /// Of each half, if `to` is a pair.
  Scalar result;
  bool flushes;
  bool saturates;
  bool dropsNegative;
  StringRef mode;
};

void convert(PtxInstruction& in) {
  const Conversion conversion(in);
  const bool isPair = conversion.to.packed != Scalar::Void;
  in.expect(isPair ? 3 : 2);
  const auto converted = [&](size_t position) {
    return conversion.apply(
        in.builder, in.read(in.operand(position), conversion.from, PtxInstruction::OrWider));
  };
  Inst* first = converted(1);
  if (isPair)
    return in.write(packPair(in.builder, converted(2), first));
  in.write(in.operand(0), first, PtxInstruction::OrWider, conversion.to.isSigned);
}

} // namespace

PtxTranslations conversionInstructions() {
  static constexpr std::array<PtxTranslation, 2> rows{{{"mov", move}, {"cvt", convert}}};
  return rows;
}

} // namespace cujit::passes
