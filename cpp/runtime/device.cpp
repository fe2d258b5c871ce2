#include "runtime/device.h"

#include <mutex>
#include <vector>

namespace cujit::runtime {
namespace {

struct Released {
  std::mutex mutex;
  std::vector<Keeper> keepers;
};

/// Never destroyed: the driver's threads outlive static objects.
Released& released() {
  static auto& instance = *new Released;
  return instance;
}

} // namespace

void releaseLater(Keeper keeper) {
  const std::scoped_lock lock(released().mutex);
  released().keepers.push_back(std::move(keeper));
}

void releaseNow() {
  std::vector<Keeper> keepers;
  const std::scoped_lock lock(released().mutex);
  keepers.swap(released().keepers);
}

} // namespace cujit::runtime
