// A user's mistake and a bug in cujit are different types. bindings/errors.cpp turns both into
// Python exceptions; none of them needs the GIL.
#pragma once

#include "support/location.h"
#include "support/text.h"

#include <stdexcept>
#include <vector>

namespace cujit {

/// A failure outside kernel code.
class Error : public std::runtime_error {
public:
  /// `pythonClass` names a class in cujit.errors or a built-in exception.
  Error(const char* pythonClass, const std::string& message)
      : std::runtime_error(message), pythonClass(pythonClass) {}

  const char* pythonClass;
};

/// Kernel code that is ill-typed or unsupported.
class TypingError : public std::runtime_error {
public:
  /// Without a location, the typer supplies that of the instruction it is working on.
  explicit TypingError(const std::string& message, Location location = {})
      : std::runtime_error(message), location(location) {}

  Location location;
  /// The calls that led to `location`, innermost first.
  std::vector<Location> callers;
  /// The code needs a compile-time constant, which a caller may be able to supply.
  bool wantsConstant = false;
};

class InternalError : public std::logic_error {
public:
  using std::logic_error::logic_error;
};

[[noreturn]] void throwInternalError(const char* file, int line, const std::string& message);

} // namespace cujit

#define CUJIT_UNREACHABLE(...)                                                                     \
  ::cujit::throwInternalError(__FILE_NAME__, __LINE__, ::cujit::concat(__VA_ARGS__))

#define CUJIT_ASSERT(condition, ...)                                                               \
  (static_cast<bool>(condition) ? void() : CUJIT_UNREACHABLE(__VA_ARGS__))
