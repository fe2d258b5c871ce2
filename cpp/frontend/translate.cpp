// Builds SSA in one pass over the blocks. Liveness and the loops are known beforehand, so a block's
// parameters are settled as soon as its forward edges are.
#include "frontend/flow.h"
#include "frontend/machine.h"

#include <llvm/ADT/STLExtras.h>

namespace cujit::frontend {
namespace {

/// What an edge brings to its target.
struct Arrival {
  BlockId source;
  unsigned edge;
  std::vector<Entry> stack;
  /// One for each of the target's live variables.
  std::vector<ValueId> variables;
};

struct Join {
  std::vector<Arrival> arrivals;
  /// The positions, among the live variables and on the stack, that became parameters.
  llvm::SmallVector<uint32_t> variableParameters;
  llvm::SmallVector<uint32_t, 1> stackParameters;
  size_t stackDepth = 0;
};

class Translator {
public:
  Translator(const Bytecode& bytecode, Function& function)
      : bytecode(bytecode), function(function), flow(analyseFlow(bytecode)),
        machine(bytecode, function), joins(flow.blocks.size()) {}

  void run() {
    function.blocks.resize(flow.blocks.size());
    for (BlockId id = 0; id < flow.blocks.size(); ++id) {
      const FlowBlock& source = flow.blocks[id];
      machine.block = id;
      machine.location = bytecode.steps[source.firstStep].location;
      function.blocks[id].loopEnd = source.loopEnd;
      function.blocks[id].insts.reserve(source.endStep - source.firstStep);
      if (id == 0)
        enterFunction();
      else
        enterBlock(id);
      for (uint32_t step = source.firstStep; step < source.endStep; ++step)
        if (!bytecode.steps[step].endsBlock())
          machine.execute(bytecode.steps[step]);
      leaveBlock(id, bytecode.steps[source.endStep - 1]);
    }
  }

private:
  ValueId addParameter(uint32_t variable = noIndex) {
    const ValueId value = machine.newValue();
    function.blocks[machine.block].parameters.push_back({value, variable});
    return value;
  }

  void enterFunction() {
    for (uint32_t argument = 0; argument < bytecode.argumentCount; ++argument)
      machine.variables.at(argument) = addParameter(argument);
    for (const uint32_t variable : flow.blocks[0].live)
      if (variable >= bytecode.argumentCount)
        machine.variables[variable] = machine.unassigned(variable);
  }

  void enterBlock(BlockId id) {
    const std::vector<Arrival> arrivals = std::move(joins[id].arrivals);
    joins[id].stackDepth = arrivals.front().stack.size();
    for (const Arrival& arrival : arrivals)
      checkDepth(arrival, id);
    joinVariables(id, arrivals);
    joinStacks(id, arrivals);
    for (const Arrival& arrival : arrivals)
      passArguments(arrival, id);
  }

  void checkDepth(const Arrival& arrival, BlockId target) const {
    if (arrival.stack.size() != joins[target].stackDepth)
      machine.failMalformed();
  }

  bool leavesItsLoop(ValueId value, BlockId id) const {
    return flow.blocks[machine.definingBlock[value]].scopeEnd <= id;
  }

  void joinVariables(BlockId id, const std::vector<Arrival>& arrivals) {
    const FlowBlock& source = flow.blocks[id];
    for (uint32_t position = 0; position < source.live.size(); ++position) {
      const uint32_t variable = source.live[position];
      ValueId value = arrivals.front().variables[position];
      const auto differs = [&](const Arrival& other) { return other.variables[position] != value; };
      if (llvm::any_of(arrivals, differs) || leavesItsLoop(value, id) ||
          (source.loopEnd != noIndex && flow.isAssignedInLoop(variable, id))) {
        value = addParameter(variable);
        joins[id].variableParameters.push_back(position);
      }
      machine.variables[variable] = value;
    }
  }

