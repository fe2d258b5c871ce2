// A Python function as untyped SSA, the same for every CPython version. Blocks take parameters
// instead of phis. It depends on the code object alone, so closures of one function share it.
#pragma once

#include "support/location.h"
#include "support/python.h"

#include <llvm/ADT/SmallVector.h>

#include <memory>
#include <string>
#include <vector>

namespace cujit::frontend {

using ValueId = uint32_t;
using BlockId = uint32_t;
using ValueIds = llvm::SmallVector<ValueId, 3>;

constexpr uint32_t noIndex = UINT32_MAX;

/// A comment gives operands in brackets, then the other fields that the op uses.
enum class Op : uint8_t {
  Constant,     ///< object. Also the built-in classes that bytecode loads, such as AssertionError
  Unassigned,   ///< what a variable holds before any assignment, and after `del`
  Global,       ///< name; falls back to the builtins
  FreeVariable, ///< index: position in co_freevars; name
  Read,         ///< [value] index: the variable. Every use of a local goes through one
  Assign,       ///< [value] index: the variable. Its result is the variable's new value
  GetAttribute, ///< [object] name. A method call is this and then Call
  SetAttribute, ///< [object, value] name
  Operator,    ///< [operands] name: the function in `operator` ("add", "iadd", "lt", "neg", "not_",
               ///< "truth", "is_", "is_not", "getitem", "setitem", "contains" [container, item]),
               ///< or "len" or "match_sequence"
  Call,        ///< [callee, positional..., keyword values...] keywords, starred, cells
  Tuple,       ///< [items] starred
  Slice,       ///< [start, stop, step], with a None constant for each that is left out
  Unpack,      ///< [iterable] index: how many items it must have; starIndex: which target takes
               ///< the rest. Yields a tuple of `index` items
  TupleItem,   ///< [the result of Unpack] index
  MatchClass,  ///< [subject, class] index: positional patterns; keywords. Yields a tuple or None
  Iterate,     ///< [iterable] yields the sequence that the next four ops take
  FirstCursor, ///< [sequence]
  HasItem,     ///< [sequence, cursor]
  Item,        ///< [sequence, cursor]
  NextCursor,  ///< [sequence, cursor]
  MakeFunction,  ///< [positional defaults..., keyword-only defaults...] object: the code; keywords;
                 ///< captures
  Escape,        ///< [the value to return] cells. Inner functions in it keep those for good
  Format,        ///< [value] or [value, format spec]; name: the conversion, "", "s", "r" or "a"
  JoinStrings,   ///< [pieces of an f-string]
  WithNonlocals, ///< [result, the nonlocal variables that the function assigns] object: their names
  Rebind, ///< [a Call, value] index: the variable. Yields what the call assigned it, else `value`
  Import, ///< name; index: the level; object: the from-list
  Unsupported, ///< name: the message. An error only where it is reached
};

struct Inst {
  Op op;
  ValueId result;
  ValueIds operands;
  Location location;
  std::string name;
  uint32_t index = 0;
  uint32_t starIndex = noIndex;
  py::object object;
  /// The names of the trailing operands.
  std::vector<std::string> keywords;
  /// The positions of operands written `*operand`.
  llvm::SmallVector<uint32_t, 1> starred;
  /// What each of Function::cells holds at this point, for Call and MakeFunction: an inner function
  /// sees its captured variables as they are when it is called.
  ValueIds cells;
  /// For each free variable of the inner code: a position in Function::cells, or past their end a
  /// position among this function's own free variables.
  llvm::SmallVector<uint32_t, 2> captures;
};

struct Edge {
  BlockId target;
  ValueIds arguments;
};

enum class Exit : uint8_t {
  Jump,        ///< edges[0]
  Branch,      ///< on the truth of `value`: edges[0] if true, else edges[1]
  Return,      ///< value
  Raise,       ///< value: an exception class or the result of calling one
  Unreachable, ///< after Unsupported
};

struct Parameter {
  ValueId value;
  /// Into Function::variables; noIndex for a temporary.
  uint32_t variable = noIndex;
};

struct Block {
  /// Only values that are live here and can differ between the incoming edges.
  std::vector<Parameter> parameters;
  std::vector<Inst> insts;
  Exit exit = Exit::Unreachable;
  ValueId value = noIndex;
  llvm::SmallVector<Edge, 2> edges;
  Location exitLocation;
  /// For a loop header, one past the loop's last block; otherwise noIndex.
  BlockId loopEnd = noIndex;
  /// For the header of a `for` loop: the sequence, and the position of the cursor parameter.
  ValueId sequence = noIndex;
  uint32_t cursor = noIndex;
};

struct Function {
  Location location;
  /// The arguments first, in the order of co_varnames.
  std::vector<std::string> variables;
  /// The variables that inner functions capture.
  std::vector<uint32_t> cells;
  uint32_t valueCount = 0;
  /// Block 0 takes the arguments and has no predecessor. Every edge goes forward, except to the
  /// header of an enclosing loop, and a loop's blocks are contiguous. The form is loop-closed: a
  /// value defined in a loop leaves it only as an edge's argument, so the typer can unroll a loop
  /// by walking it again.
  std::vector<Block> blocks;
};

/// Needs the GIL. Throws TypingError for what cannot be a kernel at all, such as a generator.
std::unique_ptr<Function> translate(py::handle code);

std::string print(const Function& function);

} // namespace cujit::frontend
