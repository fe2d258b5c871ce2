#include "passes/lockstep.h"

namespace cujit::passes {
namespace {

class Lockstep {
public:
  Lockstep(Builder& builder, const Function& thread, const Divergence& divergence,
           llvm::ArrayRef<Insts> coordinates, size_t width)
      : builder(builder), divergence(divergence), flow(divergence.flow), width(width),
        waiting(thread.blockCount()), loops(thread.blockCount()) {
    for (const Insts& own : coordinates) {
      Copier& copier = threads.emplace_back(thread, flow, builder);
      for (const auto [parameter, coordinate] : llvm::zip_equal(thread.parameters, own))
        copier.map(parameter, coordinate);
    }
  }

  void run() {
    waiting[flow.order().front()->id].push_back({builder.block()});
    for (const Block* block : flow.order()) {
      if (waiting[block->id].empty())
        continue;
      arrive(*block);
      for (const Inst* inst : llvm::drop_end(block->insts))
        if (!inst->is(Op::Phi))
          define(*inst, [&](Copier& copier) {
            builder.location = inst->location;
            return copier.duplicate(*inst);
          });
      leave(*block);
    }
    if (end)
      builder.resume(end);
    else
      builder.enter(builder.function().newBlock());
  }

private:
  /// The first thread for which the value is the same as for this one.
  size_t representative(size_t thread, const Inst& value) const {
    const Variation variation = divergence.of(&value);
    return ((variation & 1U) != 0 ? thread % width : 0) +
           ((variation & 2U) != 0 ? thread / width * width : 0);
  }

  void define(const Inst& value, llvm::function_ref<Inst*(Copier&)> compute) {
    for (const auto [thread, copier] : llvm::enumerate(threads)) {
      const size_t first = representative(thread, value);
      copier.map(&value, first == thread ? compute(copier) : threads[first][&value]);
    }
  }

  void arrive(const Block& block) {
    Insts values = joinEdges(builder, waiting[block.id]);
    if (flow.isHeader(&block))
      values = loops[block.id].emplace(builder, values).phis;
    Inst** next = values.begin();
    for (const Inst* phi : phisOf(&block))
      define(*phi, [&](Copier&) { return *next++; });
  }

  /// `incoming` gives the value of the target's phi at a position, for a thread.
  void follow(const Block& to, llvm::function_ref<Inst*(size_t, size_t)> incoming) {
    Insts values;
    for (const auto [position, phi] : llvm::enumerate(phisOf(&to)))
      for (size_t thread = 0; thread < threads.size(); ++thread)
        if (representative(thread, *phi) == thread)
          values.push_back(incoming(position, thread));
    if (std::optional<NewLoop>& loop = loops[to.id])
      loop->repeat(builder, values);
    else
      waiting[to.id].push_back({builder.block(), std::move(values), builder.location});
  }

  void followEdge(const Block& from, const Block& to) {
    follow(to, [&](size_t position, size_t thread) {
      return threads[thread][flow.incomingValue(*to.insts[position], &from)];
    });
  }

  void leave(const Block& block) {
    const Inst& last = *block.terminator();
    builder.location = last.location;
    if (const DivergentRegion* region = divergence.regionAfter(&block))
      return takeTurns(*region);
    if (last.is(Op::Return)) {
      end = builder.block();
      return;
    }
    Block* otherwise =
        last.is(Op::Branch) ? continueIf(builder, threads[0][last.operands[0]]) : nullptr;
    followEdge(block, *last.blocks[0]);
    if (otherwise) {
      builder.resume(otherwise);
      followEdge(block, *last.blocks[1]);
    }
  }

  void takeTurns(const DivergentRegion& region) {
    std::vector<Insts> results;
    for (Copier& copier : threads) {
      copier.copy(*region.entry->terminator());
      copier.copyBlocks(region.blocks);
      results.push_back(joinEdges(builder, copier.takeEdges(region.exit)));
    }
    follow(*region.exit, [&](size_t position, size_t thread) { return results[thread][position]; });
  }

  Builder& builder;
  const Divergence& divergence;
  const ControlFlow& flow;
  size_t width;
  std::deque<Copier> threads;
  std::vector<std::vector<Edge>> waiting;
  std::vector<std::optional<NewLoop>> loops;
  Block* end = nullptr;
};

} // namespace

void runInLockstep(Builder& builder, const Function& thread, const Divergence& divergence,
                   llvm::ArrayRef<Insts> coordinates, size_t width) {
  Lockstep(builder, thread, divergence, coordinates, width).run();
}

} // namespace cujit::passes
