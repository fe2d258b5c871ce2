#include "passes/combine_atomics.h"

#include "passes/mapping.h"
#include "passes/memory_use.h"
#include "support/text.h"

#include <bit>
#include <cmath>
#include <map>

namespace cujit::passes {
namespace {

using ir::AtomicOp;

constexpr uint32_t warpSize = 32;
/// Bytes of shared memory: for all bins together, and for the copies that spread contention.
constexpr uint32_t binBudget = 40 << 10;
constexpr uint32_t copyBudget = 4 << 10;
/// For an array whose size varies from launch to launch.
constexpr uint32_t defaultBins = 1024;
constexpr size_t mostAccumulators = 16;
constexpr double sectorBytes = 32;
constexpr double mostBlocks = 1024;
/// Fewer updates than these take less time than a block's barriers. A warp's updates of one fixed
/// address are often combined by the assembler already.
constexpr double fewBinUpdates = 1 << 13;
constexpr double fewFixedUpdates = 1 << 15;

bool isCommutative(AtomicOp op) { return op <= AtomicOp::FMax; }

const Inst* baseOf(const Inst* pointer) {
  while (pointer->is(Op::Offset))
    pointer = pointer->operands[0];
  return pointer;
}

Range bytesFromBase(const Inst* pointer, const Ranges& ranges) {
  std::optional<Range> sum = Range::exactly(0);
  for (; sum && pointer->is(Op::Offset); pointer = pointer->operands[0]) {
    const auto step = rangeWithoutWrap(Op::Mul, Scalar::I64, ranges.operand(pointer, 1),
                                       Range::exactly(static_cast<int64_t>(pointer->immediate)));
    sum = step ? rangeWithoutWrap(Op::Add, Scalar::I64, *sum, *step) : std::nullopt;
  }
  return sum.value_or(Range{});
}

/// An array of whole, aligned items, so that an address tells its item. Null for anything else.
TypeRef plainArrayAt(TypeList types, uint32_t& slot, uint32_t wanted) {
  for (const TypeRef type : types) {
    if (wanted >= slot && wanted < slot + type->parts.size()) {
      if (type->is(Kind::Tuple) || type->is(Kind::Dataclass))
        return plainArrayAt(type->members, slot, wanted);
      const bool isPlain = type->is(Kind::Array) && type->layout != Layout::Any && type->aligned;
      return isPlain && type->element->isReal() ? type : nullptr;
    }
    slot += type->parts.size();
  }
  return nullptr;
}

/// How many bins cover what the atomics can reach; 0 if the array is of no use.
double binsNeeded(const Function& thread, const Facts& facts, const AtomicTarget& target,
                  Range reach) {
  uint32_t slot = facts.layout.firstArgument();
  const TypeRef array = plainArrayAt(thread.argumentTypes, slot, target.slot);
  if (!array || array->element->size != byteWidth(target.type))
    return 0;
  double items = 1;
  for (unsigned axis = 0; axis < array->ndim; ++axis) {
    const std::optional<uint64_t> extent = facts.value(target.slot + 1 + axis);
    items *= extent ? static_cast<double>(*extent) : INFINITY;
  }
  const double reached = std::floor(static_cast<double>(reach.high) / byteWidth(target.type)) + 1;
  return std::isfinite(items)         ? std::min(items, reached)
         : reached <= binBudget / 8.0 ? reached
                                      : defaultBins;
}

Scalar binType(const AtomicTarget& target) { return target.increment ? Scalar::I32 : target.type; }

/// Memory serves atomics a sector at a time. A scattered update takes one, and each block's flush
/// takes all that the bins cover.
bool binsPay(double arrayBytes, double updates, double threadCount) {
  const double blocks = std::min(threadCount / Mapping::blockSize, mostBlocks);
  return updates >= std::max(fewBinUpdates, 4 * blocks * arrayBytes / sectorBytes);
}

std::optional<AtomicTarget> uniformTarget(const Region& region) {
  if (region.atomics.empty() || region.slots.size() != 1 || region.hasBuffer || region.escapes ||
      region.isLoaded || region.isStored)
    return std::nullopt;
  const Inst& first = *region.atomics.front();
  AtomicTarget target{region.slots[0], first.mode<AtomicOp>(), first.type};
  const auto all = [&](auto holds) { return llvm::all_of(region.atomics, holds); };
  if (!isCommutative(target.op) || !all([&](const Inst* atomic) {
        return atomic->immediate == first.immediate && atomic->type == first.type &&
               baseOf(atomic->operands[0])->is(Op::Hidden);
      }))
    return std::nullopt;
  // Shared memory adds only 32-bit integers in one step.
  const bool addsSlowly =
      target.op == AtomicOp::FAdd || (target.op == AtomicOp::Add && target.type == Scalar::I64);
  if (addsSlowly && first.operands[1]->isConst() &&
      all([&](const Inst* atomic) { return atomic->operands[1] == first.operands[1]; }))
    target.increment = first.operands[1]->immediate;
  return target;
}

Inst* identityOf(const Builder& builder, AtomicOp op, Scalar type) {
  switch (op) {
  case AtomicOp::FAdd: return builder.real(type, -0.0);
  case AtomicOp::FMin: return builder.real(type, INFINITY);
  case AtomicOp::FMax: return builder.real(type, -INFINITY);
  case AtomicOp::SMin: return builder.integer(type, Range::all(type).high);
  case AtomicOp::SMax: return builder.integer(type, Range::all(type).low);
  case AtomicOp::And:
  case AtomicOp::UMin: return builder.integer(type, -1);
  default: return builder.zero(type);
  }
}

Inst* combine(Builder& builder, AtomicOp op, Inst* old, Inst* value) {
  static constexpr std::array ops{Op::Add,  Op::FAdd, Op::And,  Op::Or,  Op::Xor,
                                  Op::SMin, Op::SMax, Op::UMin, Op::UMax};
  if (op == AtomicOp::FMin)
    return builder.select(builder.binary(Op::FLt, value, old), value, old);
  if (op == AtomicOp::FMax)
    return builder.select(builder.binary(Op::FLt, old, value), value, old);
  return builder.binary(ops[static_cast<size_t>(op)], old, value);
}

Inst* bitsOf(Builder& builder, Inst* value) {
  return builder.bitcast(value, integerScalar(bitWidth(value->type)));
}

Inst* exchangeWithLane(Builder& builder, Inst* value, uint32_t distance) {
  Inst* bits = bitsOf(builder, value);
  Inst* result = builder.zero(bits->type);
  for (unsigned shift = 0; shift < bitWidth(bits->type); shift += 32) {
    Inst* count = builder.integer(bits->type, shift);
    Inst* word = builder.resize(builder.binary(Op::LShr, bits, count), Scalar::I32, false);
    word = builder.emit(Op::Warp, Scalar::I32, {builder.i32(-1), word, builder.i32(distance)},
                        ir::WarpOp::ShuffleXor);
    result = builder.bitOr(result,
                           builder.binary(Op::Shl, builder.resize(word, bits->type, false), count));
  }
  return builder.bitcast(result, value->type);
}

/// Shared memory in which a block gathers its updates of `count` items, each in several copies.
struct Bins {
  const AtomicTarget* target;
  int64_t firstByte;
  uint32_t count;
  uint32_t copies;
  bool isCounting;
  uint64_t buffer = 0;
  /// For a fixed address: the local buffer that is each thread's own total.
  std::optional<uint64_t> accumulator;

