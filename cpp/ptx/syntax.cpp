#include "ptx/syntax.h"

#include <llvm/ADT/StringExtras.h>

namespace cujit::ptx {
namespace {

using llvm::StringRef;

constexpr size_t deepestNesting = 64;
constexpr StringRef openers = "([{";
constexpr StringRef closers = ")]}";

bool isWordLetter(char letter) {
  return llvm::isAlnum(letter) || StringRef("_$.").contains(letter);
}

/// Returns whether there was any.
bool skipSpace(StringRef& rest) {
  const size_t before = rest.size();
  for (rest = rest.ltrim(); rest.starts_with("//") || rest.starts_with("/*"); rest = rest.ltrim()) {
    const StringRef ending = rest[1] == '/' ? "\n" : "*/";
    if (rest[1] == '*' && !rest.drop_front(2).contains(ending))
      fail("a /* comment is never closed");
    rest = rest.drop_front(2).split(ending).second;
  }
  return rest.size() != before;
}

size_t wordLength(StringRef rest) {
  size_t length = 0;
  while (length < rest.size()) {
    if (rest.substr(length).starts_with("::"))
      length += 2;
    else if (isWordLetter(rest[length]))
      ++length;
    else
      break;
  }
  return length;
}

size_t numberLength(StringRef rest) {
  const size_t length = rest.take_while(isWordLetter).size();
  const bool hasExponent =
      rest.take_front(length)
          .drop_while([](char letter) { return llvm::isDigit(letter) || letter == '.'; })
          .equals_insensitive("e");
  if (hasExponent && length < rest.size() && StringRef("+-").contains(rest[length]))
    return length + 1 + rest.drop_front(length + 1).take_while(llvm::isDigit).size();
  return length;
}

Token consume(StringRef& rest, Token::Kind kind, size_t length) {
  Token token{kind, rest.take_front(length).str()};
  rest = rest.drop_front(length);
  return token;
}

Token consumePercent(StringRef& rest) {
  if (const StringRef digits = rest.drop_front().take_while(llvm::isDigit); !digits.empty()) {
    Token token = consume(rest, Token::Operand, 1 + digits.size());
    if (digits.getAsInteger(10, token.operand))
      fail("there is no operand ", token.text);
    return token;
  }
  if (rest.starts_with("%%"))
    rest = rest.drop_front();
  const size_t length = wordLength(rest.drop_front());
  return consume(rest, length == 0 ? Token::Punctuation : Token::Word, 1 + length);
}

Token consumeToken(StringRef& rest) {
  const char first = rest.front();
  if (first == '%')
    return consumePercent(rest);
  if (llvm::isDigit(first))
    return consume(rest, Token::Number, numberLength(rest));
  if (isWordLetter(first))
    return consume(rest, Token::Word, wordLength(rest));
  if (first == '"') {
    const size_t length = 1 + rest.drop_front()
                                  .take_while([](char letter) {
                                    return llvm::isPrint(letter) && letter != '"' && letter != '\\';
                                  })
                                  .size();
    if (!rest.drop_front(length).starts_with("\""))
      fail("a string must be plain ASCII, and closed on its line");
    return consume(rest, Token::Text, length + 1);
  }
  if (!StringRef("()[]{},;:@!|&^~+-*/<>=?").contains(first))
    fail("the character ",
         llvm::isPrint(first) ? concat('`', first, '`')
                              : "0x" + llvm::utohexstr(static_cast<uint8_t>(first)),
         " is allowed only in a comment");
  return consume(rest, Token::Punctuation,
                 rest.starts_with("<<") || rest.starts_with(">>") ? 2 : 1);
}

std::vector<Token> tokenize(StringRef rest) {
  std::vector<Token> tokens;
  for (bool wasSpace = skipSpace(rest); !rest.empty(); wasSpace = skipSpace(rest)) {
    tokens.push_back(consumeToken(rest));
    tokens.back().followsSpace = wasSpace;
  }
  return tokens;
}

/// The number of tokens up to and including the semicolon.
size_t statementLength(Tokens tokens) {
  std::string expected;
  for (const auto [position, token] : llvm::enumerate(tokens)) {
    const char mark = token.kind == Token::Punctuation ? token.text.front() : ' ';
    if (const size_t which = openers.find(mark); which != StringRef::npos)
      expected.push_back(closers[which]);
    if (expected.size() > deepestNesting)
      fail("brackets can nest ", deepestNesting, " deep");
    if (mark != ';' && !closers.contains(mark))
      continue;
    if (expected.empty() && mark == ';')
      return position + 1;
    if (expected.empty() && mark != '}')
      fail("`", spell(tokens.take_front(position + 1)), "` closes a bracket that is not open");
    if (expected.empty() || expected.back() != mark)
      fail("`", spell(tokens.take_front(position)), "` lacks a `",
           expected.empty() ? ';' : expected.back(), "`");
    expected.pop_back();
  }
  fail("`", spell(tokens), "` lacks a `", expected.empty() ? ';' : expected.back(), "`");
}

size_t namePosition(Tokens tokens) {
  if (!tokens.front().is("@"))
    return 0;
  return tokens[1].is("!") ? 3 : 2;
}

Statement nextStatement(Tokens tokens) {
  const Token& first = tokens.front();
  if (first.is("{") || first.is("}"))
    return {first.is("{") ? Statement::OpenScope : Statement::CloseScope, {first}};
  if (first.kind == Token::Word && tokens.size() > 1 && tokens[1].is(":"))
    return {Statement::Label, tokens.take_front(2)};
  tokens = tokens.take_front(statementLength(tokens));
  const size_t position = namePosition(tokens);
  if (position >= tokens.size() || tokens[position].kind != Token::Word)
    fail("`", spell(tokens), "` does not start with an instruction");
  return {tokens[position].text.starts_with('.') ? Statement::Directive : Statement::Instruction,
          tokens};
}

} // namespace

Tokens Statement::guard() const {
  const size_t position = namePosition(tokens);
  return position == 0 ? Tokens() : Tokens(tokens).slice(1, position - 1);
}

StringRef Statement::name() const { return tokens[namePosition(tokens)].text; }

Tokens Statement::arguments() const {
  return Tokens(tokens).drop_front(namePosition(tokens) + 1).drop_back();
}

std::vector<Statement> parse(StringRef text) {
  const std::vector<Token> tokens = tokenize(text);
  std::vector<Statement> statements;
  size_t depth = 0;
  for (Tokens rest = tokens; !rest.empty();) {
    if (rest.front().is(";")) {
      rest = rest.drop_front();
      continue;
    }
    const Statement& statement = statements.emplace_back(nextStatement(rest));
    rest = rest.drop_front(statement.tokens.size());
    if (statement.kind == Statement::OpenScope && ++depth > deepestNesting)
      fail("braces can nest ", deepestNesting, " deep");
    if (statement.kind == Statement::CloseScope && depth-- == 0)
      fail("a `}` has no `{`");
  }
  if (depth != 0)
    fail("a `{` has no `}`");
  return statements;
}

std::vector<Tokens> split(Tokens tokens, StringRef separator) {
  std::vector<Tokens> pieces;
  size_t start = 0;
  int depth = 0;
  for (const auto [position, token] : llvm::enumerate(tokens)) {
    if (token.kind != Token::Punctuation)
      continue;
    depth += int{openers.contains(token.text)} - int{closers.contains(token.text)};
    if (depth == 0 && token.is(separator)) {
      pieces.push_back(tokens.slice(start, position - start));
      start = position + 1;
    }
  }
  if (!tokens.empty())
    pieces.push_back(tokens.drop_front(start));
  return pieces;
}

std::string spell(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens)
    text += (token.followsSpace && !text.empty() ? " " : "") + token.text;
  return text;
}

bool isAmong(StringRef word, StringRef list) {
  return llvm::is_contained(llvm::split(list, ' '), word);
}

} // namespace cujit::ptx
