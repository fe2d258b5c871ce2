// Brings a launch's slots into the types of an explicit signature.
#pragma once

#include "launch/arguments.h"

namespace cujit::launch {

class ArgumentConversion {
public:
  /// Throws TypeError if an argument cannot be passed as its parameter's type.
  ArgumentConversion(TypeList given, TypeList wanted);

  void apply(Arguments& arguments) const {
    if (!isIdentity)
      rewrite(arguments);
  }

  uint32_t slotAfter(uint32_t given) const { return movedTo[given]; }

private:
  /// Without types, a step copies `count` slots, or with no slots to copy it gives `constant`.
  struct Step {
    TypeRef from = nullptr;
    TypeRef to = nullptr;
    uint32_t source = 0;
    uint32_t count = 0;
    uint64_t constant = 0;
  };

  bool plan(TypeRef from, TypeRef to, uint32_t source);
  void copy(uint32_t source, size_t count);
  void produce(uint64_t constant);
  void rewrite(Arguments& arguments) const;

  std::vector<Step> steps;
  /// For each given slot that is copied, where it goes.
  std::vector<uint32_t> movedTo;
  uint32_t produced = 0;
  bool isIdentity = true;
};

} // namespace cujit::launch
