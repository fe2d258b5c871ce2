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

py::object frameAt(const Location& at) {
  return py::module_::import("cujit.errors")
      .attr("Frame")(at ? at.function->file : "<unknown>", at ? at.function->name : "<kernel>",
                     at.line, at.column, at.endColumn);
}

bool isSameLine(const Location& first, const Location& second) {
  return first.function == second.function && first.line == second.line;
}

} // namespace

ErrorSites::ErrorSites(const typing::TypedProgram& program)
    : kernelId(++kernelCount), sites(program.module.errorSites), owners(sites.size()),
      calls(program.module.functions.size()), classes(program.exceptionClasses) {
  sitesByKernel()[kernelId] = this;
  for (const auto [position, function] : llvm::enumerate(program.module.functions)) {
    if (!function)
      continue;
    for (const ir::Block* block : function->blocks) {
      for (const ir::Inst* inst : block->insts) {
        if (inst->is(ir::Op::Check))
          owners[inst->immediate] = position;
        else if (inst->is(ir::Op::Call))
          noteCall(inst->immediate, {position, inst->location});
      }
    }
  }
}

void ErrorSites::noteCall(size_t callee, const Call& call) {
  std::vector<Call>& known = calls[callee];
  const bool isRepeat = !known.empty() && known.back().caller == call.caller &&
                        isSameLine(known.back().location, call.location);
  if (callee != 0 && callee != call.caller && !isRepeat)
    known.push_back(call);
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
  // A thread keeps no record of its calls, so they are known as far as there is only one way.
  py::list frames;
  frames.append(frameAt(site.location));
  Location last = site.location;
  size_t function = owners[record.site];
  while (calls[function].size() == 1) {
    const Call& call = calls[function].front();
    // Library code has the line of its caller.
    if (std::exchange(last, call.location) != call.location)
      frames.append(frameAt(last));
    function = call.caller;
  }
  py::list possibleCallers;
  for (const Call& call : calls[function])
    possibleCallers.append(frameAt(call.location));
  return py::module_::import("cujit.cuda.kernel_errors")
      .attr("make_exception")(classes.at(site.exceptionClass), pieces, frames, possibleCallers,
                              record.block, record.thread);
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
