// From the typed IR to a module that a target can compile.
#pragma once

#include "ir/ir.h"
#include "ir/options.h"
#include "passes/facts.h"
#include "passes/mapping.h"
#include "passes/switches.h"

namespace cujit::passes {

/// Who will call the root. Plain is for exported kernels: see passPlainly.
enum class Interface : uint8_t { Launcher, Numba, C, Plain };

struct Request {
  Facts facts;
  Interface interface = Interface::Launcher;
  bool isForHost = false;
  unsigned multiprocessors = 0;
  Switches switches;
  /// Whether a debugger that can stop this target is attached.
  bool isDebugged = false;
  /// Asks for code that compiles quickly, to serve until the best is ready. If the launch may take
  /// too long for that to pay, the result's effort is Full, and it is of no use.
  bool isDraft = false;
};

struct Step {
  std::string name;
  /// What it did, in words; empty if nothing.
  std::string outcome;
  double seconds = 0;
  size_t operations = 0;
  /// The module after the step, if dumps were asked for.
  std::string dump;
};

struct Report {
  bool wantsDumps = false;
  std::vector<Step> steps;
  /// The most rounds that range analysis took, and whether it always reached its fixed point.
  unsigned iterations = 1;
  bool converged = true;
};

struct Lowered {
  ir::Module module;
  ir::Options options;
  std::vector<uint32_t> parameterSlots;
  std::optional<Mapping> mapping;
  bool canRaise = false;
  bool isCooperative = false;
};

/// The steps that all of a program's variants share.
ir::Module prepare(const ir::Module& typed, const ir::Options& options, SlotLayout layout,
                   Report* report = nullptr);

Lowered lower(const ir::Module& prepared, const ir::Options& options, const Request& request,
              Report* report = nullptr);

/// Whether the options leave room for code that depends on a launch.
inline bool allowsVariants(const ir::Options& options) {
  return options.optimize && !options.debug && !options.checkAll;
}

} // namespace cujit::passes
