#include "support/error.h"

namespace cujit {

void throwInternalError(const char* file, int line, const std::string& message) {
  throw InternalError(concat(message, " (", file, ":", line, "). This is a bug in cujit."));
}

} // namespace cujit