  Scalar type() const { return isCounting ? Scalar::I32 : target->type; }
  AtomicOp op() const { return isCounting ? AtomicOp::Add : target->op; }
};

class Combiner {
public:
  Combiner(ir::Module& module, llvm::ArrayRef<AtomicTarget> targets)
      : module(module), flow(module.root()) {
    forEachInst(module.root(), [&](const Inst& inst) {
      const Inst* base = inst.is(Op::Atomic) ? baseOf(inst.operands[0]) : nullptr;
      for (const AtomicTarget& target : targets)
        if (base && base->is(Op::Hidden) && base->immediate == target.slot)
          assign(inst, target);
    });
  }

  void run() {
    bool isFirst = true;
    module.functions[0] =
        copyFunction(module.root(), [&](Copier& copier, const Inst& inst) -> Inst* {
          if (std::exchange(isFirst, false))
            begin(copier.builder);
          if (inst.is(Op::Return))
            finish(copier.builder);
          const Bins* bins = binsOf.lookup(&inst);
          if (bins)
            update(copier, inst, *bins);
          return bins ? dropped(copier.builder) : nullptr;
        });
  }

private:
  void assign(const Inst& atomic, const AtomicTarget& target) {
    int64_t offset = 0;
    for (const Inst* at = atomic.operands[0]; target.binCount == 0 && at->is(Op::Offset);
         at = at->operands[0]) {
      if (!at->operands[1]->isConst())
        return;
      offset += at->operands[1]->signedValue() * static_cast<int64_t>(at->immediate);
    }
    const std::pair key{target.slot, offset};
    if (!allBins.contains(key))
      allBins.emplace(key, makeBins(target, offset));
    binsOf[&atomic] = &allBins.at(key);
  }

