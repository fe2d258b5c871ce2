#pragma once

#include <cstdint>
#include <string>

namespace cujit {

struct SourceFunction;

struct Location {
  const SourceFunction* function = nullptr;
  uint32_t line = 0;
  /// Zero-based UTF-8 offsets, as in co_positions(). `endColumn` is 0 when it is unknown or the
  /// expression ends on a later line.
  uint16_t column = 0;
  uint16_t endColumn = 0;

  explicit operator bool() const { return function != nullptr; }
  bool operator==(const Location&) const = default;
};

/// The Python function that a piece of code came from. Interned, so compare by address.
struct SourceFunction {
  std::string file;
  std::string name;
  /// The call that this copy of the function replaced, if any.
  Location inlinedAt;

  static const SourceFunction* get(const std::string& file, const std::string& name,
                                   Location inlinedAt = {});
};

} // namespace cujit
