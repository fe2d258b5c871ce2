#include "support/shared_library.h"

#include "support/error.h"

#include <dlfcn.h>
#include <link.h>

namespace cujit {

SharedLibrary::SharedLibrary(const std::string& name)
    : handle(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (!handle)
    failure = dlerror(); // NOLINT(concurrency-mt-unsafe): glibc keeps one message per thread.
}

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  return handle && dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name
                                                                                  : "";
}

void* SharedLibrary::find(const char* symbol) const {
  return handle ? dlsym(handle, symbol) : nullptr;
}

void* SharedLibrary::require(const char* symbol) const {
  if (!handle)
    throw Error("CudaSupportError", failure);
  void* address = find(symbol);
  if (!address)
    throw Error("CudaSupportError",
                concat(path(), " is too old for cujit: it has no function ", symbol, "."));
  return address;
}

} // namespace cujit
