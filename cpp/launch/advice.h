// Performance warnings, which are off until a switch in cujit.config asks for them.
#pragma once

#include "support/launch_shape.h"

namespace cujit::launch {

void adviseOnGrid(const Dim3& grid);
void adviseOnHostArray(uint32_t position);

} // namespace cujit::launch
