// A folder of compiled code that processes share without locks. An entry appears by one rename and
// carries a checksum, so no failure to read or write costs more than a recompile.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cujit::compiler {

class DiskCache {
public:
  struct Usage {
    uint64_t entries = 0;
    uint64_t bytes = 0;
  };

  /// As the environment configures it: CUJIT_CACHE_DIR and CUJIT_CACHE_SIZE.
  DiskCache();
  /// Empty if CUJIT_CACHE=0, or if the environment names no folder.
  static std::optional<DiskCache> open();

  /// A key is 40 hexadecimal digits.
  std::optional<std::string> read(const std::string& key) const;
  void write(const std::string& key, const std::string& contents) const;

  Usage usage() const;
  /// Removes entries, and nothing else that the folder holds.
  void clear() const;

  std::string folder;
  uint64_t limit;

private:
  std::string shardOf(char digit) const { return folder + "/k" + digit; }
};

} // namespace cujit::compiler
