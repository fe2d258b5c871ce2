// Bounds the time, memory and stack that typing one program can take.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cujit::typing {

class Budget {
public:
  /// What starting on a function costs, in operations.
  static constexpr size_t perFunction = 200;

  /// Throws a TypingError once too much has been spent, or if this thread's stack is nearly full.
  void spend(size_t operations);

private:
  size_t spent = 0;
  uintptr_t firstFrame = 0;
};

} // namespace cujit::typing
