#include "cpu/libdevice.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <numbers>

namespace cujit::cpu {
namespace {

/// The special functions are worked out in this type, and then rounded.
using Wide = long double;

constexpr Wide pi = std::numbers::pi_v<Wide>;
constexpr Wide halfRootPi = 0.5L / std::numbers::inv_sqrtpi_v<Wide>;
constexpr int newtonSteps = 12;

class Table {
public:
  template <typename Function>
  void add(const std::string& name, Function function) {
    functions[name] = reinterpret_cast<void*>(+function);
  }

  template <Wide (*function)(Wide)>
  void addBothWidths(const std::string& name) {
    add(name, [](double x) { return static_cast<double>(function(x)); });
    add(name + "f", [](float x) { return static_cast<float>(function(x)); });
  }

  llvm::StringMap<void*> functions;
};

Wide sinPi(Wide x) {
  const Wide turn = std::remainder(x, 2.0L);
  const Wide folded = std::abs(turn) > 0.5L ? std::copysign(1.0L, turn) - turn : turn;
  return folded == 0 ? std::copysign(0.0L, x) : std::sin(pi * folded);
}

Wide cosPi(Wide x) { return std::sin(pi * (0.5L - std::abs(std::remainder(x, 2.0L)))); }

Wide scaledErfc(Wide x) {
  constexpr Wide asymptotic = 100;
  if (!(x > asymptotic))
    return std::exp(x * x) * std::erfc(x);
  Wide series = 1;
  for (int odd = 11; odd > 0; odd -= 2)
    series = 1 - (odd / (2 * x * x) * series);
  return series / (2 * halfRootPi * x);
}

/// For |y| up to a half.
Wide centralInverseErf(Wide y) {
  Wide x = y * halfRootPi;
  for (int step = 0; step < newtonSteps && y != 0; ++step)
    x -= (std::erf(x) - y) * halfRootPi * std::exp(x * x);
  return x;
}

/// For y up to a half. Newton's method works on the logarithm, which is nearly a parabola.
Wide tailInverseErfc(Wide y) {
  Wide x = std::sqrt(-std::log(y));
  for (int step = 0; step < newtonSteps && std::isfinite(x); ++step)
    x += std::log(std::erfc(x) / y) * halfRootPi * scaledErfc(x);
  return x;
}

Wide inverseErfc(Wide y) {
  if (std::abs(1 - y) <= 0.5L)
    return centralInverseErf(1 - y);
  return y < 1 ? tailInverseErfc(y) : -tailInverseErfc(2 - y);
}

Wide inverseErf(Wide y) {
  return std::abs(y) <= 0.5L ? centralInverseErf(y)
                             : std::copysign(tailInverseErfc(1 - std::abs(y)), y);
}

Wide normalCdf(Wide x) { return std::erfc(-x / std::numbers::sqrt2_v<Wide>) / 2; }
Wide inverseNormalCdf(Wide p) { return 0 - (std::numbers::sqrt2_v<Wide> * inverseErfc(2 * p)); }
Wide reciprocalRoot(Wide x) { return 1 / std::sqrt(x); }
Wide reciprocalCubeRoot(Wide x) { return 1 / std::cbrt(x); }

template <typename Float>
Float wholePower(Float base, int32_t exponent) {
  return static_cast<Float>(std::pow(static_cast<Wide>(base), static_cast<Wide>(exponent)));
}

template <typename Float>
void sinCosPi(Float x, Float* sine, Float* cosine) {
  *sine = static_cast<Float>(sinPi(x));
  *cosine = static_cast<Float>(cosPi(x));
}

/// The C library leaves the quotient unwritten when the remainder is NaN.
template <typename Float>
Float remainderAndQuotient(Float x, Float y, int* quotient) {
  *quotient = 0;
  return std::remquo(x, y, quotient);
}

void addSpecialFunctions(Table& table) {
  table.add("remquo", remainderAndQuotient<double>);
  table.add("remquof", remainderAndQuotient<float>);
  table.addBothWidths<sinPi>("sinpi");
  table.addBothWidths<cosPi>("cospi");
  table.addBothWidths<scaledErfc>("erfcx");
  table.addBothWidths<inverseErf>("erfinv");
  table.addBothWidths<inverseErfc>("erfcinv");
  table.addBothWidths<normalCdf>("normcdf");
  table.addBothWidths<inverseNormalCdf>("normcdfinv");
  table.addBothWidths<reciprocalRoot>("rsqrt");
  table.addBothWidths<reciprocalCubeRoot>("rcbrt");
  table.add("frsqrt_rn", [](float x) { return static_cast<float>(reciprocalRoot(x)); });
  table.add("powi", wholePower<double>);
  table.add("powif", wholePower<float>);
  table.add("sincospi", sinCosPi<double>);
  table.add("sincospif", sinCosPi<float>);
  table.add("saturatef", [](float x) { return x > 0 ? std::min(x, 1.0F) : 0.0F; });

  table.add("fast_sinf", sinf);
  table.add("fast_cosf", cosf);
  table.add("fast_tanf", tanf);
  table.add("fast_sincosf", sincosf);
  table.add("fast_expf", expf);
  table.add("fast_exp10f", exp10f);
  table.add("fast_logf", logf);
  table.add("fast_log2f", log2f);
  table.add("fast_log10f", log10f);
  table.add("fast_powf", powf);
  table.add("fast_fdividef", [](float x, float y) { return x / y; });
}

/// The volatile copies keep the compiler from moving the operation across the change of mode.
template <int mode, auto operation, typename Result, typename... Operands>
Result withRounding(Operands... operands) {
  const auto reread = [](auto operand) {
    const volatile auto copy = operand;
    return copy;
  };
  const int saved = std::fegetround();
  std::fesetround(mode);
  const volatile auto result = static_cast<Result>(operation(reread(operands)...));
  std::fesetround(saved);
  return result;
}

/// As PTX's cvt: saturating, and with its choice for NaN.
template <int mode, typename Integer, typename Float>
Integer toInteger(Float x) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(x))
    return sizeof(Integer) + sizeof(Float) == 8 ? 0 : Integer{1} << ((8 * sizeof(Integer)) - 1);
  const Wide whole = withRounding<mode, [](Float y) { return std::nearbyint(y); }, Float>(x);
  return static_cast<Integer>(std::clamp<Wide>(whole, Limits::min(), Limits::max()));
}

