// From a launch's argument types to the overload that runs it.
#pragma once

#include "launch/configuration.h"
#include "launch/conversion.h"
#include "launch/loaded_overload.h"

namespace cujit::launch {

/// Makes `_core.Type` handles. The bindings set it, since they own that class.
inline py::tuple (*wrapTypeList)(TypeList) = nullptr;

class Dispatch {
public:
  /// `owner` is the Launcher, whose `_resolve` compiles.
  void launch(py::handle owner, const Configuration& configuration,
              llvm::ArrayRef<PyObject*> values);

  /// Drops what it knows, so that each signature is resolved again.
  void forget();

  std::vector<uint32_t> constantPositions;
  /// A list of objects with `prepare_args`, or null.
  py::object extensions;
  std::optional<int> carveout;
  /// For a kernel whose code or callbacks depend on the launch's configuration.
  bool resolvesEachLaunch = false;

private:
  struct Binding {
    std::vector<uintptr_t> key;
    std::vector<py::object> referents;
    std::shared_ptr<LoadedOverload> target;
    ArgumentConversion conversion;
  };

  void launchPrepared(py::handle owner, const Configuration& configuration,
                      llvm::ArrayRef<PyObject*> values);
  std::shared_ptr<const Binding> bindingFor(py::handle owner, const Arguments& arguments,
                                            llvm::function_ref<py::tuple()> describeLaunch);
  std::shared_ptr<const Binding> bind(py::handle owner, const Arguments& arguments,
                                      const py::tuple& launch) const;

  std::shared_ptr<const Binding> latest;
  llvm::DenseMap<TypeKey, std::shared_ptr<const Binding>> bindings;
};

} // namespace cujit::launch
