#include "launch/raw_kernel.h"

#include "launch/launch.h"
#include "launch/python_calls.h"
#include "launch/streams.h"
#include "runtime/devices.h"
#include "support/error.h"

#include <llvm/Support/MathExtras.h>

#include <cstring>

namespace cujit::launch {
namespace {

size_t slotsFor(size_t bytes) { return llvm::divideCeil(bytes, sizeof(uint64_t)); }

} // namespace

const runtime::ForeignModule& RawModule::in(runtime::Context& context) {
  if (const auto found = loaded.find(&context); found != loaded.end())
    return *found->second;
  return *loaded.try_emplace(&context, context.device.loadModule(image)).first->second;
}

RawKernel::RawKernel(std::shared_ptr<RawModule> module, std::string entry,
                     std::vector<uint32_t> sizes)
    : module(std::move(module)), parameterBytes(std::move(sizes)) {
  code.entry = std::move(entry);
  uint32_t slot = 0;
  for (const uint32_t bytes : parameterBytes) {
    code.parameterSlots.push_back(slot);
    slot += slotsFor(bytes);
  }
  kernelIn(runtime::currentContext());
}

std::shared_ptr<runtime::LoadedKernel> RawKernel::kernelIn(runtime::Context& context) {
  if (const auto found = loaded.find(&context); found != loaded.end())
    return found->second;
  const std::shared_ptr<runtime::LoadedKernel> kernel =
      context.adopt(module->in(context).kernel(code));
  kernel->source = SourceFunction::get("a loaded module", code.entry);
  return loaded.try_emplace(&context, kernel).first->second;
}

void RawKernel::launch(const Configuration& configuration, const py::sequence& sequence) {
  const py::tuple values(sequence);
  if (values.size() != parameterBytes.size())
    throw Error("TypeError", concat(code.entry, " takes ", parameterBytes.size(),
                                    " arguments, but got ", values.size()));
  runtime::Context& context = runtime::currentContext();
  const std::shared_ptr<runtime::Stream> named = namedStream(context, configuration.stream);
  const std::shared_ptr<runtime::LoadedKernel> kernel = kernelIn(context);
  checkShape(context, configuration.shape);
  checkResources(context, *kernel->kernel, configuration.shape, false);

  // The parameters come first. Arrays are read after them, and their addresses copied forward.
  Arguments arguments(&context, named.get());
  for (const uint32_t bytes : parameterBytes)
    arguments.slots.append(slotsFor(bytes), 0);
  std::vector<uint32_t> addressSlots;
  for (size_t i = 0; i < values.size(); ++i) {
    const py::handle value = values[i];
    const bool isPacked = PyBytes_Check(value.ptr());
    const size_t arraysBefore = arguments.arrays.size();
    arguments.add(isPacked ? py::none() : value);
    if (isPacked ? py::len(value) != parameterBytes[i]
                 : arguments.arrays.size() != arraysBefore + 1 ||
                       parameterBytes[i] != sizeof(runtime::Address))
      throw Error("TypeError",
                  concat("parameter ", i + 1, " of ", code.entry, " has ", parameterBytes[i],
                         " bytes, and this ", typeName(value), " does not fit it"));
    if (isPacked)
      std::memcpy(&arguments.slots[code.parameterSlots[i]], PyBytes_AS_STRING(value.ptr()),
                  parameterBytes[i]);
    else
      addressSlots.push_back(code.parameterSlots[i]);
  }

  for (const auto [position, type] : llvm::enumerate(arguments.types()))
    if (type->is(Kind::Array) && type->layout == Layout::Any)
      throw Error("TypeError", concat("argument ", position + 1, " of ", code.entry,
                                      " is not contiguous, and only its address is passed"));

  Launch launch(context, named.get(), arguments);
  launch.placeHostArrays([](size_t) { return true; });
  for (const auto [array, slot] : llvm::zip(arguments.arrays, addressSlots))
    arguments.slots[slot] = arguments.slots[array.slot];
  launch.submit(kernel, configuration.shape, false);
}

} // namespace cujit::launch