  void joinStacks(BlockId id, const std::vector<Arrival>& arrivals) {
    const FlowBlock& source = flow.blocks[id];
    const bool isHeader = source.loopEnd != noIndex;
    machine.stack = arrivals.front().stack;
    for (uint32_t position = 0; position < machine.stack.size(); ++position) {
      Entry& entry = machine.stack[position];
      const auto differs = [&](const Arrival& other) { return other.stack[position] != entry; };
      const bool isValue = entry.kind == Entry::Value;
      if (llvm::any_of(arrivals, differs) || (isValue && leavesItsLoop(entry.value, id)) ||
          (isHeader && (isValue || entry.kind == Entry::Constant))) {
        entry = {.conversion = entry.conversion, .value = addParameter()};
        joins[id].stackParameters.push_back(position);
      }
    }
    if (isHeader && bytecode.steps[source.firstStep].is(Action::HasItem))
      addCursor(id);
  }

  void addCursor(BlockId header) {
    Block& block = function.blocks[header];
    Entry& iterator = machine.topIterator();
    block.sequence = iterator.value;
    block.cursor = block.parameters.size();
    iterator.cursor = addParameter();
    joins[header].stackParameters.push_back(&iterator - machine.stack.data());
  }

  void passArguments(const Arrival& arrival, BlockId target) {
    ValueIds arguments;
    for (const uint32_t position : joins[target].variableParameters)
      arguments.push_back(arrival.variables[position]);
    const BlockId current = std::exchange(machine.block, arrival.source);
    for (const uint32_t position : joins[target].stackParameters) {
      const Entry& entry = arrival.stack[position];
      arguments.push_back(entry.kind == Entry::Iterator ? entry.cursor : machine.toValue(entry));
    }
    machine.block = current;
    function.blocks[arrival.source].edges[arrival.edge].arguments = std::move(arguments);
  }

  void addEdge(BlockId source, BlockId target) {
    auto& edges = function.blocks[source].edges;
    Arrival arrival{
        .source = source, .edge = static_cast<unsigned>(edges.size()), .stack = machine.stack};
    edges.push_back({.target = target});
    arrival.variables.reserve(flow.blocks[target].live.size());
    for (const uint32_t variable : flow.blocks[target].live)
      arrival.variables.push_back(machine.variables[variable]);
    if (target > source) {
      joins[target].arrivals.push_back(std::move(arrival));
      return;
    }
    checkDepth(arrival, target);
    passArguments(arrival, target);
  }

  void leaveBlock(BlockId id, const Step& last) {
    Block& block = function.blocks[id];
    block.exitLocation = machine.location = last.location;
    // A closure takes its cells from the variables, which are about to change.
    for (Entry& entry : machine.stack)
      if (entry.kind == Entry::Closure)
        entry = {.value = machine.toValue(entry)};

    if (last.is(Action::Unsupported)) {
      machine.refuse(last.text);
    } else if (last.is(Action::Return) || last.is(Action::Raise)) {
      block.value = last.is(Action::Return) ? machine.popResult() : machine.popValue();
      block.exit = last.is(Action::Return) ? Exit::Return : Exit::Raise;
    } else if (last.is(Action::Branch)) {
      branch(id, last);
    } else {
      block.exit = Exit::Jump;
      addEdge(id, flow.blocks[id].successors[0]);
    }
  }

  void branch(BlockId id, const Step& step) {
    Block& block = function.blocks[id];
    const auto& successors = flow.blocks[id].successors;
    const ValueId condition = machine.popValue();
    addEdge(id, successors[0]);
    if (successors[0] == successors[1]) {
      machine.emit(Op::Operator, {condition}).name = "truth";
      block.exit = Exit::Jump;
      return;
    }
    block.exit = Exit::Branch;
    block.value = condition;
    for (uint32_t count = 0; count < step.argument; ++count)
      machine.pop();
    addEdge(id, successors[1]);
  }

  const Bytecode& bytecode;
  Function& function;
  Flow flow;
  Machine machine;
  std::vector<Join> joins;
};

} // namespace

std::unique_ptr<Function> translate(Bytecode bytecode) {
  mergeCopies(bytecode.steps);
  passNonlocals(bytecode);
  auto function = std::make_unique<Function>();
  Translator(bytecode, *function).run();
  function->location = bytecode.location;
  function->variables = std::move(bytecode.variables);
  function->cells = std::move(bytecode.cells);
  return function;
}

std::unique_ptr<Function> translate(py::handle code) {
  return translate(decode(code, Dialect::running()));
}

} // namespace cujit::frontend
