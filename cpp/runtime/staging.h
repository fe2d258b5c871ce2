// Contiguous copies between a GPU and pageable memory. The driver would move them through its own
// pinned buffer on one thread; several threads fill the link.
#pragma once

#include "runtime/context.h"

namespace cujit::runtime {

void uploadPageable(Queue queue, Buffer& buffer, const CopyPlan& plan);

/// Returns when the data has arrived.
void downloadPageable(Queue queue, Buffer& buffer, const CopyPlan& plan);

} // namespace cujit::runtime
