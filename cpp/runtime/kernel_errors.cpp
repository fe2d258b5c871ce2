#include "runtime/kernel_errors.h"

#include "support/error.h"

#include <llvm/Support/MathExtras.h>

namespace cujit::runtime {
namespace {

uint32_t kernelCount = 0;

llvm::DenseMap<uint32_t, const ErrorSites*>& sitesByKernel() {
  static auto& table = *new llvm::DenseMap<uint32_t, const ErrorSites*>;
  return table;
}

py::object reportedValue(TypeRef type, uint64_t bits) {
  if (type->is(Kind::Bool))
    return py::bool_((bits & 1) != 0);
  if (type->isFloating())
    return py::float_(std::bit_cast<double>(bits));
  if (type->isUnsigned())
    return py::int_(bits & llvm::maskTrailingOnes<uint64_t>(type->bits));
  return py::int_(llvm::SignExtend64(bits, type->bits));
}

} // namespace

ErrorSites::ErrorSites(const typing::TypedProgram& program)
    : kernelId(++kernelCount), sites(program.module.errorSites), classes(program.exceptionClasses) {
  sitesByKernel()[kernelId] = this;
}

ErrorSites::~ErrorSites() { sitesByKernel().erase(kernelId); }

py::object ErrorSites::exceptionFor(const ir::ErrorRecord& record) const {
  CUJIT_ASSERT(record.site < sites.size(), "a kernel raised at an unknown site");
  const ir::ErrorSite& site = sites[record.site];
  py::list pieces;
  for (size_t i = 0; i < site.message.size(); ++i) {
    pieces.append(site.message[i]);
    if (i < site.values.size())
      pieces.append(reportedValue(site.values[i], record.values[i]));
  }
  const Location& at = site.location;
  const py::object frame =
      py::module_::import("cujit.errors")
          .attr("Frame")(at ? at.function->file : "<unknown>", at ? at.function->name : "<kernel>",
                         at.line, at.column, at.endColumn);
  return py::module_::import("cujit.cuda.kernel_errors")
      .attr("make_exception")(classes.at(site.exceptionClass), pieces, frame, record.block,
                              record.thread);
}

Address KernelErrors::recordAddress() {
  const Address address = addressOf(&device.errorRecord());
  isArmed = true;
  return address;
}

void KernelErrors::raise() {
  if (!isPending())
    return;
  ir::ErrorRecord& shared = device.errorRecord();
  const ir::ErrorRecord record = shared;
  std::atomic_ref(shared.ready) = 0;
  std::atomic_ref(shared.claimed) = 0;
  const ErrorSites* sites = sitesByKernel().lookup(record.kernelId);
  CUJIT_ASSERT(sites, "an unknown kernel raised");
  const py::object exception = sites->exceptionFor(record);
  py::set_error(py::type::handle_of(exception), exception);
  throw py::error_already_set();
}

} // namespace cujit::runtime
