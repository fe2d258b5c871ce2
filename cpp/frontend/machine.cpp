#include "frontend/machine.h"

#include "frontend/code_object.h"
#include "support/error.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace cujit::frontend {

void Machine::execute(const Step& step) {
  const uint32_t argument = step.argument;
  location = step.location;
  switch (step.action) {
  case Action::Begin: break;
  case Action::Constant: stack.push_back({.kind = Entry::Constant, .origin = &step}); break;
  case Action::Null: stack.push_back({.kind = Entry::Null}); break;
  case Action::Pop: pop(); break;
  case Action::Copy: stack.push_back(Entry(peek(argument))); break;
  case Action::Swap: std::swap(peek(), peek(argument)); break;
  case Action::Load: push(indexed(Op::Read, argument, {variables[argument]}).result); break;
  case Action::Store:
    variables[argument] = indexed(Op::Assign, argument, {popValue()}).result;
    break;
  case Action::Delete: variables[argument] = unassigned(argument); break;
  case Action::FreeVariable: {
    Inst& inst = named(Op::FreeVariable, bytecode.freeVariables.at(argument));
    inst.index = argument;
    push(inst.result);
    break;
  }
  case Action::Rebind:
    variables[argument] = indexed(Op::Rebind, argument, {peek().value, variables[argument]}).result;
    break;
  case Action::WithNonlocals: {
    Inst& inst = emit(Op::WithNonlocals, popValues(argument));
    inst.object = step.object;
    push(inst.result);
    break;
  }
  case Action::Global: push(named(Op::Global, bytecode.names.at(argument)).result); break;
  case Action::GetAttribute:
    push(named(Op::GetAttribute, bytecode.names.at(argument), popValues(1)).result);
    break;
  case Action::SetAttribute: {
    const ValueIds popped = popValues(2);
    named(Op::SetAttribute, bytecode.names.at(argument), {popped[1], popped[0]});
    break;
  }
  case Action::Operator: push(named(Op::Operator, step.text, popValues(argument)).result); break;
  case Action::SetItem: {
    const ValueIds popped = popValues(3);
    named(Op::Operator, "setitem", {popped[1], popped[2], popped[0]});
    break;
  }
  case Action::Tuple: {
    const Inst& inst = emit(Op::Tuple, popValues(argument));
    tupleItems[inst.result] = inst.operands;
    push(inst.result);
    break;
  }
  case Action::Slice: push(emit(Op::Slice, popValues(3)).result); break;
  case Action::Unpack: unpack(argument, noIndex); break;
  case Action::UnpackStar: unpack((argument & 255) + 1 + (argument >> 8), argument & 255); break;
  case Action::Call: push(call(popValues(argument)).result); break;
  case Action::CallKeywords: {
    const py::handle keywords = popConstant();
    Inst& inst = call(popValues(argument));
    inst.keywords = utf8List(keywords);
    push(inst.result);
    break;
  }
  case Action::CallStarred: callStarred(); break;
  case Action::MakeFunction: expect(Entry::Constant).kind = Entry::Closure; break;
  case Action::Discard: discard(); break;
  case Action::Defaults: setDefaults(); break;
  case Action::MatchClass: {
    const py::handle keywords = popConstant();
    Inst& inst = indexed(Op::MatchClass, argument, popValues(2));
    inst.keywords = utf8List(keywords);
    push(inst.result);
    break;
  }
  case Action::Iterate:
  case Action::HasItem:
  case Action::TakeItem: iterate(step.action); break;
  case Action::Convert: peek().conversion = argument & 3; break;
  case Action::Format: format(argument); break;
  case Action::JoinStrings: push(emit(Op::JoinStrings, popValues(argument)).result); break;
  case Action::Import: {
    Inst& inst = named(Op::Import, bytecode.names.at(argument));
    inst.object = py::reinterpret_borrow<py::object>(popConstant());
    inst.index = popConstant().cast<uint32_t>();
    push(inst.result);
    break;
  }
  default: gather(step);
  }
}

