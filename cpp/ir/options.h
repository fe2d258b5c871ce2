#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace cujit::ir {

/// How hard NVIDIA's compilers work. It changes no result.
enum class Effort : uint8_t {
  Full,
  Quick,   ///< libNVVM does not optimise, but the assembler still does
  Minimal, ///< neither does
};

/// The options of the root function that shape generated code.
struct Options {
  bool optimize = true;
  bool debug = false;
  bool lineinfo = false;
  bool fastmath = false;
  bool checkBounds = false;
  /// Checked mode: bounds, zero divisors and unassigned variables, and on the CPU races too.
  bool checkAll = false;
  /// 0 for no limit.
  unsigned maxRegisters = 0;
  /// Up to three: threads per block, blocks per multiprocessor, blocks per cluster.
  std::vector<unsigned> launchBounds;
  /// For `debug` and `lineinfo`: where tools can read each file that Python's code objects name.
  std::map<std::string, std::string> sourcePaths;
  Effort effort = Effort::Full;
};

} // namespace cujit::ir
