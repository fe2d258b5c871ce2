#include "ptx/snippet.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::ptx {
namespace {

/// Each writes its first operand, and has no other effect unless it sets the carry.
constexpr llvm::StringRef arithmetic =
    "abs add and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a ex2 fma fns lg2 "
    "lop3 mad mad24 max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf "
    "shl shr sin slct sqrt sub szext tanh testp xor";

bool writesFirstOperand(const Statement& statement) {
  return statement.kind == Statement::Instruction && !statement.arguments().empty() &&
         (isAmong(statement.opcode(), arithmetic) ||
          isAmong(statement.opcode(), "addc atom cvta ld madc shfl subc vote"));
}

void checkOperands(const Snippet& snippet) {
  const size_t count = snippet.constraints.size();
  std::vector<bool> isUsed(count);
  for (const Statement& statement : snippet.statements) {
    for (const Token& token : statement.tokens) {
      if (token.kind != Token::Operand)
        continue;
      if (token.operand >= count)
        fail("`", spell(statement.tokens), "` uses ", token.text, ", but ", count,
             count == 1 ? " operand is" : " operands are", " given, numbered from %0");
      isUsed[token.operand] = true;
    }
    if (!writesFirstOperand(statement))
      continue;
    const Tokens destination = split(statement.arguments(), ",").front();
    for (const Token& token : destination.take_until([](const Token& t) { return t.is("["); }))
      if (token.kind == Token::Operand && !snippet.constraints[token.operand].isWritten)
        fail("`", spell(statement.tokens), "` writes ", token.text,
             ", which is an input: start its constraint with \"=\" or \"+\"");
  }
  for (const auto [position, constraint] : llvm::enumerate(snippet.constraints))
    if (!constraint.isRead && !isUsed[position])
      fail("the output %", position, " is never written");
}

} // namespace

std::optional<Constraint> Constraint::parse(llvm::StringRef text) {
  // The & of an early clobber adds nothing, since every output gets a register of its own.
  const bool isOutput = text.consume_front("=&") || text.consume_front("=");
  const bool isWritten = isOutput || text.consume_front("+&") || text.consume_front("+");
  if (!isAmong(text, isWritten ? "h r l f d" : "h r l f d n"))
    return std::nullopt;
  return Constraint{.letter = text.front(), .isRead = !isOutput, .isWritten = isWritten};
}

Scalar Constraint::scalar() const {
  switch (letter) {
  case 'h': return Scalar::I16;
  case 'r': return Scalar::I32;
  case 'f': return Scalar::F32;
  case 'd': return Scalar::F64;
  default: return Scalar::I64;
  }
}

Snippet::Snippet(const ir::Detail& detail) : statements(parse(detail.text)) {
  for (const llvm::StringRef text : llvm::split(detail.constraints, ','))
    if (const std::optional<Constraint> constraint = Constraint::parse(text))
      constraints.push_back(*constraint);
  checkOperands(*this);
}

bool Snippet::isPure() const {
  const auto mayBeSpecial = [](const Token& token) {
    return token.kind == Token::Word && token.text.starts_with('%');
  };
  const auto onlyComputes = [&](const Statement& statement) {
    if (statement.kind != Statement::Instruction)
      return statement.kind != Statement::Directive || statement.name().starts_with(".reg");
    return isAmong(statement.opcode(), arithmetic) && !statement.name().contains(".cc") &&
           llvm::none_of(statement.tokens, mayBeSpecial);
  };
  // An empty template is the usual way to hide a value from the optimiser, or to fence it.
  return !statements.empty() && llvm::all_of(statements, onlyComputes);
}

bool Snippet::sharesCarry() const {
  bool isSet = false;
  bool isUnread = false;
  for (const Statement& statement : statements) {
    if (statement.kind != Statement::Instruction)
      continue;
    const bool reads = isAmong(statement.opcode(), "addc subc madc");
    const bool sets = statement.name().contains(".cc");
    if (reads && !isSet)
      return true;
    isSet = isSet || sets;
    isUnread = sets || (isUnread && !reads);
  }
  return isUnread;
}

} // namespace cujit::ptx
