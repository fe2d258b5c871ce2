// Addresses and 64-bit integers as sums of multiples of other values.
#pragma once

#include "passes/control_flow.h"

namespace cujit::passes {

struct Term {
  Inst* value;
  uint64_t factor;

  bool operator==(const Term&) const = default;
};

/// base + terms + constant, modulo 2^64, in which regrouping is exact.
struct Sum {
  /// Null for an integer.
  Inst* base = nullptr;
  /// In the order of their values' ids.
  llvm::SmallVector<Term, 3> terms;
  uint64_t constant = 0;

  void add(const Sum& other, uint64_t factor);
};

class Sums {
public:
  explicit Sums(const Function& function);

  Sum of(Inst* value) const;

private:
  std::optional<Sum> decompose(const Inst& inst) const;

  llvm::DenseMap<const Inst*, Sum> sums;
};

} // namespace cujit::passes
