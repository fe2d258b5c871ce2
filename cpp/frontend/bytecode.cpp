// One rule per opcode name. To support another version of CPython, add its new names here.
#include "frontend/bytecode.h"

#include "frontend/code_object.h"
#include "support/error.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringRef.h>

namespace cujit::frontend {

using enum Action;

class Decoder {
public:
  Decoder(py::handle code, const Dialect& dialect);

  Bytecode run() &&;

  bool since(int minorVersion) const { return dialect.minorVersion >= minorVersion; }

  Decoder& add(Action action, uint32_t stepArgument = 0, const char* text = nullptr) {
    result.steps.push_back(
        {.action = action, .argument = stepArgument, .text = text, .location = location});
    return *this;
  }
  Decoder& apply(const char* name, uint32_t operands) { return add(Operator, operands, name); }
  Decoder& refuse(const char* message) { return add(Unsupported, 0, message); }
  Decoder& push(py::handle object);
  Decoder& none() { return push(py::none()); }
  Decoder& load(uint32_t variable);
  Decoder& dereference(Action action);
  Decoder& jump(int direction);
  Decoder& branch(bool jumpsIf, int direction = 1, uint32_t pops = 0);
  Decoder& branchOnNone(bool jumpsIf, int direction = 1) {
    return none().apply("is_", 2).branch(jumpsIf, direction);
  }
  Decoder& truth() { return nextTakesTruth ? *this : apply("truth", 1); }
  void constant();
  void commonConstant() { push(dialect.commonConstants[py::int_(argument)]); }
  void makeFunction();
  void setFunctionAttribute(uint32_t flag);

  uint32_t argument = 0;
  bool hasKeywords = false;

private:
  void readVariables();
  void noteAssignments(py::handle innerCode);
  void pushFlat(py::handle object);
  uint32_t markJump(int direction, unsigned edge);
  bool isCell(uint32_t variable) const {
    return variable >= result.variables.size() || llvm::binary_search(result.cells, variable);
  }

