// Turns the error that a kernel's thread left behind into the exception that its code raised.
#pragma once

#include "runtime/device.h"
#include "support/python.h"

#include <atomic>

namespace cujit::runtime {

/// The places where one kernel can raise, filed under the id that its launches carry.
class ErrorSites {
public:
  explicit ErrorSites(const typing::TypedProgram& program);
  ~ErrorSites();
  ErrorSites(const ErrorSites&) = delete;
  ErrorSites& operator=(const ErrorSites&) = delete;

  py::object exceptionFor(const ir::ErrorRecord& record) const;

  const uint32_t kernelId;

private:
  struct Call {
    size_t caller;
    Location location;
  };

  void noteCall(size_t callee, const Call& call);

  std::vector<ir::ErrorSite> sites;
  /// By site: the function that holds it.
  std::vector<size_t> owners;
  /// By function: one call from each line of other functions that has any.
  std::vector<std::vector<Call>> calls;
  std::vector<py::object> classes;
};

class KernelErrors {
public:
  explicit KernelErrors(Device& device) : device(device) {}

  /// For a launch of a kernel that can raise.
  Address recordAddress();

  bool isPending() const {
    return isArmed && std::atomic_ref(device.errorRecord().ready).load(std::memory_order_acquire);
  }
  /// Clears and throws the pending error, if any. The kernel must have finished.
  void raise();

private:
  Device& device;
  bool isArmed = false;
};

} // namespace cujit::runtime
