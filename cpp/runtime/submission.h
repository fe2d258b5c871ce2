#pragma once

#include "runtime/context.h"

namespace cujit::runtime {

/// One piece of work on its way to a stream. It orders the work after earlier uses of its memory,
/// and keeps that memory alive until the work ends, or for as long as a graph can replay it.
class Submission {
public:
  explicit Submission(Queue queue) : queue(queue), capturing(queue.stream.isCapturing()) {
    ++queue.stream.context.submissions;
  }
  ~Submission() { --queue.stream.context.submissions; }
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;

  bool isCaptured() const { return capturing; }

  /// The buffer must outlive the submission.
  void use(Buffer& buffer) {
    buffer.requireUsableIn(queue.stream.context);
    buffers.push_back(&buffer);
    if (!capturing)
      buffer.orderBefore(queue.stream, queue.isNamed);
  }

  void keepAlive(Keeper keeper) { keepers.push_back(std::move(keeper)); }

  /// Calls `enqueue` with the stream's handle.
  template <typename Enqueue>
  void run(Enqueue enqueue) {
    if (capturing)
      attachToGraph();
    try {
      enqueue(queue.stream.handle);
    } catch (...) {
      // Part of the work may have been queued.
      noteUses();
      throw;
    }
    noteUses();
  }

private:
  void attachToGraph();
  void noteUses();

  Queue queue;
  bool capturing;
  llvm::SmallVector<Buffer*, 32> buffers;
  llvm::SmallVector<Keeper, 4> keepers;
};

} // namespace cujit::runtime
