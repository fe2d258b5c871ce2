// What an InlinePtx instruction means, for the typer that makes it and the targets that lower it.
//
// Its text is the user's template, and its constraints are the user's, joined by commas. It has one
// operand for each constraint without "=", and one result for each with "=" or "+".
#pragma once

#include "ir/ir.h"
#include "ptx/syntax.h"

#include <optional>

namespace cujit::ptx {

struct Constraint {
  static std::optional<Constraint> parse(llvm::StringRef text);

  bool isImmediate() const { return letter == 'n'; }
  /// The register's type, which is also the result's. An "l" operand may be a Ptr as well.
  Scalar scalar() const;

  char letter;
  bool isRead;
  bool isWritten;
};

struct Snippet {
  /// Throws TypingError where the template and the constraints disagree.
  explicit Snippet(const ir::Detail& detail);

  /// Whether its results depend on its operands alone, and it does nothing else.
  bool isPure() const;
  /// Whether it takes the carry flag from the code before it, or leaves one for the code after.
  bool sharesCarry() const;

  std::vector<Statement> statements;
  std::vector<Constraint> constraints;
};

} // namespace cujit::ptx