/// The steps that build lists and dicts.
void Machine::gather(const Step& step) {
  switch (step.action) {
  case Action::List: {
    Entry list{.kind = Entry::List, .origin = &step};
    for (const ValueId item : popValues(step.argument))
      link(list, item);
    stack.push_back(list);
    break;
  }
  case Action::Append:
  case Action::Extend: {
    const ValueId item = popValue();
    link(expect(Entry::List), item, {}, step.is(Action::Extend));
    break;
  }
  case Action::ListToTuple: {
    Inst& inst = emit(Op::Tuple);
    for (const Link& item : linksOf(expect(Entry::List))) {
      if (item.isStarred)
        inst.starred.push_back(inst.operands.size());
      inst.operands.push_back(item.value);
    }
    peek() = {.value = inst.result};
    break;
  }
  case Action::Dict: {
    Entry dict{.kind = Entry::Dict, .origin = &step};
    for (uint32_t pairs = step.argument; pairs > 0; --pairs)
      insert(dict, peek(2 * pairs), toValue(peek((2 * pairs) - 1)));
    stack.resize(stack.size() - (size_t{2} * step.argument));
    stack.push_back(dict);
    break;
  }
  case Action::KeyedDict: {
    Entry dict{.kind = Entry::Dict, .origin = &step};
    const auto keys = py::reinterpret_borrow<py::object>(popConstant()).cast<py::tuple>();
    const ValueIds values = popValues(keys.size());
    for (const auto& [position, value] : llvm::enumerate(values))
      link(dict, value, keys[position].ptr());
    stack.push_back(dict);
    break;
  }
  case Action::Insert: {
    const ValueId value = popValue();
    const Entry key = pop();
    insert(expect(Entry::Dict), key, value);
    break;
  }
  case Action::Merge:
  case Action::KeywordDefaults: {
    if (step.is(Action::KeywordDefaults))
      std::swap(peek(), peek(2));
    const Entry source = pop();
    if (source.kind != Entry::Dict)
      refuse(noDicts);
    else
      for (const Link& item : linksOf(source))
        link(expect(step.is(Action::Merge) ? Entry::Dict : Entry::Closure), item.value,
             item.keyword);
    break;
  }
  default: CUJIT_UNREACHABLE("a step that ends a block was executed");
  }
}

ValueId Machine::newValue() {
  definingBlock.push_back(block);
  return function.valueCount++;
}

Inst& Machine::emit(Op op, ValueIds operands) {
  return function.blocks[block].insts.emplace_back(
      Inst{.op = op, .result = newValue(), .operands = std::move(operands), .location = location});
}

Inst& Machine::named(Op op, const std::string& name, ValueIds operands) {
  Inst& inst = emit(op, std::move(operands));
  inst.name = name;
  return inst;
}

Inst& Machine::indexed(Op op, uint32_t index, ValueIds operands) {
  Inst& inst = emit(op, std::move(operands));
  inst.index = index;
  return inst;
}

ValueId Machine::unassigned(uint32_t variable) { return indexed(Op::Unassigned, variable).result; }

ValueId Machine::refuse(const char* message) { return named(Op::Unsupported, message).result; }

/// A frozenset is what CPython makes of `x in {1, 2}`.
ValueId Machine::constant(py::handle object) {
  py::object owned = py::reinterpret_borrow<py::object>(object);
  Inst& inst = emit(Op::Constant);
  inst.object = PyFrozenSet_Check(object.ptr()) ? py::tuple(owned) : std::move(owned);
  return inst.result;
}

ValueId Machine::toValue(const Entry& entry) {
  if (entry.kind == Entry::Value)
    return entry.value;
  if (entry.origin == nullptr)
    failMalformed();
  const Location user = std::exchange(location, entry.origin->location);
  ValueId value = noIndex;
  if (entry.kind == Entry::Constant)
    value = constant(entry.origin->object);
  else if (entry.kind == Entry::Closure)
    value = makeClosure(entry);
  else
    value = refuse(entry.kind == Entry::List ? noLists : noDicts);
  location = user;
  return value;
}

void Machine::failMalformed() const { throw TypingError("the bytecode is malformed", location); }

Entry& Machine::peek(uint32_t depth) {
  if (depth == 0 || depth > stack.size())
    failMalformed();
  return stack[stack.size() - depth];
}

Entry& Machine::expect(Entry::Kind kind) {
  if (peek().kind != kind)
    failMalformed();
  return peek();
}

Entry Machine::pop() {
  const Entry top = peek();
  stack.pop_back();
  return top;
}

ValueIds Machine::popValues(uint32_t count) {
  ValueIds values;
  for (uint32_t depth = count; depth > 0; --depth)
    values.push_back(toValue(peek(depth)));
  stack.resize(stack.size() - count);
  return values;
}

py::handle Machine::popConstant() {
  expect(Entry::Constant);
  return pop().origin->object;
}

void Machine::link(Entry& chain, ValueId value, py::handle keyword, bool isStarred) {
  if (keyword && !PyUnicode_Check(keyword.ptr())) {
    refuse(noDicts);
    return;
  }
  links.push_back({chain.value, value, keyword, isStarred});
  chain.value = links.size() - 1;
}

std::vector<Machine::Link> Machine::linksOf(const Entry& chain) const {
  std::vector<Link> items;
  for (uint32_t index = chain.value; index != noIndex; index = links[index].previous)
    items.push_back(links[index]);
  std::ranges::reverse(items);
  return items;
}

void Machine::insert(Entry& dict, const Entry& key, ValueId value) {
  if (key.kind == Entry::Constant)
    link(dict, value, key.origin->object);
  else
    refuse(noDicts);
}