  py::handle code;
  const Dialect& dialect;
  py::tuple constants;
  Bytecode result;
  Location location;
  /// The code unit after this instruction and its caches, which jumps count from.
  uint32_t nextUnit = 0;
  bool nextTakesTruth = false;
  /// The steps, and which of their targets, that still name a code unit.
  std::vector<std::pair<size_t, unsigned>> jumps;
};

namespace {

constexpr uint8_t cacheOpcode = 0;
constexpr int backward = -1;

constexpr const char* noComprehensions =
    "comprehensions and generator expressions are not supported in kernels; use a loop";

constexpr std::array binaryOperators{
    "add",    "and_", "floordiv", "lshift", "matmul",  "mul",  "mod",       "or_",     "pow",
    "rshift", "sub",  "truediv",  "xor",    "iadd",    "iand", "ifloordiv", "ilshift", "imatmul",
    "imul",   "imod", "ior",      "ipow",   "irshift", "isub", "itruediv",  "ixor",    "getitem"};
constexpr std::array comparisons{"lt", "le", "eq", "ne", "gt", "ge"};

enum FunctionAttribute : uint8_t {
  HasDefaults = 1,
  HasKeywordDefaults = 2,
  HasAnnotations = 4,
  HasClosure = 8,
};

void compare(Decoder& d) {
  constexpr uint32_t wantsBool = 16;
  if (!d.since(13)) {
    d.apply(comparisons.at(d.since(12) ? d.argument >> 4 : d.argument), 2);
    return;
  }
  d.apply(comparisons.at(d.argument >> 5), 2);
  if ((d.argument & wantsBool) != 0)
    d.truth();
}

void contains(Decoder& d) {
  d.add(Swap, 2).apply("contains", 2);
  if (d.argument != 0)
    d.apply("not_", 1);
}

void intrinsic(Decoder& d) {
  constexpr uint32_t unaryPositive = 5;
  constexpr uint32_t listToTuple = 6;
  if (d.argument == unaryPositive)
    d.apply("pos", 1);
  else if (d.argument == listToTuple)
    d.add(ListToTuple);
  else
    d.refuse("type parameters and type aliases are not supported in kernels");
}

/// The low bit of the argument asks for a Null as well, for a call.
void loadForCall(Decoder& d, Action action) {
  d.add(action, d.argument >> 1);
  if ((d.argument & 1) != 0)
    d.add(Null);
}

void loadGlobal(Decoder& d) {
  if (d.since(13) || (d.argument & 1) == 0)
    loadForCall(d, Global);
  else
    d.add(Null).add(Global, d.argument >> 1);
}

void loadAttribute(Decoder& d) {
  if (d.since(12))
    loadForCall(d, GetAttribute);
  else
    d.add(GetAttribute, d.argument);
}

void callStarred(Decoder& d) {
  if (!d.since(14) && (d.argument & 1) == 0)
    d.add(Null);
  d.add(CallStarred);
}

void buildSlice(Decoder& d) {
  if (d.argument == 2)
    d.none();
  d.add(Slice);
}

void formatValue(Decoder& d) {
  const uint32_t conversion = d.argument & 3;
  if ((d.argument & 4) != 0)
    d.add(Swap, 2).add(Convert, conversion).add(Swap, 2).add(Format, 2);
  else
    d.add(Convert, conversion).add(Format, 1);
}

void raise(Decoder& d) {
  if (d.argument == 2)
    d.add(Pop);
  if (d.argument == 0)
    d.refuse("`raise` needs an exception in kernels");
  else
    d.add(Raise);
}

/// From 3.15 on, an iterator takes two places on the stack.
void getIterator(Decoder& d) {
  d.add(Iterate);
  if (d.since(15))
    d.add(Null);
}

void popIterator(Decoder& d) {
  d.add(Pop);
  if (d.since(15))
    d.add(Pop);
}

void endFor(Decoder& d) {
  if (!d.since(13))
    d.add(Pop);
}

template <Action action>
void same(Decoder& d) {
  d.add(action, d.argument);
}

struct Rule {
  /// Separated by spaces.
  llvm::StringRef opcodes;
  void (*decode)(Decoder&);
};

// clang-format off
constexpr Rule rules[] = {
    {"NOP RESUME NOT_TAKEN PRECALL MAKE_CELL COPY_FREE_VARS", [](Decoder&) {}},
    {"POP_TOP", [](Decoder& d) { d.add(Pop); }},
    {"PUSH_NULL", [](Decoder& d) { d.add(Null); }},
    {"COPY", same<Copy>},
    {"SWAP", same<Swap>},

    {"LOAD_CONST", [](Decoder& d) { d.constant(); }},
    {"LOAD_SMALL_INT", [](Decoder& d) { d.push(py::int_(d.argument)); }},
    {"LOAD_COMMON_CONSTANT", [](Decoder& d) { d.commonConstant(); }},
    {"LOAD_ASSERTION_ERROR", [](Decoder& d) { d.push(PyExc_AssertionError); }},

    {"LOAD_FAST LOAD_FAST_CHECK LOAD_FAST_BORROW LOAD_CLOSURE",
     [](Decoder& d) { d.load(d.argument); }},
    {"LOAD_FAST_LOAD_FAST LOAD_FAST_BORROW_LOAD_FAST_BORROW",
     [](Decoder& d) { d.load(d.argument >> 4).load(d.argument & 15); }},
    {"STORE_FAST", same<Store>},
    {"STORE_FAST_LOAD_FAST",
     [](Decoder& d) { d.add(Store, d.argument >> 4).load(d.argument & 15); }},
    {"STORE_FAST_STORE_FAST",
     [](Decoder& d) { d.add(Store, d.argument >> 4).add(Store, d.argument & 15); }},
    {"DELETE_FAST", same<Delete>},
    {"LOAD_DEREF", [](Decoder& d) { d.dereference(Load); }},
    {"STORE_DEREF", [](Decoder& d) { d.dereference(Store); }},
    {"DELETE_DEREF", [](Decoder& d) { d.dereference(Delete); }},
    {"LOAD_GLOBAL", loadGlobal},

    {"LOAD_ATTR", loadAttribute},
    {"LOAD_METHOD", [](Decoder& d) { d.add(GetAttribute, d.argument).add(Null); }},
    {"STORE_ATTR", same<SetAttribute>},
    {"BINARY_SUBSCR", [](Decoder& d) { d.apply("getitem", 2); }},
    {"STORE_SUBSCR", [](Decoder& d) { d.add(SetItem); }},
    {"BUILD_SLICE", buildSlice},
    {"BINARY_SLICE", [](Decoder& d) { d.none().add(Slice).apply("getitem", 2); }},
    {"STORE_SLICE", [](Decoder& d) { d.none().add(Slice).add(SetItem); }},

    {"BINARY_OP", [](Decoder& d) { d.apply(binaryOperators.at(d.argument), 2); }},
    {"COMPARE_OP", compare},
    {"CONTAINS_OP", contains},
    {"IS_OP", [](Decoder& d) { d.apply(d.argument == 0 ? "is_" : "is_not", 2); }},
    {"UNARY_POSITIVE", [](Decoder& d) { d.apply("pos", 1); }},
    {"UNARY_NEGATIVE", [](Decoder& d) { d.apply("neg", 1); }},
    {"UNARY_INVERT", [](Decoder& d) { d.apply("invert", 1); }},
    {"UNARY_NOT", [](Decoder& d) { d.apply("not_", 1); }},
    {"TO_BOOL", [](Decoder& d) { d.truth(); }},
    {"CALL_INTRINSIC_1", intrinsic},

    {"BUILD_TUPLE", same<Tuple>},
    {"UNPACK_SEQUENCE", same<Unpack>},
    {"UNPACK_EX", same<UnpackStar>},
    {"BUILD_LIST", same<List>},
    {"LIST_APPEND", [](Decoder& d) { d.argument == 1 ? d.add(Append) : d.refuse(noComprehensions); }},
    {"LIST_EXTEND", same<Extend>},
    {"LIST_TO_TUPLE", [](Decoder& d) { d.add(ListToTuple); }},
    {"BUILD_MAP", same<Dict>},
    {"BUILD_CONST_KEY_MAP", same<KeyedDict>},
    {"MAP_ADD", [](Decoder& d) { d.argument == 1 ? d.add(Insert) : d.refuse(noComprehensions); }},
    {"DICT_MERGE DICT_UPDATE", same<Merge>},

    {"KW_NAMES", [](Decoder& d) { d.constant(); d.hasKeywords = true; }},
    {"CALL", [](Decoder& d) {
       d.add(std::exchange(d.hasKeywords, false) ? CallKeywords : Call, d.argument); }},
    {"CALL_KW", same<CallKeywords>},
    {"CALL_FUNCTION_EX", callStarred},
    {"MAKE_FUNCTION", [](Decoder& d) { d.makeFunction(); }},
    {"SET_FUNCTION_ATTRIBUTE", [](Decoder& d) { d.setFunctionAttribute(d.argument); }},

    {"JUMP_FORWARD", [](Decoder& d) { d.jump(1); }},
    {"JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT", [](Decoder& d) { d.jump(backward); }},
    {"POP_JUMP_IF_TRUE POP_JUMP_FORWARD_IF_TRUE", [](Decoder& d) { d.branch(true); }},
    {"POP_JUMP_IF_FALSE POP_JUMP_FORWARD_IF_FALSE", [](Decoder& d) { d.branch(false); }},
    {"POP_JUMP_IF_NONE POP_JUMP_FORWARD_IF_NONE", [](Decoder& d) { d.branchOnNone(true); }},
    {"POP_JUMP_IF_NOT_NONE POP_JUMP_FORWARD_IF_NOT_NONE", [](Decoder& d) { d.branchOnNone(false); }},
    {"POP_JUMP_BACKWARD_IF_TRUE", [](Decoder& d) { d.branch(true, backward); }},
    {"POP_JUMP_BACKWARD_IF_FALSE", [](Decoder& d) { d.branch(false, backward); }},
    {"POP_JUMP_BACKWARD_IF_NONE", [](Decoder& d) { d.branchOnNone(true, backward); }},
    {"POP_JUMP_BACKWARD_IF_NOT_NONE", [](Decoder& d) { d.branchOnNone(false, backward); }},
    {"JUMP_IF_TRUE_OR_POP", [](Decoder& d) { d.add(Copy, 1).branch(true).add(Pop); }},
    {"JUMP_IF_FALSE_OR_POP", [](Decoder& d) { d.add(Copy, 1).branch(false).add(Pop); }},
    {"RETURN_VALUE", [](Decoder& d) { d.add(Return); }},
    {"RETURN_CONST", [](Decoder& d) { d.constant(); d.add(Return); }},
    {"RAISE_VARARGS", raise},

    {"GET_ITER", getIterator},
    {"FOR_ITER", [](Decoder& d) { d.add(HasItem).branch(false, 1, d.since(12) ? 0 : 1).add(TakeItem); }},
    {"END_FOR", endFor},
    {"POP_ITER", popIterator},

    {"GET_LEN", [](Decoder& d) { d.add(Copy, 1).apply("len", 1); }},
    {"MATCH_SEQUENCE", [](Decoder& d) { d.add(Copy, 1).apply("match_sequence", 1); }},
    {"MATCH_CLASS", same<MatchClass>},

    {"FORMAT_VALUE", formatValue},
    {"CONVERT_VALUE", same<Convert>},
    {"FORMAT_SIMPLE", [](Decoder& d) { d.add(Format, 1); }},
    {"FORMAT_WITH_SPEC", [](Decoder& d) { d.add(Format, 2); }},
    {"BUILD_STRING", same<JoinStrings>},

    {"IMPORT_NAME", [](Decoder& d) { d.add(Import, d.since(15) ? d.argument >> 2 : d.argument); }},
    {"IMPORT_FROM", [](Decoder& d) { d.add(Copy, 1).add(GetAttribute, d.argument); }},

    {"LOAD_FAST_AND_CLEAR", [](Decoder& d) { d.refuse(noComprehensions); }},
    {"BUILD_SET", [](Decoder& d) { d.refuse("sets are not supported in kernels; use a tuple"); }},
    {"MATCH_MAPPING", [](Decoder& d) { d.refuse("mapping patterns are not supported in kernels"); }},
    {"STORE_GLOBAL DELETE_GLOBAL",
     [](Decoder& d) { d.refuse("a kernel cannot assign a global variable; write to an array"); }},
    {"DELETE_SUBSCR DELETE_ATTR",
     [](Decoder& d) { d.refuse("`del` takes only variables in kernels"); }},
    {"BEFORE_WITH LOAD_SPECIAL", [](Decoder& d) { d.refuse("`with` is not supported in kernels"); }},
    {"LOAD_BUILD_CLASS", [](Decoder& d) { d.refuse("a kernel cannot define a class"); }},
    {"LOAD_SUPER_ATTR", [](Decoder& d) { d.refuse("super() is not supported in kernels"); }},
    {"BUILD_TEMPLATE BUILD_INTERPOLATION",
     [](Decoder& d) { d.refuse("template strings are not supported in kernels"); }},
};
// clang-format on

bool isComprehension(std::string_view name) {
  return name == "<genexpr>" || (name.starts_with('<') && name.ends_with("comp>"));
}

bool isGenerator(py::handle code) {
  return (code.attr("co_flags").cast<int>() & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) !=
         0;
}

bool isSlice(py::handle object) { return PySlice_Check(object.ptr()); }

} // namespace

Dialect::Dialect(int minorVersion, py::handle opcode)
    : minorVersion(minorVersion), extendedArgument(opcode.attr("EXTENDED_ARG").cast<uint8_t>()),
      commonConstants(py::getattr(opcode, "_common_constants", py::tuple())) {
  llvm::StringMap<void (*)(Decoder&)> byName;
  for (const Rule& rule : frontend::rules)
    for (auto split = rule.opcodes.split(' '); !split.first.empty();
         split = split.second.split(' '))
      byName[split.first] = rule.decode;

  const py::object names = opcode.attr("opname");
  for (size_t number = 0; number < rules.size(); ++number) {
    const auto name = names[py::int_(number)].cast<std::string>();
    rules[number] = byName.lookup(name);
    takesTruth[number] =
        name == "POP_JUMP_IF_TRUE" || name == "POP_JUMP_IF_FALSE" || name == "UNARY_NOT";
  }
}

const Dialect& Dialect::running() {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<Dialect> dialect;
  return dialect
      .call_once_and_store_result(
          [] { return Dialect(PY_MINOR_VERSION, py::module_::import("opcode")); })
      .get_stored();
}

Decoder::Decoder(py::handle code, const Dialect& dialect)
    : code(code), dialect(dialect), constants(code.attr("co_consts")) {
  location = result.location = locationOf(code);
  if (isComprehension(location.function->name))
    throw TypingError(noComprehensions, location);
  const int flags = code.attr("co_flags").cast<int>();
  if (isGenerator(code))
    throw TypingError("generators and async functions are not supported in kernels", location);
  result.argumentCount = code.attr("co_argcount").cast<uint32_t>() +
                         code.attr("co_kwonlyargcount").cast<uint32_t>() +
                         std::popcount<unsigned>(flags & (CO_VARARGS | CO_VARKEYWORDS));
  result.names = utf8List(code.attr("co_names"));
  readVariables();
}

/// Bytecode numbers the plain variables, then the cells that are not among them, then the free
/// ones.
void Decoder::readVariables() {
  result.variables = utf8List(code.attr("co_varnames"));
  result.freeVariables = utf8List(code.attr("co_freevars"));
  const std::vector<std::string> cellNames = utf8List(code.attr("co_cellvars"));
  if (cellNames.empty())
    return;
  llvm::StringMap<uint32_t> numbers;
  for (const auto& [number, name] : llvm::enumerate(result.variables))
    numbers[name] = number;
  for (const std::string& name : cellNames) {
    const auto [entry, isNew] = numbers.try_emplace(name, result.variables.size());
    if (isNew)
      result.variables.push_back(name);
    result.cells.push_back(entry->second);
  }
  llvm::sort(result.cells);
}

Bytecode Decoder::run() && {
  const py::bytes owner = code.attr("co_code");
  const std::string_view bytes = owner;
  const auto unitCount = static_cast<uint32_t>(bytes.size() / 2);
  const auto opcodeAt = [&](size_t unit) { return static_cast<uint8_t>(bytes[2 * unit]); };
  const auto opcodeFrom = [&](size_t unit) {
    while (unit < unitCount && opcodeAt(unit) == dialect.extendedArgument)
      ++unit;
    return unit < unitCount ? opcodeAt(unit) : cacheOpcode;
  };
  const std::vector<Location> locations = unitLocations(code, result.location, unitCount);
  const std::vector<bool> guarded = guardedUnits(code, unitCount);
  std::vector<uint32_t> stepOfUnit;
  result.steps.reserve(unitCount / 2);

  add(Begin);
  for (uint32_t unit = 0; unit < unitCount; unit = nextUnit) {
    for (nextUnit = unit + 1; nextUnit < unitCount && opcodeAt(nextUnit) == cacheOpcode;)
      ++nextUnit;
    stepOfUnit.resize(nextUnit, result.steps.size());
    argument = (argument << 8) | static_cast<uint8_t>(bytes[(2 * unit) + 1]);
    if (opcodeAt(unit) == dialect.extendedArgument)
      continue;
    location = locations[unit];
    nextTakesTruth = dialect.takesTruth[opcodeFrom(nextUnit)];
    if (guarded[unit])
      refuse("`try` is not supported in kernels");
    else if (const auto rule = dialect.rules[opcodeAt(unit)])
      rule(*this);
    else
      refuse("this construct is not supported in kernels");
    argument = 0;
  }

  const auto pastTheEnd = static_cast<uint32_t>(result.steps.size());
  refuse("the bytecode is malformed");
  for (const auto& [step, edge] : jumps) {
    uint32_t& target = result.steps[step].targets[edge];
    target = target < unitCount ? stepOfUnit[target] : pastTheEnd;
  }
  return std::move(result);
}

Decoder& Decoder::push(py::handle object) {
  add(Constant).result.steps.back().object = py::reinterpret_borrow<py::object>(object);
  return *this;
}

void Decoder::pushFlat(py::handle object) {
  if (isSlice(object))
    push(object.attr("start")).push(object.attr("stop")).push(object.attr("step")).add(Slice);
  else
    push(object);
}

/// From 3.14 on, constant slices and tuples of them are folded.
void Decoder::constant() {
  const py::object object = constants[argument];
  if (PyTuple_Check(object.ptr()) && llvm::any_of(py::tuple(object), isSlice)) {
    for (const py::handle item : object)
      pushFlat(item);
    add(Tuple, py::len(object));
  } else {
    pushFlat(object);
  }
}

/// Loading a cell itself only serves to build a closure, and captures are found by name instead.
Decoder& Decoder::load(uint32_t variable) {
  return isCell(variable) ? none() : add(Load, variable);
}

Decoder& Decoder::dereference(Action action) {
  if (argument < result.variables.size())
    return add(action, argument);
  if (action == Load)
    return add(FreeVariable, argument - result.variables.size());
  if (action == Delete)
    return refuse("a kernel cannot delete a nonlocal variable");
  result.assignedFreeVariables.insert(argument - result.variables.size());
  return add(StoreFree, argument - result.variables.size());
}

uint32_t Decoder::markJump(int direction, unsigned edge) {
  jumps.emplace_back(result.steps.size() - 1, edge);
  return direction == backward ? nextUnit - argument : nextUnit + argument;
}

Decoder& Decoder::jump(int direction) {
  Step& step = add(Jump).result.steps.back();
  step.targets[0] = markJump(direction, 0);
  return *this;
}

Decoder& Decoder::branch(bool jumpsIf, int direction, uint32_t pops) {
  const unsigned taken = jumpsIf ? 0 : 1;
  Step& step = add(Branch, pops).result.steps.back();
  step.targets[taken] = markJump(direction, taken);
  step.targets[1 - taken] = result.steps.size();
  return *this;
}

void Decoder::makeFunction() {
  const Step& loaded = result.steps.back();
  if (!loaded.is(Constant))
    return;
  if (isComprehension(utf8(loaded.object.attr("co_name")))) {
    refuse(noComprehensions);
    return;
  }
  noteAssignments(loaded.object);
  add(MakeFunction);
  if (since(13))
    return;
  for (const uint32_t flag : {HasClosure, HasAnnotations, HasKeywordDefaults, HasDefaults})
    if ((argument & flag) != 0)
      setFunctionAttribute(flag);
}

void Decoder::noteAssignments(py::handle innerCode) {
  if (py::len(innerCode.attr("co_freevars")) == 0 || isGenerator(innerCode))
    return;
  const Bytecode inner = decode(innerCode, dialect);
  for (const uint32_t position : inner.assignedFreeVariables) {
    const std::string& name = inner.freeVariables.at(position);
    result.assignedByInnerFunctions.insert(name);
    if (const auto own = llvm::find(result.freeVariables, name); own != result.freeVariables.end())
      result.assignedFreeVariables.insert(own - result.freeVariables.begin());
  }
}

void Decoder::setFunctionAttribute(uint32_t flag) {
  if (flag == HasDefaults)
    add(Defaults);
  else if (flag == HasKeywordDefaults)
    add(KeywordDefaults);
  else
    add(Swap, 2).add(Discard);
}

Bytecode decode(py::handle code, const Dialect& dialect) { return Decoder(code, dialect).run(); }

} // namespace cujit::frontend
