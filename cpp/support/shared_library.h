// NVIDIA's libraries are opened on first use, so that cujit builds and imports without them.
#pragma once

#include <string>

namespace cujit {

/// Never unloaded, so its functions stay valid until the process ends.
class SharedLibrary {
public:
  /// `name` is a path, or a file name for the dynamic loader to search for.
  explicit SharedLibrary(const std::string& name);

  explicit operator bool() const { return handle != nullptr; }
  /// The loader's reason, if the library did not open.
  const std::string& error() const { return failure; }
  /// The file that was opened.
  std::string path() const;

  /// Null if the library has no such symbol.
  void* find(const char* symbol) const;

  /// Throws CudaSupportError if the library has no such symbol.
  template <typename Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(require(symbol));
  }

private:
  void* require(const char* symbol) const;

  void* handle;
  std::string failure;
};

} // namespace cujit
