#include "support/location.h"

#include <map>
#include <mutex>

namespace cujit {

const SourceFunction* SourceFunction::get(const std::string& file, const std::string& name) {
  static std::mutex mutex;
  static auto& table = *new std::map<std::pair<std::string, std::string>, SourceFunction>;
  const std::scoped_lock lock(mutex);
  return &table.try_emplace({file, name}, SourceFunction{file, name}).first->second;
}

} // namespace cujit
