#include "passes/ptx/translate.h"

#include "ir/effects.h"
#include "passes/ptx/instruction.h"
#include "passes/rewrite.h"

#include <set>

namespace cujit::passes {
namespace {

using ptx::Statement;

void translateInstruction(PtxInstruction& instruction) {
  const std::array families{instruction.mentionsFloat() ? floatInstructions() : PtxTranslations(),
                            integerInstructions(),
                            bitInstructions(),
                            comparisonInstructions(),
                            conversionInstructions(),
                            memoryInstructions(),
                            threadInstructions(),
                            floatInstructions()};
  for (const PtxTranslations family : families)
    for (const PtxTranslation& row : family)
      if (ptx::isAmong(instruction.opcode, row.opcodes))
        return row.translate(instruction);
  instruction.refuse();
}

/// Walks the statements once, in order. A branch backwards returns to the top, and from there
/// goes forward to its label, so any tangle of labels is one well-formed loop.
class SnippetTranslator {
public:
  SnippetTranslator(Builder& builder, const ptx::Snippet& snippet, llvm::ArrayRef<Inst*> inputs,
                    PtxState& state)
      : builder(builder), snippet(snippet), state(state), registers(builder, snippet, inputs),
        arrivals(snippet.statements.size()) {}

  Insts run() {
    openLoop();
    for (size_t position = 0; position < snippet.statements.size(); ++position)
      translateStatement(position);
    if (!isReachable)
      ptx::fail("no branch leads to its end");
    closeLoop();
    Insts results;
    for (const auto [constraint, value] : llvm::zip(snippet.constraints, registers.values))
      if (constraint.isWritten)
        results.push_back(builder.bitcast(value, constraint.scalar()));
    return results;
  }

private:
  Edge here() const { return {builder.block(), registers.values, builder.location}; }

  /// Continues where the condition holds, and gives the way on which it does not.
  Edge fork(Inst* condition) {
    Block* taken = builder.function().newBlock();
    Block* skipped = builder.function().newBlock();
    builder.branch(condition, taken, skipped);
    builder.enter(skipped);
    Edge otherwise = here();
    builder.enter(taken);
    return otherwise;
  }

  void merge(std::vector<Edge> edges) {
    if (isReachable)
      edges.push_back(here());
    isReachable = !edges.empty();
    if (isReachable)
      registers.values = joinEdges(builder, edges);
  }

  std::optional<size_t> branchTarget(size_t position) {
    const Statement& statement = snippet.statements[position];
    registers.moveTo(position);
    if (statement.kind != Statement::Instruction || statement.opcode() != "bra")
      return std::nullopt;
    PtxInstruction branch(builder, statement, registers, state);
    branch.take("uni");
    branch.expect(1);
    const std::string label = ptx::spell(branch.operand(0));
    if (const std::optional<size_t> target = registers.findLabel(label))
      return target;
    branch.fail("there is no label `", label, "` in this call");
  }

  void openLoop() {
    std::set<size_t> targets;
    for (size_t position = 0; position < snippet.statements.size(); ++position)
      if (const auto target = branchTarget(position); target && *target < position)
        targets.insert(*target);
    if (targets.empty())
      return;
    Edge entry = here();
    entry.values.push_back(builder.i32(-1));
    header = builder.function().newBlock();
    builder.jump(header);
    builder.enter(header);
    for (Inst* value : entry.values)
      ir::addIncoming(loopValues.emplace_back(builder.phi(value->type)), value, entry.from);
    registers.values.assign(loopValues.begin(), loopValues.end() - 1);
    for (const size_t target : targets)
      arrivals[target].push_back(
          fork(builder.ne(loopValues.back(), builder.i32(static_cast<int64_t>(target)))));
  }

  void closeLoop() {
    if (returns.empty())
      return;
    Block* exit = builder.block();
    const Insts values = joinEdges(builder, returns);
    for (const auto [phi, value] : llvm::zip_equal(loopValues, values))
      ir::addIncoming(phi, value, builder.block());
    builder.jump(header);
    builder.resume(exit);
  }

  void translateStatement(size_t position) {
    const Statement& statement = snippet.statements[position];
    if (statement.kind == Statement::Label)
      merge(std::move(arrivals[position]));
    if (statement.kind != Statement::Instruction || !isReachable)
      return;
    const std::optional<size_t> target = branchTarget(position);
    PtxInstruction instruction(builder, statement, registers, state);
    std::vector<Edge> skipping;
    if (!statement.guard().empty())
      skipping.push_back(fork(instruction.read(statement.guard(), predicateType)));
    if (target)
      branchTo(*target, position);
    else
      translateInstruction(instruction);
    merge(std::move(skipping));
  }

  void branchTo(size_t target, size_t position) {
    isReachable = false;
    if (target > position)
      return arrivals[target].push_back(here());
    returns.push_back(here());
    returns.back().values.push_back(builder.i32(static_cast<int64_t>(target)));
  }

  Builder& builder;
  const ptx::Snippet& snippet;
  PtxState& state;
  PtxRegisters registers;
  bool isReachable = true;
  /// For each label, the branches that wait for it.
  std::vector<std::vector<Edge>> arrivals;
  Block* header = nullptr;
  /// The header's phis: the registers, and then the label to go on from.
  Insts loopValues;
  std::vector<Edge> returns;
};

FunctionPointer translateFunction(const Function& function, ir::Module& module) {
  PtxState state{module};
  llvm::DenseMap<const Inst*, Insts> results;
  return copyFunction(function, [&](Copier& copier, const Inst& inst) -> Inst* {
    if (inst.is(Op::Extract) && inst.operands[0]->is(Op::InlinePtx))
      return results[inst.operands[0]][inst.immediate];
    if (!inst.is(Op::InlinePtx))
      return nullptr;
    try {
      const ptx::Snippet snippet(*inst.detail);
      results[&inst] =
          SnippetTranslator(copier.builder, snippet, copier[inst.operands], state).run();
    } catch (TypingError& error) {
      error.location = inst.location;
      throw;
    }
    return dropped(copier.builder);
  });
}

} // namespace

void translatePtx(ir::Module& module) {
  if (!ir::uses(module, Op::InlinePtx))
    return;
  for (FunctionPointer& function : module.functions)
    if (function)
      function = translateFunction(*function, module);
}

} // namespace cujit::passes
