// `_core.Launcher`, the base of the Dispatcher, and what subscripting it gives. They use CPython's
// slots directly, since pybind11's dispatch would cost as much as all the rest of a launch.
#pragma once

#include "support/python.h"

namespace cujit::launch {

PyTypeObject* launcherType();
PyTypeObject* configuredKernelType();

} // namespace cujit::launch
