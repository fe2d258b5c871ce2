// Everything after typing: overloads, their variants, emitted code and the disk cache.
#include "bindings/bindings.h"
#include "compiler/background.h"
#include "compiler/disk_cache.h"
#include "compiler/overload.h"
#include "compiler/variants.h"
#include "support/error.h"
#include "support/gil.h"

#include <pybind11/stl/filesystem.h>

namespace cujit::bindings {
namespace {

using namespace compiler;
using namespace py::literals;
using Name = std::optional<std::string>;

/// What a variant is tuned for when it is shown for a GPU that it did not run on.
constexpr unsigned typicalMultiprocessors = 132;

size_t positionOf(const char* what, std::string_view name, llvm::ArrayRef<std::string_view> names) {
  const auto* found = llvm::find(names, name);
  if (found == names.end())
    throw Error("ValueError", concat("unknown ", what, " '", name, "': choose from ",
                                     join(names, ", ", std::identity())));
  return found - names.begin();
}

Format formatNamed(std::string_view name) {
  return static_cast<Format>(positionOf("format", name, {"ir", "llvm", "ptx", "ltoir", "cubin"}));
}

passes::Request generalRequest(const Program& program, Target target, std::string_view abi) {
  return {.facts = {.layout = {static_cast<uint32_t>(program.captures.size())}},
          .interface = static_cast<passes::Interface>(
              positionOf("ABI", abi, {"launcher", "numba", "c", "plain"})),
          .isForHost = target == hostProcessor,
          .switches = currentSwitches()};
}

passes::Request retarget(passes::Request request, Target target) {
  request.isForHost = target == hostProcessor;
  if (!request.isForHost && request.multiprocessors == 0)
    request.multiprocessors = typicalMultiprocessors;
  return request;
}

template <typename Run>
auto withoutGil(Run run) {
  const ReleasedGil released;
  return run();
}

py::bytes emitProgram(const Program& program, std::string_view what, Target target,
                      std::string_view abi, const Name& name, bool lineinfo) {
  const passes::Request request = generalRequest(program, target, abi);
  return withoutGil([&] {
    Source source(program);
    source.options.lineinfo |= lineinfo;
    const passes::Lowered lowered = passes::lower(source.module, source.options, request);
    if (name)
      lowered.module.root().symbol = *name;
    return emit(source, lowered, formatNamed(what), target);
  });
}

py::bytes emitVariant(const Variant& variant, std::string_view what, Target target) {
  const Source& source = *variant.source;
  return withoutGil([&] {
    const passes::Request request = retarget(variant.request, target);
    return emit(source, passes::lower(source.module, source.options, request), formatNamed(what),
                target);
  });
}

py::dict statistics(const Source& source, const passes::Request& request, Target target,
                    passes::Report report) {
  const std::optional<Resources> resources = withoutGil([&] {
    const passes::Lowered lowered = passes::lower(source.module, source.options, request, &report);
    return target != hostProcessor && nvvm::isToolchainPresent()
               ? measure(source, lowered, target, report)
               : std::nullopt;
  });
  py::dict seconds;
  py::dict outcomes;
  for (const passes::Step& step : report.steps) {
    const py::str name(step.name);
    seconds[name] = seconds.attr("get")(name, 0.0).cast<double>() + step.seconds;
    if (!step.outcome.empty())
      outcomes.attr("setdefault")(name, py::list()).attr("append")(step.outcome);
  }
  const auto resource = [&](uint64_t Resources::* member) {
    return resources ? std::optional(*resources.*member) : std::nullopt;
  };
  return py::dict("iterations"_a = report.iterations, "converged"_a = report.converged,
                  "operations_before"_a = report.steps.front().operations,
                  "operations_after"_a = report.steps.back().operations, "seconds"_a = seconds,
                  "passes"_a = outcomes, "registers"_a = resource(&Resources::registers),
                  "spills"_a = resource(&Resources::spilledBytes),
                  "shared_memory"_a = resource(&Resources::sharedBytes),
                  "local_memory"_a = resource(&Resources::localBytes));
}

py::dict programStatistics(const Program& program, Target target) {
  passes::Report report;
  const Source source(program, &report);
  return statistics(source, generalRequest(program, target, "numba"), target, std::move(report));
}

std::vector<std::pair<std::string, std::string>> dumpSteps(const Variant& variant, Target target) {
  passes::Report report{.wantsDumps = true};
  passes::lower(variant.source->module, variant.source->options, retarget(variant.request, target),
                &report);
  std::vector<std::pair<std::string, std::string>> dumps;
  for (passes::Step& step : report.steps)
    dumps.emplace_back(std::move(step.name), std::move(step.dump));
  return dumps;
}

void bindVariant(py::module_& module) {
  py::class_<Variant>(module, "Variant")
      .def_readonly("reason", &Variant::reason)
      .def_readonly("assumptions", &Variant::assumptions)
      .def_readonly("target", &Variant::target)
      .def_property_readonly(
          "is_draft",
          [](const Variant& self) { return self.executable && self.executable->isDraft; })
      .def_property_readonly(
          "is_from_disk",
          [](const Variant& self) { return self.executable && self.executable->isFromDisk; })
      .def_property_readonly("cpu_form",
                             [](const Variant& self) {
                               const cpu::Kernel* kernel =
                                   self.executable ? self.executable->hostKernel.get() : nullptr;
                               return kernel ? std::optional(kernel->form()) : std::nullopt;
                             })
      .def("emit", emitVariant)
      .def("steps", dumpSteps)
      .def("stats",
           [](const Variant& self, Target target) {
             return statistics(*self.source, retarget(self.request, target), target, {});
           })
      .def("compile", [](Variant self, Target target) {
        const ReleasedGil released;
        self.target = target;
        self.executable = Compilation(self.source, retarget(self.request, target), target).obtain();
        return self;
      });
}

void bindOverload(py::module_& module) {
  py::class_<Overload, std::shared_ptr<Overload>>(module, "Overload")
      .def(py::init<std::shared_ptr<Program>>())
      .def("variants", &Overload::variants)
      .def("compile", [](Overload& self, Target target) { self.executable(target); })
      .def("plan",
           [](const Overload& self, Dim3 grid, Dim3 block, const std::vector<uint64_t>& slots) {
             return self.plan({grid, block}, slots);
           });
}

void bindSwitches(py::module_& module) {
  module.attr("PASS_NAMES") = py::tuple(py::cast(passes::passNames));
  module.def("set_passes", [](const std::vector<std::string>& disabled, bool isEager) {
    passes::Switches switches{.isEager = isEager};
    for (const std::string& name : disabled)
      switches.disabled |= 1U << positionOf("pass", name, passes::passNames);
    const passes::Switches previous = std::exchange(currentSwitches(), switches);
    std::vector<std::string_view> names;
    for (const auto [position, name] : llvm::enumerate(passes::passNames))
      if (!previous.allows(static_cast<passes::Pass>(position)))
        names.push_back(name);
    return std::pair(names, previous.isEager);
  });
}

void bindCache(py::module_& module) {
  module.def("cache_info", [] {
    const DiskCache cache;
    const DiskCache::Usage usage = cache.usage();
    return py::dict("folder"_a = std::filesystem::path(cache.folder),
                    "enabled"_a = DiskCache::open().has_value(), "entries"_a = usage.entries,
                    "bytes"_a = usage.bytes, "limit"_a = cache.limit);
  });
  module.def("cache_clear", [] { DiskCache().clear(); });
}

} // namespace

void bindCompiler(py::module_& module) {
  bindVariant(module);
  bindOverload(module);
  bindSwitches(module);
  bindCache(module);
  module.def("emit", emitProgram, "program"_a, "what"_a, "architecture"_a, "abi"_a = "numba",
             "name"_a = py::none(), "lineinfo"_a = false);
  module.def("stats", programStatistics, "program"_a, "architecture"_a);
  module.def("wait_for_compiles", waitForBackground, py::call_guard<ReleasedGil>());
  const py::object wait = module.attr("wait_for_compiles");
  py::module_::import("atexit").attr("register")(wait);
  py::module_::import("os").attr("register_at_fork")("before"_a = wait);
}

} // namespace cujit::bindings
