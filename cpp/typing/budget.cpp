#include "typing/budget.h"

#include "support/error.h"

#include <pthread.h>

namespace cujit::typing {
namespace {

constexpr size_t mostOperations = 4'000'000;
/// Finding the main thread's stack reads a file, which a shallow program is spared.
constexpr uintptr_t uncheckedStackBytes = 32 << 10;
/// For the Python code that the typer calls, and for unwinding.
constexpr uintptr_t reservedStackBytes = 96 << 10;

uintptr_t findStackEnd() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0)
    return 0;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest);
}

bool isNearStackEnd(uintptr_t frame) {
  static thread_local const uintptr_t end = findStackEnd();
  return frame - end < reservedStackBytes;
}

} // namespace

void Budget::spend(size_t operations) {
  spent += operations;
  if (spent > mostOperations)
    throw TypingError(concat("a program can take ", mostOperations,
                             " operations to compile, counting unrolled loops and each signature "
                             "of the functions that it calls"));
  const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (firstFrame == 0)
    firstFrame = frame;
  if (frame + uncheckedStackBytes < firstFrame && isNearStackEnd(frame))
    throw TypingError("these calls nest too deeply for the stack of the thread that compiles them");
}

} // namespace cujit::typing
