#include "compiler/disk_cache.h"

#include "support/error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

namespace cujit::compiler {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t defaultMebibytes = 512;
constexpr size_t keyLength = 40;
/// Entries are spread by their first digit. A write trims only its own shard, to stay quick.
constexpr std::string_view shardDigits = "0123456789abcdef";

std::string_view environment(const char* name) {
  const char* value = std::getenv(name); // NOLINT(concurrency-mt-unsafe): only read
  return value ? value : "";
}

fs::path configuredFolder() {
  if (const std::string_view folder = environment("CUJIT_CACHE_DIR"); !folder.empty())
    return folder;
  if (const std::string_view caches = environment("XDG_CACHE_HOME"); !caches.empty())
    return fs::path(caches) / "cujit";
  const std::string_view home = environment("HOME");
  return home.empty() ? fs::path() : fs::path(home) / ".cache" / "cujit";
}

uint64_t configuredLimit() {
  const std::string_view text = environment("CUJIT_CACHE_SIZE");
  uint32_t mebibytes = defaultMebibytes;
  if (!text.empty() && !llvm::to_integer(text, mebibytes, 10))
    throw Error("ValueError",
                concat("CUJIT_CACHE_SIZE must be a whole number of MiB, not '", text, "'"));
  return uint64_t{mebibytes} << 20;
}

/// Code that someone else could have written must never run.
bool isPrivate(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string checksum(const std::string& key, llvm::StringRef contents) {
  const uint64_t sum = llvm::xxh3_64bits(contents) ^ llvm::xxh3_64bits(key);
  return {reinterpret_cast<const char*>(&sum), sizeof sum};
}

struct StoredFile {
  fs::path path;
  uint64_t size;
  std::pair<int64_t, int64_t> lastUse;
};

/// Entries, and the unfinished files of writers, which begin with a key too.
std::vector<StoredFile> listShard(const fs::path& shard) {
  std::vector<StoredFile> files;
  std::error_code error;
  for (fs::directory_iterator it(shard, error), end; !error && it != end; it.increment(error)) {
    const std::string name = it->path().filename();
    struct stat status{};
    if (std::min(name.find_first_not_of(shardDigits), name.size()) == keyLength &&
        lstat(it->path().c_str(), &status) == 0 && S_ISREG(status.st_mode))
      files.push_back({it->path(),
                       static_cast<uint64_t>(status.st_size),
                       {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}});
  }
  return files;
}

void trim(const fs::path& shard, uint64_t limit) {
  std::vector<StoredFile> files = listShard(shard);
  std::ranges::sort(files, std::greater(), &StoredFile::lastUse);
  uint64_t total = 0;
  for (const StoredFile& file : files) {
    total += std::max<uint64_t>(file.size, 1);
    if (total > limit)
      unlink(file.path.c_str());
  }
}

} // namespace

DiskCache::DiskCache() : folder(configuredFolder()), limit(configuredLimit()) {}

std::optional<DiskCache> DiskCache::open() {
  if (environment("CUJIT_CACHE") == "0")
    return std::nullopt;
  DiskCache cache;
  return cache.folder.empty() ? std::nullopt : std::optional(std::move(cache));
}

std::optional<std::string> DiskCache::read(const std::string& key) const {
  const int file =
      ::open((shardOf(key[0]) + '/' + key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0)
    return std::nullopt;
  const std::unique_ptr<const int, void (*)(const int*)> closer(
      &file, [](const int* open) { close(*open); });
  struct stat status{};
  if (fstat(file, &status) != 0 || !isPrivate(status) || status.st_size < 8 ||
      static_cast<uint64_t>(status.st_size) > limit)
    return std::nullopt;
  std::string contents(static_cast<size_t>(status.st_size), '\0');
  if (::read(file, contents.data(), contents.size()) != status.st_size)
    return std::nullopt;
  const std::string sum = contents.substr(contents.size() - 8);
  contents.resize(contents.size() - 8);
  if (sum != checksum(key, contents))
    return std::nullopt;
  futimens(file, nullptr);
  return contents;
}

void DiskCache::write(const std::string& key, const std::string& contents) const {
  const fs::path shard = shardOf(key[0]);
  std::error_code ignored;
  fs::create_directories((fs::path(folder) / "").parent_path().parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  mkdir(shard.c_str(), S_IRWXU);
  std::string unfinished = shard / (key + ".XXXXXX");
  const int file = mkostemp(unfinished.data(), O_CLOEXEC);
  if (file < 0)
    return;
  const std::string bytes = contents + checksum(key, contents);
  const bool isWhole = ::write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  if (close(file) != 0 || !isWhole || rename(unfinished.c_str(), (shard / key).c_str()) != 0)
    unlink(unfinished.c_str());
  trim(shard, limit / shardDigits.size());
}

DiskCache::Usage DiskCache::usage() const {
  Usage usage;
  for (const char digit : shardDigits) {
    for (const StoredFile& file : listShard(shardOf(digit))) {
      usage.entries += file.path.has_extension() ? 0 : 1;
      usage.bytes += file.size;
    }
  }
  return usage;
}

void DiskCache::clear() const {
  for (const char digit : shardDigits)
    trim(shardOf(digit), 0);
}

} // namespace cujit::compiler
