// Turns Check instructions into what a thread does when it raises: the first one to fail fills in
// the error record, and each ends. A kernel without checks is left as it is.
#pragma once

#include "passes/rewrite.h"

namespace cujit::passes {

using ErrorSites = llvm::ArrayRef<ir::ErrorSite>;

/// Removes the checks of the kinds that are not `wanted`.
unsigned dropChecks(Function& function, ErrorSites sites, llvm::ArrayRef<ir::CheckKind> wanted);

enum class Reporting : uint8_t {
  None,      ///< a thread that fails just ends
  Shared,    ///< a function's checks share one copy of the code that reports
  OutOfLine, ///< each check calls one function that reports
};

/// Where errors are reported, a grid sync also gives up once any thread has raised, since that
/// thread will never arrive.
void lowerChecks(ir::Module& module, ErrorSites sites, Reporting reporting);

} // namespace cujit::passes