  Bins makeBins(const AtomicTarget& target, int64_t offset) {
    Bins bins{&target, offset, 1, Mapping::blockSize / warpSize, false};
    if (target.binCount == 0) {
      bins.accumulator = addBuffer(ir::Space::Local, target.type, 1);
    } else {
      bins.count = target.binCount;
      bins.isCounting = target.increment.has_value();
      bins.copies = std::clamp(std::bit_floor(copyBudget / (bins.count * byteWidth(bins.type()))),
                               1U, warpSize);
    }
    bins.buffer = addBuffer(ir::Space::Shared, bins.type(), bins.count * bins.copies);
    return bins;
  }

  uint64_t addBuffer(ir::Space space, Scalar type, uint32_t count) {
    module.buffers.push_back({space, uint64_t{count} * byteWidth(type), byteWidth(type)});
    return module.buffers.size() - 1;
  }

  static Inst* address(Builder& builder, uint64_t buffer) {
    return builder.emit(Op::Address, Scalar::Ptr, {}, buffer);
  }

  static Inst* threadIndex(Builder& builder) {
    return builder.resize(builder.special(ir::SpecialRegister::ThreadX), Scalar::I64, true);
  }

  static Inst* cell(Builder& builder, const Bins& bins, Inst* bin, Inst* copy) {
    Inst* index = builder.add(builder.mul(bin, builder.i64(bins.copies)), copy);
    return builder.offset(address(builder, bins.buffer), index, byteWidth(bins.type()));
  }

  static void shareOut(Builder& builder, uint32_t count, llvm::function_ref<void(Inst*)> fill) {
    emitFor(builder, threadIndex(builder), builder.i64(count), builder.i64(Mapping::blockSize),
            fill);
  }

  static void barrier(Builder& builder) {
    builder.emit(Op::Barrier, Scalar::Void, {}, ir::BarrierOp::Sync);
  }

  void begin(Builder& builder) const {
    bool hasShared = false;
    for (const Bins& bins : llvm::make_second_range(allBins)) {
      Inst* identity = identityOf(builder, bins.op(), bins.type());
      const unsigned size = byteWidth(bins.type());
      hasShared |= !bins.accumulator;
      if (bins.accumulator)
        builder.store(address(builder, *bins.accumulator), identity, size);
      else
        shareOut(builder, bins.count * bins.copies, [&](Inst* index) {
          builder.store(cell(builder, bins, builder.i64(0), index), identity, size);
        });
    }
    if (hasShared)
      barrier(builder);
  }