/// Widening is exact, so that the result is rounded once, even from a uint64.
template <int mode, typename Float, typename Source>
Float toFloat(Source x) {
  return withRounding<mode, [](Wide y) { return y; }, Float>(static_cast<Wide>(x));
}

template <int mode, typename Float>
void addRounded(Table& table, const std::string& suffix) {
  const bool isDouble = sizeof(Float) == 8;
  const std::string letter = isDouble ? "d" : "f";
  const std::string word = isDouble ? "double" : "float";
  table.add(letter + "add" + suffix, withRounding<mode, std::plus{}, Float, Float, Float>);
  table.add(letter + "sub" + suffix, withRounding<mode, std::minus{}, Float, Float, Float>);
  table.add(letter + "mul" + suffix, withRounding<mode, std::multiplies{}, Float, Float, Float>);
  table.add(letter + "div" + suffix, withRounding<mode, std::divides{}, Float, Float, Float>);
  table.add(letter + "rcp" + suffix,
            withRounding<mode, [](Float x) { return 1 / x; }, Float, Float>);
  table.add(letter + "sqrt" + suffix,
            withRounding<mode, [](Float x) { return std::sqrt(x); }, Float, Float>);
  table.add((isDouble ? "fma" : "fmaf") + suffix,
            withRounding<mode, [](Float a, Float b, Float c) { return std::fma(a, b, c); }, Float,
                         Float, Float, Float>);
  table.add(word + "2int" + suffix, toInteger<mode, int32_t, Float>);
  table.add(word + "2uint" + suffix, toInteger<mode, uint32_t, Float>);
  table.add(word + "2ll" + suffix, toInteger<mode, int64_t, Float>);
  table.add(word + "2ull" + suffix, toInteger<mode, uint64_t, Float>);
  table.add("int2" + word + suffix, toFloat<mode, Float, int32_t>);
  table.add("uint2" + word + suffix, toFloat<mode, Float, uint32_t>);
  table.add("ll2" + word + suffix, toFloat<mode, Float, int64_t>);
  table.add("ull2" + word + suffix, toFloat<mode, Float, uint64_t>);
}

template <int mode>
void addRoundingMode(Table& table, const std::string& suffix) {
  addRounded<mode, float>(table, suffix);
  addRounded<mode, double>(table, suffix);
  table.add("double2float" + suffix, toFloat<mode, float, double>);
}

llvm::APFloat converted(llvm::APFloat value, const llvm::fltSemantics& format) {
  bool losesInformation = false;
  value.convert(format, llvm::APFloat::rmNearestTiesToEven, &losesInformation);
  return value;
}

/// Takes 32 bits, since the caller need not extend the 16 that it passes.
float fromHalf(uint32_t bits) {
  const llvm::APFloat half(llvm::APFloat::IEEEhalf(), llvm::APInt(16, bits & UINT16_MAX));
  return converted(half, llvm::APFloat::IEEEsingle()).convertToFloat();
}

uint16_t toHalf(float x) {
  return converted(llvm::APFloat(x), llvm::APFloat::IEEEhalf()).bitcastToAPInt().getZExtValue();
}

template <typename Float>
void addClassification(Table& table, const std::string& suffix) {
  table.add("isnan" + suffix, [](Float x) -> int32_t { return std::isnan(x); });
  table.add("isinf" + suffix, [](Float x) -> int32_t { return std::isinf(x); });
  table.add("signbit" + suffix, [](Float x) -> int32_t { return std::signbit(x); });
}

