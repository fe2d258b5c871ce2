// Only the assembler can judge inline PTX. This traces its complaints back to the Python line.
#pragma once

#include "nvvm/backend.h"

namespace cujit::nvvm {

/// The comment that opens the instruction's PTX. It does not depend on where the call is.
std::string inlinePtxMarker(const ir::Inst& inst);

/// Call it after a link has failed. It assembles the module alone, and throws TypingError if the
/// assembler refuses a line that the user wrote.
void blameInlinePtx(const ir::Module& module, const ir::Options& options,
                    Architecture architecture);

} // namespace cujit::nvvm
