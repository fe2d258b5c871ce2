// The typed IR: SSA over machine scalars. Arrays, tuples and the like are already taken apart, so a
// pass or a target has only these primitives to know. It holds no Python objects.
#pragma once

#include "ir/op.h"
#include "support/location.h"
#include "types/type.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

namespace cujit::ir {

struct Block;
struct Function;

enum Flag : uint8_t {
  Approximate = 1,  ///< fastmath: the target may trade accuracy for speed
  NoSignedWrap = 2, ///< proved, never assumed
  NoUnsignedWrap = 4,
  ReadOnlyMemory = 8, ///< a Load from memory that nothing writes during the launch
  NoAlias = 16,       ///< a Param that is the only way to the memory it points into
};

/// What an instruction has besides scalars. Shared between copies, and never changed.
struct Detail {
  std::string text;
  std::string constraints;
  /// The types that Extract can take from the instruction.
  std::vector<Scalar> results;
};

struct Inst {
  Op op = Op::Const;
  Scalar type = Scalar::Void;
  uint8_t flags = 0;
  /// Below its function's instCount(), for tables indexed by instruction.
  uint32_t id = 0;
  uint64_t immediate = 0;
  llvm::SmallVector<Inst*, 3> operands;
  /// A terminator's successors, or the block that each operand of a Phi comes from.
  llvm::SmallVector<Block*, 2> blocks;
  std::shared_ptr<const Detail> detail;
  /// Null for constants and parameters.
  Block* parent = nullptr;
  Location location;

  bool is(Op other) const { return op == other; }
  bool isConst() const { return op == Op::Const; }
  bool isConst(int64_t value) const { return isConst() && signedValue() == value; }
  bool has(Flag flag) const { return (flags & flag) != 0; }
  /// A constant integer, sign-extended. True is -1.
  int64_t signedValue() const;
  double floatValue() const;
  template <typename Enum>
  Enum mode() const {
    return static_cast<Enum>(immediate);
  }
};

using Insts = llvm::SmallVector<Inst*, 4>;

struct Block {
  /// Below its function's blockCount().
  uint32_t id = 0;
  /// Phis first, one terminator last.
  std::vector<Inst*> insts;

  Inst* terminator() const { return insts.back(); }
  llvm::ArrayRef<Block*> successors() const { return terminator()->blocks; }
};

/// A Python variable while it holds one type.
struct Variable {
  std::string name;
  TypeRef type;
  /// One-based position among the arguments; 0 for a local.
  unsigned argument = 0;
};

enum class Convention : uint8_t {
  Kernel, ///< void f(parameters)
  Device, ///< i32 f(result*, parameters): 0, or nonzero after a raise. Results lie as in a C struct
  C,      ///< result f(parameters)
};

enum class Inlining : uint8_t {
  Default,
  Always,
  Library, ///< cujit's own routine: always inlined, and attributed to the line that called it
};

struct Function {
  /// The mangled name.
  std::string symbol;
  std::string qualifiedName;
  Location location;
  Convention convention = Convention::Device;
  Inlining inlining = Inlining::Default;
  std::vector<TypeRef> argumentTypes;
  TypeRef returnType = nullptr;
  std::vector<Inst*> parameters;
  std::vector<Scalar> results;
  /// The entry comes first, and a block comes after its dominators. Empty for a function that is
  /// linked in from elsewhere.
  std::vector<Block*> blocks;
  std::vector<Variable> variables;

  bool isExternal() const { return blocks.empty(); }
  size_t instCount() const { return instStorage.size(); }
  size_t blockCount() const { return blockStorage.size(); }

  /// The instruction or block belongs to the function but has no place in it yet.
  Inst* newInst(Op op, Scalar type);
  Block* newBlock();
  Inst* addParameter(Scalar type);
  /// Equal constants are one instruction. `bits` is truncated to the type.
  Inst* constant(Scalar type, uint64_t bits);
  /// The same function with no parameters and no body.
  std::unique_ptr<Function> emptyCopy() const;

private:
  std::deque<Inst> instStorage;
  std::deque<Block> blockStorage;
  llvm::DenseMap<std::pair<unsigned, uint64_t>, Inst*> constants;
};

enum class Space : uint8_t {
  Local,         ///< one per thread and activation of the function that takes its address
  Shared,        ///< one per block
  DynamicShared, ///< all such buffers start at the launch's dynamic shared memory
  Constant,      ///< read-only, holding `contents`
};

struct Buffer {
  Space space;
  uint64_t size = 0;
  unsigned alignment = 1;
  std::shared_ptr<const std::string> contents;
};

enum class CheckKind : uint8_t { Always, Bounds, ZeroDivisor, Unassigned, Recursion };

/// A place where a thread can raise.
struct ErrorSite {
  CheckKind kind;
  /// Indexes the typed program's list of exception classes.
  uint32_t exceptionClass = 0;
  /// Pieces of the message, with one reported value between each pair.
  std::vector<std::string> message;
  /// How to read each reported value: a Bool, an Int or float64.
  std::vector<TypeRef> values;
  Location location;
};

struct Module {
  /// The root comes first. A Call names its callee by position; unused entries may be null.
  std::vector<std::unique_ptr<Function>> functions;
  std::vector<Buffer> buffers;
  std::vector<ErrorSite> errorSites;

  Function& root() const { return *functions.front(); }
  Function& callee(const Inst& call) const { return *functions[call.immediate]; }
};

/// The instruction's own effects. Those of a Call are its callee's: see ir/effects.h.
unsigned effectsOf(const Inst& inst);

} // namespace cujit::ir
