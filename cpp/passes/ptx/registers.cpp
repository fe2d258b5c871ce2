#include "passes/ptx/registers.h"

#include <llvm/ADT/StringSwitch.h>

namespace cujit::passes {
namespace {

using ptx::Statement;
using ptx::Token;

constexpr size_t mostRegisters = 4096;

/// The names that `r` or `r<4>` declares.
std::vector<std::string> declaredNames(ptx::Tokens tokens) {
  const bool isNamed = !tokens.empty() && tokens[0].kind == Token::Word;
  if (isNamed && tokens.size() == 1)
    return {tokens[0].text};
  size_t count = 0;
  if (!isNamed || tokens.size() != 4 || !tokens[1].is("<") || !tokens[3].is(">") ||
      llvm::StringRef(tokens[2].text).getAsInteger(0, count))
    ptx::fail("`", ptx::spell(tokens), "` does not name a register");
  std::vector<std::string> names;
  for (size_t number = 0; number < std::min(count, mostRegisters + 1); ++number)
    names.push_back(concat(tokens[0].text, number));
  return names;
}

} // namespace

std::optional<PtxType> PtxType::named(llvm::StringRef name) {
  if (name.size() > 1 && llvm::StringRef("bus").contains(name.front()) &&
      ptx::isAmong(name.drop_front(), "8 16 32 64"))
    return PtxType{integerScalar(std::stoi(name.drop_front().str())), name.front() == 's',
                   Scalar::Void, name.front() == 'b'};
  return llvm::StringSwitch<std::optional<PtxType>>(name)
      .Case("pred", predicateType)
      .Case("f16", PtxType{Scalar::F16})
      .Case("bf16", PtxType{Scalar::BF16})
      .Case("f32", PtxType{Scalar::F32})
      .Case("f64", PtxType{Scalar::F64})
      .Case("f16x2", PtxType{Scalar::I32, false, Scalar::F16})
      .Case("bf16x2", PtxType{Scalar::I32, false, Scalar::BF16})
      .Default(std::nullopt);
}

PtxRegisters::PtxRegisters(ir::Builder& builder, const ptx::Snippet& snippet,
                           llvm::ArrayRef<ir::Inst*> inputs)
    : snippet(snippet) {
  const auto* input = inputs.begin();
  for (const ptx::Constraint constraint : snippet.constraints) {
    const Scalar raw = PtxType{constraint.scalar()}.raw();
    values.push_back(constraint.isRead ? builder.bitcast(*input++, raw) : builder.zero(raw));
    constants.push_back(constraint.isImmediate() ? values.back()->signedValue() : 0);
  }
  for (const auto [position, statement] : llvm::enumerate(snippet.statements)) {
    if (statement.kind == Statement::OpenScope)
      current = &scopes.emplace_back(Scope{current});
    else if (statement.kind == Statement::CloseScope)
      current = current->parent;
    else if (statement.kind == Statement::Label)
      addName(current->labels, statement.tokens.front().text, position);
    else if (statement.kind == Statement::Directive && statement.name() != ".pragma")
      declare(builder, statement);
    scopeOfStatement.push_back(current);
  }
}

void PtxRegisters::declare(ir::Builder& builder, const Statement& directive) {
  ptx::Tokens rest = directive.arguments();
  std::string words = directive.name().str();
  for (; !rest.empty() && rest.front().text.starts_with('.'); rest = rest.drop_front())
    words += rest.front().text;
  llvm::StringRef typeName = words;
  const auto type = typeName.consume_front(".reg.") ? PtxType::named(typeName) : std::nullopt;
  if (!type || rest.empty())
    ptx::fail("the CPU cannot run `", ptx::spell(directive.tokens),
              "`: it takes only `.reg` with a scalar type and a name");
  for (const ptx::Tokens declarator : ptx::split(rest, ",")) {
    for (const std::string& name : declaredNames(declarator)) {
      addName(current->registers, name, values.size());
      values.push_back(builder.zero(type->raw()));
    }
    if (values.size() > mostRegisters)
      ptx::fail("on the CPU, one call can declare ", mostRegisters, " registers");
  }
}

void PtxRegisters::addName(llvm::StringMap<size_t>& names, const std::string& name,
                           size_t position) {
  if (current->labels.contains(name) || current->registers.contains(name))
    ptx::fail("`", name, "` is declared twice");
  names[name] = position;
}

std::optional<size_t> PtxRegisters::lookUp(llvm::StringMap<size_t> Scope::* names,
                                           llvm::StringRef name) const {
  for (const Scope* scope = current; scope; scope = scope->parent)
    if (const auto found = (scope->*names).find(name); found != (scope->*names).end())
      return found->second;
  return std::nullopt;
}

std::optional<size_t> PtxRegisters::find(const Token& token) const {
  if (token.kind != Token::Operand)
    return lookUp(&Scope::registers, token.text);
  return immediate(token) ? std::nullopt : std::optional<size_t>(token.operand);
}

std::optional<size_t> PtxRegisters::findLabel(llvm::StringRef name) const {
  return lookUp(&Scope::labels, name);
}

std::optional<int64_t> PtxRegisters::immediate(const Token& token) const {
  if (token.kind != Token::Operand || !snippet.constraints[token.operand].isImmediate())
    return std::nullopt;
  return constants[token.operand];
}

} // namespace cujit::passes
