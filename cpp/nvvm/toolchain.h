// Finds NVIDIA's compiler libraries: in their wheels, in a conda environment or in a toolkit.
#pragma once

#include "nvvm/backend.h"

#include <string>
#include <vector>

namespace cujit::nvvm {

/// Each path is empty if that file was not found.
struct Toolchain {
  std::string nvvm;
  std::string libdevice;
  std::string linker;
};

/// The folders in which wheels may be installed, in order of preference.
void setPackageFolders(std::vector<std::string> folders);

/// Where several toolchains are installed, prefers one whose code this driver can load. `version`
/// is cuDriverGetVersion's.
void setDriverVersion(int version);

/// Looks at file names only, unless the libraries are in none of the usual places.
Toolchain findToolchain();

/// Changes whenever the toolchain's output might. Loads nothing.
std::string toolchainIdentity();

/// If the driver is too old for the toolchain's code, says what to change. Otherwise empty.
std::string driverMismatchAdvice();

/// Throws CudaSupportError, saying what to install.
[[noreturn]] void throwMissing(const char* component, const std::string& reason = "");

} // namespace cujit::nvvm
