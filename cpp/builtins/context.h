// What a builtin sees of the function being typed. The GIL is held throughout.
#pragma once

#include "builtins/value.h"
#include "ir/builder.h"
#include "support/error.h"
#include "support/python.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace cujit::builtins {

using Keywords = llvm::ArrayRef<std::string>;

/// What is known of a part besides its type. It stays known through tuples, joins and calls.
enum Trait : uint8_t {
  Whole = 1,   ///< a float from math.floor or the like, accepted where an integer is needed
  Weak = 2,    ///< a Python literal under literals="weak", which adapts to the other operand
  Fusable = 4, ///< a product, sum or difference that may become half of a fused multiply-add
};

/// The options of one Python function.
struct Settings {
  bool fastmath = false;
  bool weakLiterals = false;

  auto operator<=>(const Settings&) const = default;
};

/// An exception's text: pieces, with one number between each pair.
struct Message {
  std::vector<std::string> pieces;
  Values values;
};

class Context : public ir::Builder {
public:
  Context(ir::Function& function, Settings settings) : Builder(function), settings(settings) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  virtual ~Context() = default;

  /// Any Python object, as a global would be read.
  virtual Value constant(py::handle object) = 0;
  /// The trailing arguments are the keywords' values.
  virtual Value call(const Value& callee, Arguments arguments, Keywords keywords) = 0;
  /// By its name in the registry, such as "operator.add"; overloads written in Python count too.
  virtual Value callBuiltin(const std::string& name, Arguments arguments) = 0;
  virtual Value attribute(const Value& object, const std::string& name) = 0;
  /// The type that a value such as `float32`, `np.float32`, "float32" or `a.dtype` names, or null.
  virtual TypeRef namedType(const Value& value) = 0;
  /// The `cujit.types` object, as a value.
  virtual Value typeValue(TypeRef type) = 0;
  /// Raises the exception unless `holds`. Passes drop the kinds that are switched off.
  virtual void check(ir::Inst* holds, ir::CheckKind kind, py::handle exceptionClass,
                     const Message& message) = 0;
  virtual ir::Module& module() = 0;

  /// Compiles and calls a function of cujit.library, named as in "complex.divide".
  Value callLibrary(const std::string& name, Arguments arguments);
  /// The address of a new buffer.
  ir::Inst* allocate(ir::Buffer buffer);
  ir::Inst* constantBytes(std::string bytes, unsigned alignment = 1);

  /// Float arithmetic, approximate under fastmath.
  ir::Inst* floatOp(ir::Op op, llvm::ArrayRef<ir::Inst*> operands);
  /// As floatOp, for a product, sum or difference that may be fused.
  ir::Inst* fusable(ir::Op op, ir::Inst* left, ir::Inst* right);
  /// A libdevice function, without its "__nv_".
  ir::Inst* math(const std::string& name, Scalar result, llvm::ArrayRef<ir::Inst*> operands);

  /// Branches, and unifies the two results. No value if either side gives none.
  Value choose(ir::Inst* condition, llvm::function_ref<Value()> ifTrue,
               llvm::function_ref<Value()> ifFalse);
  /// Runs `body` for each I64 from 0 up to `count`.
  void repeat(ir::Inst* count, llvm::function_ref<void(ir::Inst*)> body);

  uint8_t traitsOf(const ir::Inst* part) const { return traits.lookup(part); }
  bool has(const Value& value, Trait trait) const;
  /// Use the result: a constant is copied, so that equal constants elsewhere are left alone.
  [[nodiscard]] ir::Inst* withTraits(ir::Inst* part, uint8_t wanted);
  [[nodiscard]] Value withTraits(Value value, uint8_t wanted);

  const Settings settings;

private:
  llvm::DenseMap<const ir::Inst*, uint8_t> traits;
};

/// Reports the user's mistake. The typer adds where it is.
template <typename... Pieces>
[[noreturn]] void fail(const Pieces&... pieces) {
  throw TypingError(concat(pieces...));
}

/// As fail, for a value that had to be known while compiling. If it came from an argument, the
/// typer tries again with the caller's constants.
[[noreturn]] void failNotConstant(const std::string& what);

/// The Python object behind a module, function, class or string; null for other values.
inline py::handle objectOf(const Value& value) {
  return value.is(Kind::Object) ? value.type->object : nullptr;
}

} // namespace cujit::builtins
