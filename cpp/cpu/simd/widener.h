// Turns one thread's instructions into those of a group of lanes.
#pragma once

#include "cpu/simd/variation.h"

#include <llvm/IR/IRBuilder.h>

namespace cujit::cpu::simd {

/// How an instruction is carried out for a group.
enum class Form : uint8_t {
  Once,      ///< it is the same for all lanes
  Vector,    ///< one vector operation
  Spaced,    ///< a vector load or store if the addresses prove to be evenly and closely spaced
  Broadcast, ///< one load if the addresses prove to be equal
  Scattered, ///< a gather or a scatter
  Summed,    ///< an atomic addition of the lanes' sum
  PerLane,   ///< a loop over the active lanes
};

Form formOf(const llvm::Instruction& inst, const Variation& variation);

class Widener {
public:
  Widener(llvm::IRBuilderBase& builder, const Variation& variation, unsigned width)
      : builder(builder), variation(variation), width(width) {}

  llvm::Type* wideType(llvm::Type* type) const;
  llvm::Type* typeOf(const llvm::Value* value) const;

  /// A vector if the value varies, and otherwise a scalar.
  llvm::Value* operator[](llvm::Value* value) const;
  llvm::Value* vector(llvm::Value* value) const;

  void defineConsecutive(const llvm::Value* value, llvm::Value* first);
  /// At least one lane of `mask` is active, here and below.
  void define(const llvm::Value* value, llvm::Value* wide, llvm::Value* mask);
  void widen(llvm::Instruction& inst, llvm::Value* mask);

  llvm::Value* any(llvm::Value* mask) const { return builder.CreateIsNotNull(asBits(mask)); }
  llvm::Value* count(llvm::Value* mask) const;

private:
  /// If `holds`, each active lane has `first` plus its position times the value's stride.
  struct Progression {
    llvm::Value* first;
    llvm::Value* holds;
  };

  llvm::Value* asBits(llvm::Value* mask) const;
  llvm::Constant* steps(llvm::Type* type, int64_t stride) const;
  Progression progressionOf(llvm::Value* value) const;
  Progression observe(llvm::Value* wide, int64_t stride, llvm::Value* mask) const;
  Progression derive(llvm::Instruction& inst) const;
  llvm::Instruction* copy(const llvm::Instruction& inst,
                          llvm::function_ref<llvm::Value*(llvm::Value*)> operand) const;
  void splitIntoRows(llvm::BinaryOperator& division, llvm::Value* mask);
  llvm::Value* choose(llvm::Value* usually, llvm::function_ref<llvm::Value*()> ifSo,
                      llvm::function_ref<llvm::Value*()> otherwise) const;
  llvm::Value* vectorOperation(llvm::Instruction& inst, llvm::Value* mask) const;
  llvm::Value* scatteredAccess(llvm::Instruction& access, llvm::Value* mask) const;
  llvm::Value* spacedAccess(llvm::Instruction& access, llvm::Value* first, llvm::Value* mask) const;
  llvm::Value* regularAccess(llvm::Instruction& access, Form form, llvm::Value* mask) const;
  void summedAtomic(llvm::AtomicRMWInst& atomic, llvm::Value* mask) const;
  llvm::Value* perLane(llvm::Instruction& inst, llvm::Value* mask) const;

  llvm::IRBuilderBase& builder;
  const Variation& variation;
  const unsigned width;
  llvm::DenseMap<const llvm::Value*, llvm::Value*> values;
  llvm::DenseMap<const llvm::Value*, Progression> progressions;
};

} // namespace cujit::cpu::simd
