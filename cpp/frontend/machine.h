// Runs the steps of one block on symbols instead of objects, and writes the instructions that they
// amount to. translate.cpp joins the blocks.
#pragma once

#include "frontend/bytecode.h"

#include <llvm/ADT/DenseMap.h>

namespace cujit::frontend {

/// A place on the stack. All but a Value exist only here, and become instructions if they are used.
struct Entry {
  enum Kind : uint8_t { Value, Constant, Null, Iterator, List, Dict, Closure };

  Kind kind = Value;
  /// The `!r` of an f-string field, as in Action::Convert.
  uint8_t conversion = 0;
  /// For an Iterator, the sequence; for a List, a Dict or a Closure, the last Link.
  uint32_t value = noIndex;
  ValueId cursor = noIndex;
  /// The step that made a Constant, a List or a Dict, or that loaded a Closure's code.
  const Step* origin = nullptr;

  bool operator==(const Entry&) const = default;
};

class Machine {
public:
  Machine(const Bytecode& bytecode, Function& function)
      : variables(bytecode.variables.size(), noIndex), bytecode(bytecode), function(function) {}

  /// Takes any step that does not end a block.
  void execute(const Step& step);

  /// The reference lasts until the next instruction.
  Inst& emit(Op op, ValueIds operands = {});
  ValueId newValue();
  ValueId toValue(const Entry& entry);
  ValueId popValue() { return toValue(pop()); }
  ValueId popResult();
  Entry pop();
  ValueId unassigned(uint32_t variable);
  ValueId refuse(const char* message);
  Entry& topIterator();
  [[noreturn]] void failMalformed() const;

  BlockId block = 0;
  Location location;
  std::vector<Entry> stack;
  /// What each variable holds. Only those that are live mean anything.
  std::vector<ValueId> variables;
  std::vector<BlockId> definingBlock;

private:
  /// An item of a list, a dict or a function's defaults. Branches share the links before theirs.
  struct Link {
    uint32_t previous;
    ValueId value;
    py::handle keyword;
    bool isStarred = false;
  };

  void push(ValueId value) { stack.push_back({.value = value}); }
  Entry& peek(uint32_t depth = 1);
  Entry& expect(Entry::Kind kind);
  ValueIds popValues(uint32_t count);
  py::handle popConstant();
  ValueId constant(py::handle object);
  Inst& named(Op op, const std::string& name, ValueIds operands = {});
  Inst& indexed(Op op, uint32_t index, ValueIds operands = {});

  void link(Entry& chain, ValueId value, py::handle keyword = {}, bool isStarred = false);
  std::vector<Link> linksOf(const Entry& chain) const;
  void insert(Entry& dict, const Entry& key, ValueId value);
  void appendKeywords(Inst& inst, const Entry& chain) const;
  void gather(const Step& step);

  void unpack(uint32_t count, uint32_t starIndex);
  Inst& call(ValueIds arguments);
  void callStarred();
  void setDefaults();
  void discard();
  ValueId makeClosure(const Entry& entry);
  void captureCells(Inst& inst) const;
  void iterate(Action action);
  void format(uint32_t operandCount);

  const Bytecode& bytecode;
  Function& function;
  std::vector<Link> links;
  llvm::DenseMap<ValueId, ValueIds> tupleItems;
};

} // namespace cujit::frontend