void Machine::appendKeywords(Inst& inst, const Entry& chain) const {
  for (const Link& item : linksOf(chain)) {
    if (!item.keyword)
      continue;
    inst.operands.push_back(item.value);
    inst.keywords.push_back(utf8(item.keyword));
  }
}

void Machine::unpack(uint32_t count, uint32_t starIndex) {
  Inst& inst = indexed(Op::Unpack, count, popValues(1));
  inst.starIndex = starIndex;
  const ValueId items = inst.result;
  for (uint32_t index = count; index-- > 0;)
    push(indexed(Op::TupleItem, index, {items}).result);
}

/// Where there is no Null, the entry above the callee is its first argument.
Inst& Machine::call(ValueIds arguments) {
  ValueIds operands;
  for (const uint32_t depth : {2, 1})
    if (peek(depth).kind != Entry::Null)
      operands.push_back(toValue(peek(depth)));
  if (operands.empty())
    failMalformed();
  stack.resize(stack.size() - 2);
  operands.append(arguments);
  Inst& inst = emit(Op::Call, std::move(operands));
  captureCells(inst);
  return inst;
}

void Machine::callStarred() {
  const Entry keywords = pop();
  if (keywords.kind != Entry::Dict && keywords.kind != Entry::Null)
    refuse(noDicts);
  Inst& inst = call(popValues(1));
  inst.starred.push_back(inst.operands.size() - 1);
  if (keywords.kind == Entry::Dict)
    appendKeywords(inst, keywords);
  push(inst.result);
}

ValueId Machine::popResult() {
  const ValueId value = popValue();
  if (bytecode.cells.empty())
    return value;
  Inst& inst = emit(Op::Escape, {value});
  captureCells(inst);
  return inst.result;
}

void Machine::captureCells(Inst& inst) const {
  for (const uint32_t variable : bytecode.cells)
    inst.cells.push_back(variables[variable]);
}

void Machine::setDefaults() {
  expect(Entry::Closure);
  Entry closure = pop();
  const Entry defaults = pop();
  if (defaults.kind == Entry::Constant) {
    for (const py::handle item : defaults.origin->object)
      link(closure, constant(item));
  } else if (defaults.kind == Entry::Value && tupleItems.contains(defaults.value)) {
    for (const ValueId item : tupleItems[defaults.value])
      link(closure, item);
  } else {
    refuse("the function has too many default values");
  }
  stack.push_back(closure);
}

/// Takes back the instructions that the value alone needs, which end the block.
void Machine::discard() {
  const Entry entry = pop();
  llvm::SmallDenseSet<ValueId> unneeded;
  if (entry.kind == Entry::Value)
    unneeded.insert(entry.value);
  std::vector<Inst>& insts = function.blocks[block].insts;
  for (; !insts.empty() && unneeded.contains(insts.back().result); insts.pop_back())
    if (insts.back().op != Op::Read)
      unneeded.insert(insts.back().operands.begin(), insts.back().operands.end());
}

ValueId Machine::makeClosure(const Entry& entry) {
  Inst& inst = emit(Op::MakeFunction);
  inst.object = entry.origin->object;
  for (const Link& item : linksOf(entry))
    if (!item.keyword)
      inst.operands.push_back(item.value);
  appendKeywords(inst, entry);
  captureCells(inst);
  for (const std::string& name : utf8List(inst.object.attr("co_freevars"))) {
    const auto isNamed = [&](uint32_t cell) { return bytecode.variables[cell] == name; };
    size_t position = llvm::find_if(bytecode.cells, isNamed) - bytecode.cells.begin();
    if (position == bytecode.cells.size())
      position += llvm::find(bytecode.freeVariables, name) - bytecode.freeVariables.begin();
    if (position == bytecode.cells.size() + bytecode.freeVariables.size())
      failMalformed();
    inst.captures.push_back(position);
  }
  return inst.result;
}

Entry& Machine::topIterator() {
  Entry& entry = peek(peek().kind == Entry::Null ? 2 : 1);
  if (entry.kind != Entry::Iterator)
    failMalformed();
  return entry;
}

void Machine::iterate(Action action) {
  if (action == Action::Iterate) {
    const ValueId sequence = emit(Op::Iterate, popValues(1)).result;
    const ValueId cursor = emit(Op::FirstCursor, {sequence}).result;
    stack.push_back({.kind = Entry::Iterator, .value = sequence, .cursor = cursor});
    return;
  }
  Entry& iterator = topIterator();
  const ValueIds operands{iterator.value, iterator.cursor};
  const ValueId result = emit(action == Action::HasItem ? Op::HasItem : Op::Item, operands).result;
  if (action == Action::TakeItem)
    iterator.cursor = emit(Op::NextCursor, operands).result;
  push(result);
}

void Machine::format(uint32_t operandCount) {
  static constexpr std::array conversions{"", "s", "r", "a"};
  const char* conversion = conversions[peek(operandCount).conversion];
  push(named(Op::Format, conversion, popValues(operandCount)).result);
}

} // namespace cujit::frontend
