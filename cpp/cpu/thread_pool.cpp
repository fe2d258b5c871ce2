#include "cpu/thread_pool.h"

#include "cpu/kernel.h"

#include <llvm/ADT/Twine.h>
#include <llvm/Support/Threading.h>

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>
#include <vector>

namespace cujit::cpu {
namespace {

using namespace std::chrono_literals;

struct Job {
  llvm::function_ref<void()> help;
  unsigned openings;
  std::atomic<unsigned> running = 0;
};

/// Waking a thread takes longer than many launches, so it is worth staying awake for a moment.
template <typename Condition>
bool spinUntil(Condition holds) {
  const auto end = std::chrono::steady_clock::now() + 50us;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > end)
      return false;
  }
  return true;
}

class Pool {
public:
  void offer(Job& job);
  void withdraw(Job& job, llvm::function_ref<void()> whileWaiting);

private:
  void grow(unsigned wanted);
  [[noreturn]] void serve();

  std::mutex mutex;
  std::condition_variable offered;
  std::condition_variable finished;
  std::vector<Job*> jobs;
  std::atomic<bool> hasJobs = false;
  unsigned size = 0;
};

void Pool::grow(unsigned wanted) {
  // Signals belong to Python's threads.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  try {
    for (; size < wanted; ++size)
      std::thread(&Pool::serve, this).detach();
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

void Pool::offer(Job& job) {
  {
    const std::scoped_lock lock(mutex);
    if (size < job.openings)
      grow(job.openings);
    jobs.push_back(&job);
    hasJobs = true;
  }
  offered.notify_all();
}

void Pool::withdraw(Job& job, llvm::function_ref<void()> whileWaiting) {
  std::unique_lock lock(mutex);
  std::erase(jobs, &job);
  hasJobs = !jobs.empty();
  lock.unlock();
  const auto isDone = [&] { return job.running == 0; };
  if (spinUntil(isDone))
    return;
  lock.lock();
  while (!finished.wait_for(lock, 20ms, isDone)) {
    lock.unlock();
    whileWaiting();
    lock.lock();
  }
}

void Pool::serve() {
  llvm::set_thread_name("cujit worker");
  while (true) {
    spinUntil([&] { return hasJobs.load(); });
    std::unique_lock lock(mutex);
    offered.wait(lock, [&] { return !jobs.empty(); });
    Job& job = *jobs.front();
    ++job.running;
    if (--job.openings == 0)
      jobs.erase(jobs.begin());
    hasJobs = !jobs.empty();
    lock.unlock();
    job.help();
    lock.lock();
    --job.running;
    finished.notify_all();
  }
}

/// Never destroyed, since its threads never end. A forked child has none of them, and starts anew.
Pool& pool() {
  static Pool* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { instance = new Pool; });
    return new Pool;
  }();
  return *instance;
}

} // namespace

unsigned workerCount() {
  static const unsigned count = llvm::hardware_concurrency().compute_thread_count();
  return count;
}

void runTogether(unsigned helpers, llvm::function_ref<void()> help, llvm::function_ref<void()> work,
                 llvm::function_ref<void()> whileWaiting) {
  if (helpers == 0) {
    work();
    return;
  }
  Job job{help, helpers};
  pool().offer(job);
  work();
  pool().withdraw(job, whileWaiting);
}

} // namespace cujit::cpu
