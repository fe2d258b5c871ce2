// Kernel code always runs on a stack of cujit's own. That lets a thread wait at a barrier, and lets
// a failed or interrupted launch be dropped wherever it is.
#pragma once

#include <cstddef>
#include <memory>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace cujit::cpu {

/// A place where execution has stopped and can go on.
class Continuation {
public:
  /// Stops here, and goes on at `next`.
  void switchTo(Continuation& next);

protected:
#ifdef __x86_64__
  void* stackPointer = nullptr;
#else
  ucontext_t state{};
#endif
};

class Fiber : public Continuation {
public:
  struct Recycle {
    void operator()(Fiber* fiber) const;
  };
  using Handle = std::unique_ptr<Fiber, Recycle>;

  /// Reuses a stack that this system thread has finished with. Throws Error if memory runs out.
  static Handle acquire(size_t stackBytes);

  explicit Fiber(size_t stackBytes);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// The next switch to this fiber calls `entry`, which must not return.
  void restart(void (*entry)(void*), void* argument);

  /// How much stack is left below this address.
  size_t roomBelow(const void* address) const {
    return static_cast<size_t>(static_cast<const std::byte*>(address) - stack);
  }

private:
  std::byte* stack;
  size_t size;
};

} // namespace cujit::cpu
