#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace cujit {
namespace py = pybind11;
} // namespace cujit
