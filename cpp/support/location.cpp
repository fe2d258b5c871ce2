#include "support/location.h"

#include <map>
#include <mutex>

namespace cujit {

const SourceFunction* SourceFunction::get(const std::string& file, const std::string& name,
                                          Location inlinedAt) {
  using Key = std::tuple<std::string, std::string, const SourceFunction*, uint32_t, uint16_t>;
  static std::mutex mutex;
  static auto& table = *new std::map<Key, SourceFunction>;
  const std::scoped_lock lock(mutex);
  Key key{file, name, inlinedAt.function, inlinedAt.line, inlinedAt.column};
  return &table.try_emplace(std::move(key), SourceFunction{file, name, inlinedAt}).first->second;
}

} // namespace cujit
