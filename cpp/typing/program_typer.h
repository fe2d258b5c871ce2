// What the functions of one program share while they are typed.
#pragma once

#include "builtins/join.h"
#include "frontend/ssa.h"
#include "typing/budget.h"
#include "typing/callee.h"

namespace cujit::typing {

using builtins::Description;

/// One callee, typed for one list of arguments.
struct Instance {
  Callee callee;
  /// The parameters, and then what an inner function captures.
  std::vector<Description> arguments;
  TypeRef declaredResult = nullptr;
  /// Set for cujit's own routines, whose code and errors belong to the line that called them.
  Location blamedLocation;
  /// Among the module's functions.
  uint32_t position = 0;

  /// Provisional while it is being typed, and without a type until some path has returned.
  Description result;
  /// The bits of those parts of the result that are always the same.
  std::vector<std::optional<uint64_t>> constantResult;
  std::vector<Annotation> annotations;
  bool isBeingTyped = true;
  bool wasReentered = false;
  std::optional<TypingError> failure;
};

/// Thrown at a recursive call before any path has returned. The function is typed again later.
struct ResultNotYetKnown : std::exception {};

class ProgramTyper {
public:
  explicit ProgramTyper(const Request& request) : request(request) {}

  /// Types the callee unless that has been done. Throws its TypingError.
  const Instance& instantiate(const Callee& callee, std::vector<Description> arguments,
                              TypeRef declaredResult, Location caller);
  /// Forgets the instances from this position on, which relied on a result type that has changed.
  void discardFrom(size_t position);
  size_t instanceCount() const { return instances.size(); }

  const frontend::Function& translated(py::handle code);
  /// Keeps the object alive for as long as the program.
  TypeRef objectType(py::handle object);
  uint32_t exceptionIndex(py::handle exceptionClass);

  /// Drops what the root does not call, and gives each function its own symbol.
  TypedProgram finish();

  /// A NumPy or device array that the program captured.
  struct CapturedArray {
    TypeRef type;
    std::vector<int64_t> shape;
    std::vector<int64_t> strides;
    /// An Address or a Hidden, with its immediate.
    ir::Op source;
    uint64_t index;
  };

  const Request& request;
  TypedProgram program;
  Budget budget;
  llvm::DenseMap<PyObject*, CapturedArray> capturedArrays;

private:
  using Key = std::tuple<PyObject*, PyObject*, std::vector<Description>, TypeRef,
                         builtins::Settings, const SourceFunction*, uint64_t>;

  void typeInstance(Instance& instance);
  static std::unique_ptr<ir::Function> declareExternal(const Instance& instance);
  void nameFunctions();

  std::map<Key, size_t> positions;
  std::deque<Instance> instances;
  unsigned depth = 0;
  llvm::DenseMap<PyObject*, std::unique_ptr<frontend::Function>> translations;
  llvm::DenseMap<PyObject*, TypeRef> objectTypes;
  py::dict strings;
};

} // namespace cujit::typing
