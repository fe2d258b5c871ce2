#include "passes/ptx/constants.h"

namespace cujit::passes {
namespace {

using llvm::StringRef;
using ptx::Token;
using ptx::Tokens;

/// From the loosest binding to the tightest.
constexpr std::array<StringRef, 6> operators{"|", "^", "&", "<< >>", "+ -", "* /"};

class Evaluator {
public:
  Evaluator(Tokens tokens, const PtxRegisters& registers)
      : whole(tokens), rest(tokens), registers(registers) {}

  int64_t run() {
    const Number result = binary(0);
    if (!rest.empty())
      refuse();
    return static_cast<int64_t>(result.bits);
  }

private:
  struct Number {
    uint64_t bits;
    bool isUnsigned;

    bool isNegative() const { return !isUnsigned && static_cast<int64_t>(bits) < 0; }
    uint64_t magnitude() const { return isNegative() ? -bits : bits; }
  };

  [[noreturn]] void refuse() const {
    ptx::fail("`", ptx::spell(whole), "` is neither a declared register nor an integer constant");
  }

  const Token& next() {
    if (rest.empty())
      refuse();
    return *std::exchange(rest, rest.drop_front()).begin();
  }

  Number binary(size_t level) {
    if (level == operators.size())
      return unary();
    Number left = binary(level + 1);
    while (!rest.empty() && ptx::isAmong(rest.front().text, operators[level])) {
      const char symbol = next().text.front();
      left = apply(symbol, left, binary(level + 1));
    }
    return left;
  }

  Number apply(char symbol, Number a, Number b) const {
    if (symbol == '<')
      return {a.bits << (b.bits % 64), a.isUnsigned};
    if (symbol == '>')
      return {a.isNegative() ? ~(~a.bits >> (b.bits % 64)) : a.bits >> (b.bits % 64), a.isUnsigned};
    a.isUnsigned = b.isUnsigned = a.isUnsigned || b.isUnsigned;
    switch (symbol) {
    case '|': return {a.bits | b.bits, true};
    case '^': return {a.bits ^ b.bits, true};
    case '&': return {a.bits & b.bits, true};
    case '+': return {a.bits + b.bits, a.isUnsigned};
    case '-': return {a.bits - b.bits, a.isUnsigned};
    case '*': return {a.bits * b.bits, a.isUnsigned};
    default: break;
    }
    if (b.bits == 0)
      ptx::fail("`", ptx::spell(whole), "` divides by zero");
    const uint64_t quotient = a.magnitude() / b.magnitude();
    return {a.isNegative() == b.isNegative() ? quotient : -quotient, a.isUnsigned};
  }

  Number unary() {
    const Tokens signs =
        rest.take_while([](const Token& t) { return ptx::isAmong(t.text, "+ - ~ !"); });
    rest = rest.drop_front(signs.size());
    Number value = primary();
    for (const Token& sign : llvm::reverse(signs)) {
      if (sign.is("-"))
        value.bits = -value.bits;
      else if (sign.is("~"))
        value = {~value.bits, true};
      else if (sign.is("!"))
        value = {value.bits == 0 ? 1U : 0U, false};
    }
    return value;
  }

  Number primary() {
    const Token& token = next();
    if (token.is("(")) {
      const Number inner = binary(0);
      if (!next().is(")"))
        refuse();
      return inner;
    }
    if (const std::optional<int64_t> operand = registers.immediate(token))
      return {static_cast<uint64_t>(*operand), false};
    if (token.is("WARP_SZ"))
      return {32, false};
    StringRef digits = token.text;
    const bool hasSuffix = digits.consume_back("U");
    uint64_t bits = 0;
    if (token.kind != Token::Number || digits.getAsInteger(0, bits))
      refuse();
    return {bits, hasSuffix || bits > INT64_MAX};
  }

  Tokens whole;
  Tokens rest;
  const PtxRegisters& registers;
};

} // namespace

int64_t evaluateInteger(Tokens tokens, const PtxRegisters& registers) {
  return Evaluator(tokens, registers).run();
}

ir::Inst* floatLiteral(ir::Builder& builder, Tokens tokens) {
  if (tokens.size() == 2 && tokens[0].is("-")) {
    ir::Inst* positive = floatLiteral(builder, tokens.drop_front());
    return positive ? builder.unary(ir::Op::FNeg, positive) : nullptr;
  }
  if (tokens.size() != 1)
    return nullptr;
  const StringRef text = tokens[0].text;
  for (const auto& [prefix, scalar] :
       {std::pair{"0f", Scalar::F32}, std::pair{"0d", Scalar::F64}}) {
    uint64_t bits = 0;
    if (text.starts_with_insensitive(prefix) && text.size() == 2 + (bitWidth(scalar) / 4) &&
        !text.drop_front(2).getAsInteger(16, bits))
      return builder.function().constant(scalar, bits);
  }
  double value = 0;
  const bool isDecimal = text.find_first_not_of("0123456789.eE+-") == StringRef::npos &&
                         text.find_first_of(".eE") != StringRef::npos;
  return isDecimal && !text.getAsDouble(value) ? builder.real(Scalar::F64, value) : nullptr;
}

} // namespace cujit::passes
