// CPython's bytecode as steps of one small stack machine. Whatever differs between versions of
// CPython ends in bytecode.cpp.
#pragma once

#include "frontend/ssa.h"

#include <llvm/ADT/ArrayRef.h>

#include <array>
#include <set>
#include <string>
#include <vector>

namespace cujit::frontend {

/// A comment gives what the step pops, top last, then the fields that it uses.
enum class Action : uint8_t {
  Begin,         ///< the first step, which nothing jumps to
  Constant,      ///< object
  Null,          ///< the filler beside a callable or an iterator
  Pop,           ///< [anything]
  Copy,          ///< argument: depth, from 1
  Swap,          ///< argument: depth
  Load,          ///< argument: the variable
  Store,         ///< [value] argument: the variable
  Delete,        ///< argument: the variable
  FreeVariable,  ///< argument: position in co_freevars
  StoreFree,     ///< [value] argument: position in co_freevars. passNonlocals replaces it
  Rebind,        ///< looks at a call's result; argument: a variable that the call may have assigned
  WithNonlocals, ///< [`argument` values: the result first] object: the names of the others
  Global,        ///< argument: the name
  GetAttribute,  ///< [object] argument: the name
  SetAttribute,  ///< [value, object] argument: the name
  Operator,      ///< [`argument` operands] text
  SetItem,       ///< [value, container, index]
  Tuple,         ///< [`argument` items]
  Slice,         ///< [start, stop, step]
  Unpack,        ///< [iterable] argument: targets
  UnpackStar,    ///< [iterable] argument: targets before the star in the low byte, then those after
  List,          ///< [`argument` items]. Lists and dicts only gather a tuple or a call's arguments
  Append,        ///< [list, item]
  Extend,        ///< [list, iterable]
  ListToTuple,   ///< [list]
  Dict,          ///< [`argument` keys and values in turn]
  KeyedDict,     ///< [`argument` values, tuple of keys]
  Insert,        ///< [dict, key, value]
  Merge,         ///< [dict, dict]
  Call,          ///< [callee and a Null in either order, `argument` arguments]
  CallKeywords,  ///< as Call, and then a tuple of names
  CallStarred,   ///< [callee and a Null in either order, iterable, dict or Null]
  MakeFunction,  ///< [code]
  Defaults,      ///< [tuple, function]
  KeywordDefaults, ///< [dict, function]
  Discard,         ///< [value] that nothing needs, as an annotation: neither is it computed
  MatchClass,      ///< [subject, class, tuple of names] argument: positional patterns
  Iterate,         ///< [iterable]
  HasItem,         ///< looks at the topmost iterator
  TakeItem,        ///< advances the topmost iterator
  Convert,         ///< [value] argument: 1 to 3 for !s, !r and !a
  Format,          ///< [value], and if `argument` is 2 the format spec
  JoinStrings,     ///< [`argument` pieces]
  Import,          ///< [level, from-list] argument: the name
  // The rest end a block.
  Jump,        ///< targets[0]
  Branch,      ///< [condition] targets: if true, if false; argument: more to pop if false
  Return,      ///< [value]
  Raise,       ///< [exception]
  Unsupported, ///< text: the message
};

struct Step {
  Action action;
  uint32_t argument = 0;
  const char* text = nullptr;
  py::object object;
  std::array<uint32_t, 2> targets{noIndex, noIndex};
  Location location;

  bool is(Action other) const { return action == other; }
  bool isCall() const {
    return is(Action::Call) || is(Action::CallKeywords) || is(Action::CallStarred);
  }
  bool endsBlock() const { return action >= Action::Jump; }
  llvm::ArrayRef<uint32_t> successors() const {
    return llvm::ArrayRef(targets).take_while([](uint32_t target) { return target != noIndex; });
  }
};

struct Bytecode {
  Location location;
  std::vector<Step> steps;
  std::vector<std::string> names;
  /// As in Function.
  std::vector<std::string> variables;
  std::vector<uint32_t> cells;
  std::vector<std::string> freeVariables;
  uint32_t argumentCount = 0;
  /// Positions in freeVariables that this function or one inside it assigns.
  std::set<uint32_t> assignedFreeVariables;
  std::set<std::string> assignedByInnerFunctions;
};

class Decoder;

/// The instruction set of one version of CPython.
struct Dialect {
  /// `opcode` is that version's module of the name, or a copy of its attributes.
  Dialect(int minorVersion, py::handle opcode);

  static const Dialect& running();

  int minorVersion;
  std::array<void (*)(Decoder&), 256> rules{};
  std::array<bool, 256> takesTruth{};
  uint8_t extendedArgument;
  py::object commonConstants;
};

inline constexpr const char* noLists =
    "lists are not supported in kernels; use a tuple or a local array";
inline constexpr const char* noDicts = "dicts and ** arguments are not supported in kernels";

/// Reads only attributes of `code`, so a stand-in can carry another version's bytecode.
Bytecode decode(py::handle code, const Dialect& dialect);

/// CPython copies the test of a `while` loop to its end, and a short final statement into the
/// branches before it. A barrier must stay one instruction, so this makes each copy a jump again.
void mergeCopies(std::vector<Step>& steps);

/// Turns assignments to nonlocal variables into values that calls return.
void passNonlocals(Bytecode& bytecode);

std::unique_ptr<Function> translate(Bytecode bytecode);

} // namespace cujit::frontend