  void update(Copier& copier, const Inst& atomic, const Bins& bins) const {
    Builder& builder = copier.builder;
    const unsigned size = byteWidth(atomic.type);
    Inst* value = copier[atomic.operands[1]];
    if (bins.accumulator) {
      Inst* total = address(builder, *bins.accumulator);
      builder.store(
          total, combine(builder, bins.op(), builder.load(atomic.type, total, size), value), size);
      return;
    }
    Inst* bin = itemIndex(copier, atomic);
    Block* outside = continueIf(builder, builder.ult(bin, builder.i64(bins.count)));
    Inst* place = cell(builder, bins, bin,
                       builder.bitAnd(threadIndex(builder), builder.i64(bins.copies - 1)));
    Inst* old = builder.emit(Op::Atomic, bins.type(),
                             {place, bins.isCounting ? builder.i32(1) : value}, bins.op());
    // Only a loop besides the one over patches can make a count overflow.
    if (const Loop* loop = flow.loopOf(atomic.parent); bins.isCounting && loop && loop->parent)
      emitIf(builder, builder.eq(old, builder.i32(-1)),
             [&] { apply(builder, bins, bin, builder.i64(1LL << 32)); });
    Block* inside = builder.block();
    builder.resume(outside);
    copier.duplicate(atomic);
    joinEdges(builder, {{inside, {}, atomic.location}, {outside, {}, atomic.location}});
  }

  static Inst* itemIndex(Copier& copier, const Inst& atomic) {
    Builder& builder = copier.builder;
    const unsigned size = byteWidth(atomic.type);
    Inst* index = builder.i64(0);
    Inst* bytes = builder.i64(0);
    for (const Inst* at = atomic.operands[0]; at->is(Op::Offset); at = at->operands[0]) {
      const bool isWhole = at->immediate % size == 0;
      Inst* scale =
          builder.i64(static_cast<int64_t>(isWhole ? at->immediate / size : at->immediate));
      Inst*& sum = isWhole ? index : bytes;
      sum = builder.add(
          sum, builder.mul(builder.resize(copier[at->operands[1]], Scalar::I64, true), scale));
    }
    return builder.add(index, builder.binary(Op::AShr, bytes, builder.i64(std::countr_zero(size))));
  }

  /// `total` is an I64 count for bins that count.
  static void apply(Builder& builder, const Bins& bins, Inst* bin, Inst* total) {
    const AtomicTarget& target = *bins.target;
    if (bins.isCounting) {
      Inst* increment = builder.function().constant(target.type, target.increment.value_or(0));
      total =
          isFloat(target.type)
              ? builder.binary(Op::FMul, builder.emit(Op::UIToF, target.type, {total}), increment)
              : builder.mul(total, increment);
    }
    Inst* array = builder.emit(Op::Hidden, Scalar::Ptr, {}, target.slot);
    Inst* item = builder.offset(builder.offset(array, builder.i64(bins.firstByte)), bin,
                                byteWidth(target.type));
    builder.emit(Op::Atomic, target.type, {item, total}, target.op);
  }

  static void gatherWarp(Builder& builder, const Bins& bins, uint64_t accumulator) {
    const unsigned size = byteWidth(bins.type());
    Inst* total = builder.load(bins.type(), address(builder, accumulator), size);
    for (uint32_t distance = warpSize / 2; distance != 0; distance /= 2)
      total = combine(builder, bins.op(), total, exchangeWithLane(builder, total, distance));
    Inst* thread = threadIndex(builder);
    Inst* warp = builder.binary(Op::UDiv, thread, builder.i64(warpSize));
    emitIf(builder, builder.eq(builder.bitAnd(thread, builder.i64(warpSize - 1)), builder.i64(0)),
           [&] { builder.store(cell(builder, bins, builder.i64(0), warp), total, size); });
  }

