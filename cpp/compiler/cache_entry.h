// What names an executable in the disk cache, and what is stored under that name.
#pragma once

#include "compiler/source.h"

namespace cujit::compiler {

/// A digest of everything that shapes the code. Globals, closure values and callees are all in the
/// source's IR by now.
std::string cacheKey(const Source& source, const passes::Request& request, Target target);

std::string encodeExecutable(const Executable& executable);

/// The entry must be one that this build encoded, which its key and checksum ensure.
std::shared_ptr<const Executable> decodeExecutable(std::string_view entry);

} // namespace cujit::compiler
