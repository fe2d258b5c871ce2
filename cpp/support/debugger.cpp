#include "support/debugger.h"

#include <fstream>
#include <string>

namespace cujit {
namespace {

/// Zero if there is none.
int tracerId() {
  std::ifstream status("/proc/self/status");
  int id = 0;
  for (std::string word; status >> word;) {
    if (word == "TracerPid:" && status >> id)
      break;
  }
  return id;
}

} // namespace

Debugger attachedDebugger() {
  const int tracer = tracerId();
  if (tracer == 0)
    return Debugger::None;
  std::ifstream file("/proc/" + std::to_string(tracer) + "/comm");
  std::string name;
  std::getline(file, name);
  if (name.starts_with("cuda-gdb"))
    return Debugger::Cuda;
  return name.starts_with("gdb") || name.starts_with("lldb") ? Debugger::Host : Debugger::None;
}

} // namespace cujit
