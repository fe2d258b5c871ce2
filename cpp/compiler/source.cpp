#include "compiler/source.h"

#include "compiler/cache_entry.h"
#include "compiler/disk_cache.h"
#include "compiler/program.h"
#include "ir/effects.h"
#include "ir/printer.h"
#include "nvvm/blame.h"
#include "support/debugger.h"
#include "support/error.h"

#include <llvm/ADT/StringExtras.h>

#include <chrono>

namespace cujit::compiler {
namespace {

/// Linked LTO-IR can be inlined only into a kernel that is LTO-IR too.
nvvm::Output outputToLink(const Source& source) {
  const bool linksLtoIr = llvm::any_of(source.linkInputs, [](const nvvm::LinkInput& input) {
    return input.kind == nvvm::InputKind::LtoIr;
  });
  return linksLtoIr && !source.options.debug ? nvvm::Output::LtoIr : nvvm::Output::Ptx;
}

nvvm::Cubin assemble(const Source& source, const passes::Lowered& lowered, std::string code,
                     nvvm::Architecture architecture, bool wantLog) {
  const bool isPtx = outputToLink(source) == nvvm::Output::Ptx;
  std::vector<nvvm::LinkInput> inputs{{isPtx ? nvvm::InputKind::Ptx : nvvm::InputKind::LtoIr,
                                       lowered.module.root().qualifiedName, std::move(code)}};
  llvm::append_range(inputs, source.linkInputs);
  try {
    return nvvm::link(inputs, lowered.options, architecture, wantLog);
  } catch (const Error&) {
    nvvm::blameInlinePtx(lowered.module, lowered.options, architecture);
    throw;
  }
}

/// The largest number that the assembler's log puts before these words.
uint64_t reported(llvm::StringRef log, llvm::StringRef words) {
  uint64_t largest = 0;
  for (size_t at = log.find(words); at != llvm::StringRef::npos; at = log.find(words, at + 1)) {
    const llvm::StringRef before = log.take_front(at);
    uint64_t number = 0;
    if (llvm::to_integer(before.substr(before.find_last_not_of("0123456789") + 1), number, 10))
      largest = std::max(largest, number);
  }
  return largest;
}

} // namespace

Source::Source(const Program& program, passes::Report* report)
    : layout{static_cast<uint32_t>(program.captures.size())}, options(program.options),
      linkInputs(program.linkInputs),
      module(passes::prepare(program.module, options, layout, report)) {
  // The annotations begin with the arguments.
  for (size_t i = 0; i < module.root().argumentTypes.size(); ++i)
    argumentNames.push_back(i < program.annotations.size() ? program.annotations[i].variable : "");
}

std::string emit(const Source& source, const passes::Lowered& lowered, Format format,
                 Target target) {
  if (format == Format::Ir)
    return ir::print(lowered.module);
  if (format == Format::Llvm && target == hostProcessor)
    return cpu::emitLlvmIr(lowered.module, lowered.options);
  if (format != Format::Llvm)
    nvvm::warmUp(target);
  std::string text = nvvm::emitNvvmIr(lowered.module, lowered.options, target);
  if (format == Format::Llvm)
    return text;
  const auto output = format == Format::LtoIr ? nvvm::Output::LtoIr : nvvm::Output::Ptx;
  text = nvvm::compileNvvmIr(text, lowered.options, target,
                             format == Format::Cubin ? outputToLink(source) : output);
  if (format != Format::Cubin)
    return text;
  return assemble(source, lowered, std::move(text), target, false).image;
}

std::optional<Resources> measure(const Source& source, const passes::Lowered& lowered,
                                 nvvm::Architecture architecture, passes::Report& report) {
  const auto timed = [&](const char* name, auto run) {
    const auto start = std::chrono::steady_clock::now();
    auto result = run();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    report.steps.push_back(
        {.name = name, .seconds = elapsed.count(), .operations = report.steps.back().operations});
    return result;
  };
  const std::string text =
      timed("codegen", [&] { return emit(source, lowered, Format::Llvm, architecture); });
  const std::string code = timed("nvvm", [&] {
    return nvvm::compileNvvmIr(text, lowered.options, architecture, outputToLink(source));
  });
  if (lowered.module.root().convention != ir::Convention::Kernel)
    return std::nullopt;
  const std::string log =
      timed("assemble", [&] { return assemble(source, lowered, code, architecture, true).log; });
  return Resources{.registers = reported(log, " registers"),
                   .spilledBytes = reported(log, " bytes spill stores"),
                   .sharedBytes = reported(log, " bytes smem"),
                   .localBytes = reported(log, " bytes stack frame")};
}

std::shared_ptr<const Executable> compile(const Source& source, passes::Request request,
                                          Target target) {
  request.isDebugged =
      ir::uses(source.module, ir::Op::Breakpoint) &&
      attachedDebugger() >= (target == hostProcessor ? Debugger::Host : Debugger::Cuda);
  const std::optional<DiskCache> cache = target == hostProcessor ? std::nullopt : DiskCache::open();
  const std::string key = cache ? cacheKey(source, request, target) : "";
  if (const std::optional<std::string> entry = cache ? cache->read(key) : std::nullopt)
    return decodeExecutable(*entry);
  if (target != hostProcessor)
    nvvm::warmUp(target);

  const passes::Lowered lowered = passes::lower(source.module, source.options, request);
  auto executable = std::make_shared<Executable>(Executable{
      .entry = lowered.module.root().symbol,
      .parameterSlots = lowered.parameterSlots,
      .mapping = lowered.mapping,
      .canRaise = lowered.canRaise,
      .isCooperative = lowered.isCooperative,
  });
  if (target == hostProcessor)
    executable->hostKernel =
        cpu::Kernel::compile(lowered.module, lowered.options, lowered.parameterSlots);
  else
    executable->cubin = emit(source, lowered, Format::Cubin, target);
  if (cache)
    cache->write(key, encodeExecutable(*executable));
  return executable;
}

} // namespace cujit::compiler
