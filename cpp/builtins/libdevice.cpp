// `cuda.libdevice`: each function under its own name, with its own types.
#include "builtins/casts.h"
#include "builtins/families.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::builtins {
namespace {

/// Types are letters: h, i and l for 16-, 32- and 64-bit integers, f and d for floats, and v for no
/// result. As in Numba, the unsigned functions take and give signed types.
struct Row {
  /// The function's own result, and then those that it writes through pointers.
  llvm::StringRef results;
  llvm::StringRef operands;
  /// A name that ends in "_r" stands for four, one for each rounding mode.
  llvm::StringRef names;
};

// clang-format off
constexpr Row rows[] = {
    {"d", "d", "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi drcp_r dsqrt_r erf erfc "
               "erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs floor j0 j1 lgamma log log10 log1p "
               "log2 logb nearbyint normcdf normcdfinv rcbrt rint round rsqrt sin sinh sinpi sqrt "
               "tan tanh tgamma trunc y0 y1"},
    {"f", "f", "acosf acoshf asinf asinhf atanf atanhf cbrtf ceilf cosf coshf cospif erfcf erfcinvf "
               "erfcxf erff erfinvf exp10f exp2f expf expm1f fabsf fast_cosf fast_exp10f fast_expf "
               "fast_log10f fast_log2f fast_logf fast_sinf fast_tanf floorf frcp_r frsqrt_rn fsqrt_r "
               "j0f j1f lgammaf log10f log1pf log2f logbf logf nearbyintf normcdff normcdfinvf "
               "rcbrtf rintf roundf rsqrtf saturatef sinf sinhf sinpif sqrtf tanf tanhf tgammaf "
               "truncf y0f y1f"},
    {"d", "dd", "atan2 copysign dadd_r ddiv_r dmul_r fdim fmax fmin fmod hypot nextafter pow remainder"},
    {"f", "ff", "atan2f copysignf fadd_r fast_fdividef fast_powf fdimf fdiv_r fmaxf fminf fmodf "
                "fmul_r fsub_r hypotf nextafterf powf remainderf"},
    {"d", "ddd", "fma fma_r"},
    {"f", "fff", "fmaf fmaf_r"},
    {"d", "di", "ldexp powi scalbn"},
    {"f", "fi", "ldexpf powif scalbnf"},
    {"d", "id", "jn yn"},
    {"f", "if", "jnf ynf"},
    {"di", "d", "frexp"},
    {"fi", "f", "frexpf"},
    {"dd", "d", "modf"},
    {"ff", "f", "modff"},
    {"di", "dd", "remquo"},
    {"fi", "ff", "remquof"},
    {"vdd", "d", "sincos sincospi"},
    {"vff", "f", "fast_sincosf sincosf sincospif"},
    {"i", "i", "abs brev clz ffs popc"},
    {"l", "l", "brevll llabs"},
    {"i", "l", "clzll ffsll popcll"},
    {"i", "ii", "hadd max min mul24 mulhi rhadd uhadd umax umin umul24 umulhi urhadd"},
    {"l", "ll", "llmax llmin mul64hi ullmax ullmin umul64hi"},
    {"i", "iii", "byte_perm sad usad"},
    {"f", "d", "double2float_r"},
    {"i", "d", "double2hiint double2int_r double2loint double2uint_r ilogb isfinited isinfd isnand "
               "signbitd"},
    {"l", "d", "double2ll_r double2ull_r double_as_longlong llrint llround"},
    {"i", "f", "finitef float2int_r float2uint_r float_as_int ilogbf isinff isnanf signbitf"},
    {"l", "f", "float2ll_r float2ull_r llrintf llroundf"},
    {"h", "f", "float2half_rn"},
    {"f", "h", "half2float"},
    {"d", "ii", "hiloint2double"},
    {"d", "i", "int2double_rn uint2double_rn"},
    {"f", "i", "int2float_r int_as_float uint2float_r"},
    {"d", "l", "ll2double_r longlong_as_double ull2double_r"},
    {"f", "l", "ll2float_r ull2float_r"},
};
// clang-format on

TypeRef typeOfLetter(char letter) {
  switch (letter) {
  case 'h': return types::int16;
  case 'i': return types::int32;
  case 'l': return types::int64;
  case 'f': return types::float32;
  default: return types::float64;
  }
}

Value callLibdevice(Context& context, const Row& row, const std::string& name,
                    Arguments arguments) {
  ir::Insts operands;
  for (const auto [argument, letter] : llvm::zip(arguments, row.operands)) {
    if (!argument.type->isReal())
      return {};
    operands.push_back(convert(context, argument, typeOfLetter(letter)).part());
  }
  std::vector<Scalar> scalars;
  std::vector<TypeRef> returned;
  for (const char letter : row.results) {
    scalars.push_back(letter == 'v' ? Scalar::Void : typeOfLetter(letter)->scalar());
    if (letter != 'v')
      returned.push_back(typeOfLetter(letter));
  }
  // Not Context::math: the program named this very function, so fastmath must not replace it.
  if (scalars.size() == 1)
    return {returned[0], context.emit(ir::Op::Math, scalars[0], operands, 0, ir::makeDetail(name))};
  ir::Inst* call =
      context.emit(ir::Op::Math, Scalar::Void, operands, 0, ir::makeDetail(name, scalars));
  Value tuple(types::tuple(returned), llvm::ArrayRef<ir::Inst*>());
  for (size_t position = scalars.size() - returned.size(); position < scalars.size(); ++position)
    tuple.parts.push_back(context.emit(ir::Op::Extract, scalars[position], {call}, position));
  return tuple;
}

void add(Registry& registry, const Row& row, const std::string& name) {
  static constexpr std::array parameters{"x", "x, y", "x, y, z"};
  registry.function("cuda.libdevice." + name, parameters.at(row.operands.size() - 1),
                    [&row, name](Context& context, Arguments arguments) {
                      return callLibdevice(context, row, name, arguments);
                    });
}

} // namespace

void registerLibdevice(Registry& registry) {
  for (const Row& row : rows) {
    for (const llvm::StringRef name : llvm::split(row.names, ' ')) {
      if (!name.ends_with("_r"))
        add(registry, row, name.str());
      else
        for (const char mode : {'n', 'z', 'd', 'u'})
          add(registry, row, name.str() + mode);
    }
  }
}

} // namespace cujit::builtins
