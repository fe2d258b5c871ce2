// The low bits of integers and addresses, which tell how far an access is aligned.
#pragma once

#include "passes/control_flow.h"
#include "passes/facts.h"

#include <bit>

namespace cujit::passes {

struct KnownBits {
  /// No access needs more.
  static constexpr unsigned most = 8;

  /// How many of the lowest bits are known, and what they are.
  unsigned count = 0;
  uint64_t bits = 0;

  unsigned zeros() const { return std::min<unsigned>(count, std::countr_zero(bits)); }
  bool operator==(const KnownBits&) const = default;
};

class LowBits {
public:
  LowBits(const Function& function, const Facts& facts, llvm::ArrayRef<KnownBits> parameters = {});

  KnownBits operator[](const Inst* value) const;

private:
  KnownBits evaluate(const Inst& inst, const Facts& facts) const;

  /// Empty until the analysis reaches the value.
  std::vector<std::optional<KnownBits>> known;
};

} // namespace cujit::passes