void addBitsOfFloats(Table& table) {
  addClassification<float>(table, "f");
  addClassification<double>(table, "d");
  table.add("finitef", [](float x) -> int32_t { return std::isfinite(x); });
  table.add("isfinited", [](double x) -> int32_t { return std::isfinite(x); });
  table.add("float_as_int", [](float x) { return std::bit_cast<int32_t>(x); });
  table.add("int_as_float", [](int32_t x) { return std::bit_cast<float>(x); });
  table.add("double_as_longlong", [](double x) { return std::bit_cast<int64_t>(x); });
  table.add("longlong_as_double", [](int64_t x) { return std::bit_cast<double>(x); });
  table.add("double2hiint", [](double x) { return llvm::Hi_32(std::bit_cast<uint64_t>(x)); });
  table.add("double2loint", [](double x) { return llvm::Lo_32(std::bit_cast<uint64_t>(x)); });
  table.add("hiloint2double", [](uint32_t high, uint32_t low) {
    return std::bit_cast<double>(llvm::Make_64(high, low));
  });
  table.add("float2half_rn", toHalf);
  table.add("half2float", fromHalf);
  // The C library's do not saturate.
  table.add("llrint", toInteger<FE_TONEAREST, int64_t, double>);
  table.add("llrintf", toInteger<FE_TONEAREST, int64_t, float>);
  table.add("llround", [](double x) { return toInteger<FE_TONEAREST, int64_t>(std::round(x)); });
  table.add("llroundf", [](float x) { return toInteger<FE_TONEAREST, int64_t>(std::round(x)); });
}

uint32_t permuteBytes(uint32_t low, uint32_t high, uint32_t selectors) {
  const uint64_t bytes = llvm::Make_64(high, low);
  uint32_t result = 0;
  for (unsigned position = 0; position < 4; ++position) {
    const unsigned chosen = (selectors >> (4 * position)) & 7;
    result |= static_cast<uint32_t>((bytes >> (8 * chosen)) & UINT8_MAX) << (8 * position);
  }
  return result;
}

int64_t low24(int32_t x) { return llvm::SignExtend32<24>(x); }
int64_t low24(uint32_t x) { return x & 0xFFFFFF; }

template <typename Integer>
void addWordArithmetic(Table& table, const std::string& prefix) {
  table.add(prefix + "max", [](Integer x, Integer y) { return std::max(x, y); });
  table.add(prefix + "min", [](Integer x, Integer y) { return std::min(x, y); });
  table.add(prefix + "hadd", [](Integer x, Integer y) -> Integer { return (int64_t{x} + y) >> 1; });
  table.add(prefix + "rhadd",
            [](Integer x, Integer y) -> Integer { return (int64_t{x} + y + 1) >> 1; });
  table.add(prefix + "mul24", [](Integer x, Integer y) -> Integer { return low24(x) * low24(y); });
  table.add(prefix + "mulhi",
            [](Integer x, Integer y) -> Integer { return (__int128_t{x} * y) >> 32; });
  table.add(prefix + "sad", [](Integer x, Integer y, uint32_t z) -> uint32_t {
    return std::abs(int64_t{x} - y) + z;
  });
}

template <typename Unsigned>
void addBitCounts(Table& table, const std::string& suffix) {
  table.add("brev" + suffix, [](Unsigned x) { return llvm::reverseBits(x); });
  table.add("clz" + suffix, [](Unsigned x) { return std::countl_zero(x); });
  table.add("popc" + suffix, [](Unsigned x) { return std::popcount(x); });
}

void addIntegerFunctions(Table& table) {
  addWordArithmetic<int32_t>(table, "");
  addWordArithmetic<uint32_t>(table, "u");
  addBitCounts<uint32_t>(table, "");
  addBitCounts<uint64_t>(table, "ll");
  table.add("byte_perm", permuteBytes);
  table.add("llmax", [](int64_t x, int64_t y) { return std::max(x, y); });
  table.add("llmin", [](int64_t x, int64_t y) { return std::min(x, y); });
  table.add("ullmax", [](uint64_t x, uint64_t y) { return std::max(x, y); });
  table.add("ullmin", [](uint64_t x, uint64_t y) { return std::min(x, y); });
  table.add("mul64hi",
            [](int64_t x, int64_t y) { return static_cast<int64_t>((__int128_t{x} * y) >> 64); });
  table.add("umul64hi", [](uint64_t x, uint64_t y) {
    return static_cast<uint64_t>((__uint128_t{x} * y) >> 64);
  });
}

} // namespace

void* findLibdeviceFunction(llvm::StringRef name) {
  static const Table& table = *[] {
    auto* filled = new Table;
    addSpecialFunctions(*filled);
    addRoundingMode<FE_TONEAREST>(*filled, "_rn");
    addRoundingMode<FE_TOWARDZERO>(*filled, "_rz");
    addRoundingMode<FE_DOWNWARD>(*filled, "_rd");
    addRoundingMode<FE_UPWARD>(*filled, "_ru");
    addBitsOfFloats(*filled);
    addIntegerFunctions(*filled);
    return filled;
  }();
  return table.functions.lookup(name);
}

} // namespace cujit::cpu
