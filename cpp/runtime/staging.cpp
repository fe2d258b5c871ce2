#include "runtime/staging.h"

#include "runtime/submission.h"
#include "runtime/threads.h"
#include "support/gil.h"

#include <llvm/Support/MathExtras.h>

#include <cstring>
#include <thread>

namespace cujit::runtime {
namespace {

constexpr int64_t chunkBytes = 1 << 20;
/// One chunk crosses the link while the thread works on the other.
constexpr unsigned chunksPerThread = 2;
constexpr int64_t smallDownloadBytes = 64 << 10;

/// Chunks of one copy, handed out to threads.
class Pipeline {
public:
  Pipeline(Queue queue, const CopyPlan& plan)
      : stream(queue.stream), device(stream.context.device), plan(plan),
        threads(copyThreadsFor(plan.runBytes)),
        staging(
            stream.context.allocateStaging(std::bit_ceil(threads) * chunksPerThread * chunkBytes)) {
    for (unsigned i = 0; i < threads * chunksPerThread; ++i)
      events.emplace_back(stream.context, false);
  }

  void run(Queue queue, Buffer& buffer, void (Pipeline::*work)(unsigned)) {
    Submission submission(queue);
    submission.use(buffer);
    submission.use(*staging);
    // The threads cannot be interrupted, so let earlier work finish first.
    stream.finish();
    submission.run([&](Handle) {
      const ReleasedGil released;
      runOnThreads(threads, [&](unsigned thread) { (this->*work)(thread); });
    });
  }

  void upload(unsigned thread) {
    for (unsigned turn = 0;; ++turn) {
      const Chunk chunk = claim(thread, turn);
      if (chunk.bytes <= 0)
        return;
      await(chunk);
      std::memcpy(pointerTo(chunk.staged), pointerTo(plan.from + chunk.offset), chunk.bytes);
      send(chunk, plan.to + chunk.offset, chunk.staged);
    }
  }

  void download(unsigned thread) {
    const auto request = [&](unsigned turn) {
      const Chunk chunk = claim(thread, turn);
      if (chunk.bytes > 0)
        send(chunk, chunk.staged, plan.from + chunk.offset);
      return chunk;
    };
    Chunk chunk = request(0);
    for (unsigned turn = 1; chunk.bytes > 0; ++turn) {
      const Chunk following = request(turn);
      await(chunk);
      std::memcpy(pointerTo(plan.to + chunk.offset), pointerTo(chunk.staged), chunk.bytes);
      chunk = following;
    }
  }

private:
  struct Chunk {
    int64_t offset;
    int64_t bytes;
    Address staged;
    Handle event;
  };

  /// Each thread takes a stretch of its own, so that two never fault on the same fresh page.
  Chunk claim(unsigned thread, unsigned turn) const {
    const auto stretch =
        static_cast<int64_t>(llvm::alignTo(llvm::divideCeil(plan.runBytes, threads), chunkBytes));
    const int64_t offset = (thread * stretch) + (turn * chunkBytes);
    const int64_t end = std::min((thread + 1) * stretch, plan.runBytes);
    const unsigned slot = (thread * chunksPerThread) + (turn % chunksPerThread);
    return {offset, std::min(chunkBytes, end - offset), staging->address + (slot * chunkBytes),
            events[slot].handle};
  }

  void send(const Chunk& chunk, Address to, Address from) {
    device.copy({.to = to, .from = from, .runBytes = chunk.bytes}, stream.handle);
    device.record(chunk.event, stream.handle);
  }

  void await(const Chunk& chunk) {
    while (!device.hasHappened(chunk.event))
      std::this_thread::yield();
  }

  Stream& stream;
  Device& device;
  const CopyPlan& plan;
  unsigned threads;
  std::shared_ptr<Buffer> staging;
  std::deque<Event> events;
};

/// Other threads would take the per-thread stream's handle to mean their own.
bool paysToUseThreads(Queue queue, const CopyPlan& plan) {
  return copyThreadsFor(plan.runBytes) > 1 && queue.stream.handle != perThreadStreamHandle;
}

} // namespace

void uploadPageable(Queue queue, Buffer& buffer, const CopyPlan& plan) {
  if (paysToUseThreads(queue, plan)) {
    Pipeline(queue, plan).run(queue, buffer, &Pipeline::upload);
    return;
  }
  Submission submission(queue);
  submission.use(buffer);
  submission.run([&](Handle stream) { queue.stream.context.device.copy(plan, stream); });
}

void downloadPageable(Queue queue, Buffer& buffer, const CopyPlan& plan) {
  Context& context = queue.stream.context;
  if (paysToUseThreads(queue, plan)) {
    Pipeline(queue, plan).run(queue, buffer, &Pipeline::download);
    return;
  }
  Submission submission(queue);
  submission.use(buffer);
  // The driver's own pageable download waits for the stream, and cannot be interrupted.
  if (plan.runBytes > smallDownloadBytes) {
    queue.stream.finish();
    submission.run([&](Handle stream) { context.device.copy(plan, stream); });
    queue.stream.finish();
    return;
  }
  const std::shared_ptr<Buffer> staging = context.allocateStaging(smallDownloadBytes);
  submission.use(*staging);
  submission.run([&](Handle stream) {
    context.device.copy({.to = staging->address, .from = plan.from, .runBytes = plan.runBytes},
                        stream);
  });
  queue.stream.finish();
  std::memcpy(pointerTo(plan.to), pointerTo(staging->address), plan.runBytes);
}

} // namespace cujit::runtime
