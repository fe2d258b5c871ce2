// The parts of a code object whose form is the same in every supported version of CPython.
#pragma once

#include "support/location.h"
#include "support/python.h"

#include <string>
#include <vector>

namespace cujit::frontend {

/// Lone surrogates, as in an undecodable file name, become escapes.
std::string utf8(py::handle text);
std::vector<std::string> utf8List(py::handle texts);

Location locationOf(py::handle code);

/// The place of each two-byte code unit. One that has none takes that of the unit before.
std::vector<Location> unitLocations(py::handle code, Location start, size_t unitCount);

/// Whether each code unit has an exception handler.
std::vector<bool> guardedUnits(py::handle code, size_t unitCount);

} // namespace cujit::frontend