  static void flush(Builder& builder, const Bins& bins, Inst* bin) {
    Inst* identity = identityOf(builder, bins.op(), bins.type());
    Inst* total = nullptr;
    for (uint32_t copy = 0; copy < bins.copies; ++copy) {
      Inst* part = builder.load(bins.type(), cell(builder, bins, bin, builder.i64(copy)),
                                byteWidth(bins.type()));
      part = bins.isCounting ? builder.resize(part, Scalar::I64, false) : part;
      total = total ? combine(builder, bins.op(), total, part) : part;
    }
    identity = bins.isCounting ? builder.i64(0) : identity;
    // A bin that nothing touched may lie past the array's end.
    Inst* bits = bitsOf(builder, total);
    emitIf(builder, builder.ne(bits, bitsOf(builder, identity)),
           [&] { apply(builder, bins, bin, total); });
  }

  void finish(Builder& builder) const {
    for (const Bins& bins : llvm::make_second_range(allBins))
      if (bins.accumulator)
        gatherWarp(builder, bins, *bins.accumulator);
    barrier(builder);
    for (const Bins& bins : llvm::make_second_range(allBins))
      shareOut(builder, bins.count, [&](Inst* bin) { flush(builder, bins, bin); });
  }

  ir::Module& module;
  const ControlFlow flow;
  std::map<std::pair<uint32_t, int64_t>, Bins> allBins;
  llvm::DenseMap<const Inst*, const Bins*> binsOf;
};

} // namespace

std::vector<AtomicTarget> findAtomicTargets(const Function& thread, const ThreadProfile& profile,
                                            const Facts& facts, const Premises& premises,
                                            double threadCount) {
  std::vector<AtomicTarget> targets;
  const MemoryUse memory(thread);
  if (llvm::all_of(memory.regions(), [](const Region& region) { return region.atomics.empty(); }) ||
      llvm::any_of(memory.regions(), [](const Region& region) { return region.isUntraceable(); }))
    return targets;
  const Ranges ranges(thread, premises);
  double freeBytes = binBudget;
  for (const Region& region : memory.regions()) {
    std::optional<AtomicTarget> target = uniformTarget(region);
    if (!target)
      continue;
    double updates = 0;
    for (const Access& access : profile.accesses)
      updates +=
          &memory.regionOf(access.inst->operands[0]) == &region ? access.count * threadCount : 0;
    Range reach = Range::exactly(0);
    bool isFixed = region.atomics.size() <= mostAccumulators;
    for (const Inst* atomic : region.atomics) {
      const Range bytes = bytesFromBase(atomic->operands[0], ranges);
      isFixed &= bytes.isConstant();
      reach = reach.join(bytes);
    }
    const double bins = isFixed ? 0 : binsNeeded(thread, facts, *target, reach);
    const double bytes = std::max<double>(bins * byteWidth(binType(*target)), copyBudget);
    const bool pays =
        isFixed ? updates >= fewFixedUpdates
                : bins >= 1 && binsPay(bins * byteWidth(target->type), updates, threadCount);
    if (!pays || bytes > freeBytes)
      continue;
    freeBytes -= bytes;
    target->binCount = static_cast<uint32_t>(bins);
    targets.push_back(*target);
  }
  return targets;
}

unsigned blocksPerMultiprocessor(llvm::ArrayRef<AtomicTarget> targets) {
  uint32_t bytes = 1;
  for (const AtomicTarget& target : targets)
    bytes += target.binCount * byteWidth(binType(target));
  return std::clamp((128U << 10) / bytes, 2U, 8U);
}

std::string combineAtomics(ir::Module& module, llvm::ArrayRef<AtomicTarget> targets) {
  if (!targets.empty())
    Combiner(module, targets).run();
  return join(targets, "; ", [](const AtomicTarget& target) {
    return target.binCount == 0 ? std::string("combined per thread, warp and block")
                                : concat("combined in ", target.binCount, " shared-memory bins");
  });
}

} // namespace cujit::passes
