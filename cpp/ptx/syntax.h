// Splits the template of `cuda.inline_ptx` into statements. It knows no instructions, so whatever a
// future GPU adds passes through.
#pragma once

#include "support/error.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

namespace cujit::ptx {

struct Token {
  enum Kind : uint8_t { Word, Number, Operand, Text, Punctuation };

  bool is(llvm::StringRef spelling) const { return text == spelling; }

  Kind kind;
  /// A special register has one percent sign, however it was written.
  std::string text;
  /// The 2 of %2.
  unsigned operand = 0;
  bool followsSpace = false;
};

using Tokens = llvm::ArrayRef<Token>;

struct Statement {
  enum Kind : uint8_t { OpenScope, CloseScope, Label, Directive, Instruction };

  /// What follows `@`, if anything.
  Tokens guard() const;
  /// An instruction's or a directive's first word, such as "add.cc.u32".
  llvm::StringRef name() const;
  /// Such as "add".
  llvm::StringRef opcode() const { return name().split('.').first; }
  /// What follows the name.
  Tokens arguments() const;

  Kind kind;
  /// With a label's colon and an instruction's semicolon.
  std::vector<Token> tokens;
};

/// Throws TypingError, as do the functions below.
std::vector<Statement> parse(llvm::StringRef text);

/// Splits at each separator that is outside brackets.
std::vector<Tokens> split(Tokens tokens, llvm::StringRef separator);

/// The text without its comments.
std::string spell(Tokens tokens);

template <typename... Pieces>
[[noreturn]] void fail(const Pieces&... pieces) {
  throw TypingError(concat("inline PTX: ", pieces...));
}

/// Whether a list of words, separated by spaces, has this one.
bool isAmong(llvm::StringRef word, llvm::StringRef list);

} // namespace cujit::ptx
