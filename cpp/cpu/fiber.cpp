#include "cpu/fiber.h"

#include "support/error.h"

#include <llvm/Support/Compiler.h>
#include <llvm/Support/MathExtras.h>

#include <sys/mman.h>

#include <vector>

#ifdef __x86_64__
// swapcontext makes a system call, which would be nearly all of a barrier's cost.
extern "C" void cujitSwitchStack(void** save, void* load);
extern "C" void cujitStartFiber();
asm(R"(
  .pushsection .text
  .hidden cujitSwitchStack, cujitStartFiber
  .globl cujitSwitchStack, cujitStartFiber
  .type cujitSwitchStack, @function
  .type cujitStartFiber, @function
  .p2align 4
cujitSwitchStack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .size cujitSwitchStack, . - cujitSwitchStack
cujitStartFiber:
  .cfi_startproc
  .cfi_undefined rip
  mov %r14, %rdi
  call *%r15
  ud2
  .cfi_endproc
  .size cujitStartFiber, . - cujitStartFiber
  .popsection
)");
#endif

namespace cujit::cpu {
namespace {

/// Enough for one block of the largest size.
constexpr size_t maxIdleFibers = 1025;
constexpr size_t granularity = size_t{64} << 10U;

std::vector<std::unique_ptr<Fiber>>& idleFibers() {
  thread_local std::vector<std::unique_ptr<Fiber>> idle;
  return idle;
}

} // namespace

Fiber::Handle Fiber::acquire(size_t stackBytes) {
  auto& idle = idleFibers();
  while (!idle.empty()) {
    std::unique_ptr<Fiber> fiber = std::move(idle.back());
    idle.pop_back();
    if (fiber->size >= stackBytes)
      return Handle(fiber.release());
  }
  return Handle(new Fiber(stackBytes));
}

void Fiber::Recycle::operator()(Fiber* fiber) const {
  std::unique_ptr<Fiber> owned(fiber);
  if (auto& idle = idleFibers(); idle.size() < maxIdleFibers)
    idle.push_back(std::move(owned));
}

// With an odd number of pages, the tops of neighbouring stacks fall into different cache sets.
Fiber::Fiber(size_t stackBytes) : size(llvm::alignTo(stackBytes, granularity) + 4096) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED)
    throw Error("MemoryError",
                "There is not enough memory for the stacks of the kernel's threads.");
  madvise(memory, size, MADV_NOHUGEPAGE);
  stack = static_cast<std::byte*>(memory);
}

Fiber::~Fiber() {
  __asan_unpoison_memory_region(stack, size);
  munmap(stack, size);
}

void Fiber::restart(void (*entry)(void*), void* argument) {
  // Frames that were abandoned never cleaned up after themselves.
  __asan_unpoison_memory_region(stack, size);
#ifdef __x86_64__
  // Staggered, for the same reason as the size.
  const size_t stagger = (reinterpret_cast<uintptr_t>(stack) >> 12U) % 31 * 128;
  void** frame = reinterpret_cast<void**>(stack + size - stagger) - 9;
  frame[0] = reinterpret_cast<void*>(entry);
  frame[1] = argument;
  frame[5] = nullptr;
  frame[6] = reinterpret_cast<void*>(cujitStartFiber);
  stackPointer = static_cast<void*>(frame);
#else
  getcontext(&state);
  state.uc_stack = {.ss_sp = stack, .ss_size = size};
  makecontext(&state, reinterpret_cast<void (*)()>(entry), 1, argument);
#endif
}

void Continuation::switchTo(Continuation& next) {
#ifdef __x86_64__
  cujitSwitchStack(&stackPointer, next.stackPointer);
#else
  swapcontext(&state, &next.state);
#endif
}

} // namespace cujit::cpu
