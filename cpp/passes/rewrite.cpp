#include "passes/rewrite.h"

#include "support/error.h"

namespace cujit::passes {
namespace {

void closeEdge(Builder& builder, const Edge& edge, Block* to) {
  builder.resume(edge.from);
  builder.location = edge.location;
  builder.jump(to);
}

} // namespace

unsigned replaceInsts(Function& function, llvm::function_ref<Inst*(Builder&, Inst&)> replace) {
  std::vector<Inst*> replacements(function.instCount());
  const auto update = [&](Inst& inst) {
    for (Inst*& operand : inst.operands)
      if (operand->id < replacements.size() && replacements[operand->id])
        operand = replacements[operand->id];
  };
  unsigned count = 0;
  Builder builder(function);
  for (Block* block : function.blocks) {
    const std::vector<Inst*> insts = std::exchange(block->insts, {});
    block->insts.reserve(insts.size());
    builder.resume(block);
    for (Inst* inst : insts) {
      update(*inst);
      builder.location = inst->location;
      replacements[inst->id] = replace(builder, *inst);
      if (replacements[inst->id])
        ++count;
      else
        block->insts.push_back(inst);
    }
  }
  for (const Block* block : function.blocks)
    for (Inst* phi : phisOf(block))
      update(*phi);
  return count;
}

Insts joinEdges(Builder& builder, llvm::ArrayRef<Edge> edges) {
  Insts values = edges.front().values;
  if (edges.size() == 1) {
    builder.resume(edges.front().from);
    return values;
  }
  Block* join = builder.function().newBlock();
  for (const Edge& edge : edges)
    closeEdge(builder, edge, join);
  builder.enter(join);
  for (size_t i = 0; i < values.size(); ++i) {
    if (llvm::all_of(edges, [&](const Edge& edge) { return edge.values[i] == values[i]; }))
      continue;
    values[i] = builder.phi(values[i]->type);
    for (const Edge& edge : edges)
      ir::addIncoming(values[i], edge.values[i], edge.from);
  }
  return values;
}

Block* continueIf(Builder& builder, Inst* condition) {
  Block* holds = builder.function().newBlock();
  Block* fails = builder.function().newBlock();
  builder.branch(condition, holds, fails);
  builder.enter(fails);
  builder.enter(holds);
  return fails;
}

void emitIf(Builder& builder, Inst* condition, llvm::function_ref<void()> fill) {
  if (condition->isConst(-1))
    return fill();
  Block* skipped = continueIf(builder, condition);
  fill();
  joinEdges(builder, {{builder.block(), {}, builder.location}, {skipped, {}, builder.location}});
}

void emitFor(Builder& builder, Inst* start, Inst* end, Inst* step,
             llvm::function_ref<void(Inst*)> fill) {
  NewLoop loop(builder, {start});
  Block* done = continueIf(builder, builder.slt(loop.phis[0], end));
  fill(loop.phis[0]);
  loop.repeat(builder, {builder.add(loop.phis[0], step)});
  builder.resume(done);
}

NewLoop::NewLoop(Builder& builder, llvm::ArrayRef<Inst*> initialValues)
    : header(builder.function().newBlock()) {
  Block* entry = builder.block();
  builder.jump(header);
  builder.enter(header);
  for (Inst* value : initialValues) {
    phis.push_back(builder.phi(value->type));
    ir::addIncoming(phis.back(), value, entry);
  }
}

void NewLoop::repeat(Builder& builder, llvm::ArrayRef<Inst*> nextValues) {
  builder.jump(header);
  for (const auto [phi, value] : llvm::zip_equal(phis, nextValues))
    ir::addIncoming(phi, value, builder.block());
}

Copier::Copier(const Function& source, const ControlFlow& flow, Builder& builder, Hook hook)
    : flow(flow), builder(builder), hook(std::move(hook)), keepsJumps(!source.variables.empty()),
      copies(source.instCount()), waiting(source.blockCount()), openLoops(source.blockCount()) {}

Inst* Copier::operator[](const Inst* value) const {
  if (value->isConst())
    return builder.function().constant(value->type, value->immediate);
  CUJIT_ASSERT(copies[value->id], nameOf(value->op), " is used before it is defined");
  return copies[value->id];
}

Insts Copier::operator[](llvm::ArrayRef<Inst*> values) const {
  Insts result;
  for (const Inst* value : values)
    result.push_back((*this)[value]);
  return result;
}

void Copier::copyBody() {
  addEdge(flow.order().front(), {builder.block(), {}, {}});
  copyBlocks(flow.order());
}

void Copier::copyBlocks(llvm::ArrayRef<Block*> blocks) {
  for (const Block* block : blocks) {
    if (arrive(block, flow.isHeader(block)))
      copyContents(block);
    for (const Loop* loop = flow.loopOf(block); loop && loop->blocks.back() == block;
         loop = loop->parent)
      closeLoop(loop->header);
  }
}

/// With one back edge, a value that all paths agree on stays apart from those that they do not.
void Copier::closeLoop(const Block* header) {
  std::optional<NewLoop>& loop = openLoops[header->id];
  if (!loop || waiting[header->id].empty())
    return;
  const std::vector<Edge> edges = takeEdges(header);
  const Insts values = joinEdges(builder, edges);
  // A jump that several edges share must not have the line of just one.
  builder.location = edges.size() == 1 ? edges.front().location : header->terminator()->location;
  loop->repeat(builder, values);
}

void Copier::copyContents(const Block* block) {
  for (const Inst* inst : block->insts)
    if (!inst->is(Op::Phi))
      copy(*inst);
}

void Copier::copy(const Inst& inst) {
  builder.location = inst.location;
  if (Inst* custom = hook ? hook(*this, inst) : nullptr)
    return map(&inst, custom);
  switch (inst.op) {
  case Op::Jump: return follow(inst.parent, inst.blocks[0]);
  case Op::Branch: return copyBranch(inst);
  default: return map(&inst, duplicate(inst));
  }
}

Inst* Copier::duplicate(const Inst& inst) {
  return builder.emit(inst.op, inst.type, (*this)[inst.operands], inst.immediate, inst.detail,
                      inst.flags);
}

void Copier::copyBranch(const Inst& branch) {
  Inst* condition = (*this)[branch.operands[0]];
  if (condition->isConst())
    return follow(branch.parent, branch.blocks[condition->isConst(0) ? 1 : 0]);
  const std::array sides{builder.function().newBlock(), builder.function().newBlock()};
  builder.branch(condition, sides[0], sides[1]);
  for (const auto [side, target] : llvm::zip(sides, branch.blocks)) {
    builder.enter(side);
    follow(branch.parent, target);
  }
}

void Copier::follow(const Block* from, const Block* to) {
  Edge edge{builder.block(), {}, builder.location};
  for (const Inst* phi : phisOf(to))
    edge.values.push_back((*this)[flow.incomingValue(*phi, from)]);
  addEdge(to, std::move(edge));
}

void Copier::addEdge(const Block* to, Edge edge) { waiting[to->id].push_back(std::move(edge)); }

bool Copier::arrive(const Block* block, bool asLoop) {
  const std::vector<Edge> edges = takeEdges(block);
  if (edges.empty())
    return false;
  Insts values = joinEdges(builder, edges);
  builder.location = edges.front().location;
  openLoops[block->id].reset();
  if (asLoop) {
    values = openLoops[block->id].emplace(builder, values).phis;
  } else if (keepsJumps && edges.size() == 1 && builder.location &&
             !builder.block()->insts.empty()) {
    Block* next = builder.function().newBlock();
    builder.jump(next);
    builder.enter(next);
  }
  for (const auto [phi, value] : llvm::zip(phisOf(block), values))
    map(phi, value);
  return true;
}

FunctionPointer buildLike(const Function& source, llvm::function_ref<void(Builder&)> fill) {
  FunctionPointer result = source.emptyCopy();
  Builder builder(*result);
  builder.location = source.location;
  if (!source.isExternal())
    builder.enter(result->newBlock());
  fill(builder);
  return result;
}

FunctionPointer copyFunction(const Function& source, Copier::Hook hook) {
  return buildLike(source, [&](Builder& builder) {
    for (const Inst* parameter : source.parameters)
      builder.function().addParameter(parameter->type)->flags = parameter->flags;
    if (source.isExternal())
      return;
    const ControlFlow flow(source);
    Copier copier(source, flow, builder, std::move(hook));
    for (const auto [parameter, copy] : llvm::zip(source.parameters, builder.function().parameters))
      copier.map(parameter, copy);
    copier.copyBody();
  });
}

} // namespace cujit::passes
