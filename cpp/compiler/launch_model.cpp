#include "compiler/launch_model.h"

#include "support/text.h"

#include <bit>

namespace cujit::compiler {
namespace {

using passes::SlotFact;
using passes::SlotUse;

constexpr uint64_t twoTo31 = 1ULL << 31;
constexpr uint32_t mostThreads = 1024;
/// A block of this many threads launches however many registers each uses.
constexpr uint32_t unconstrainedThreads = 256;
constexpr uint64_t widestAccess = 16;

std::string describeFact(const std::string& name, SlotFact fact) {
  if (fact.isPinned())
    return concat(name, " = ", static_cast<int64_t>(fact.bits));
  if ((fact.mask & 1) != 0)
    return concat(name, " is aligned to ", fact.mask + 1, " bytes");
  return concat("0 <= ", name, " < 2^", std::countr_zero(fact.mask));
}

} // namespace

Span spanOf(size_t ndim, const int64_t* shape, const int64_t* strides, int64_t itemsize) {
  Span span{0, itemsize};
  for (size_t axis = 0; axis < ndim; ++axis) {
    if (shape[axis] == 0)
      return {};
    (strides[axis] < 0 ? span.begin : span.end) += (shape[axis] - 1) * strides[axis];
  }
  return span;
}

LaunchModel::LaunchModel(const Source& source, llvm::ArrayRef<std::optional<Span>> captures)
    : layout(source.layout), slots(ir::FirstCaptureSlot) {
  const passes::SlotUses uses(source.module);
  for (const auto [position, span] : llvm::enumerate(captures))
    addAddress(concat("captured array ", position), uses, span);
  for (const Role role : {Role::Grid, Role::Block})
    for (unsigned axis = 0; axis < 3; ++axis)
      slots.push_back({concat(role == Role::Grid ? "gridDim." : "blockDim.", "xyz"[axis]),
                       axis == 0 || uses.readsAxis[axis] ? role : Role::UnusedAxis});
  for (const auto [position, type] : llvm::enumerate(source.module.root().argumentTypes))
    addArgument(type, source.argumentNames[position], uses);

  for (const auto [position, slot] : llvm::enumerate(slots))
    if (slot.role == Role::Size || slot.role == Role::Grid || slot.role == Role::Block)
      shapeSlots.push_back(static_cast<uint32_t>(position));
  const auto isWritten = [&](const Memory& memory) { return writesThrough(memory.slot); };
  writtenCount = std::partition(memories.begin(), memories.end(), isWritten) - memories.begin();
}

void LaunchModel::addArgument(TypeRef type, const std::string& name, const passes::SlotUses& uses) {
  const auto size = [](TypeRef item) { return Span{0, static_cast<int64_t>(item->size)}; };
  const auto use = [&] { return uses[slots.size()]; };
  if (type->is(Kind::Tuple) || type->is(Kind::Dataclass)) {
    for (const auto [position, member] : llvm::enumerate(type->members))
      addArgument(member, concat(name, '[', position, ']'), uses);
  } else if (type->is(Kind::Array)) {
    addAddress(name, uses, size(type->element), type->ndim);
    slots.back().isWritten &= !type->readonly;
    for (const char* attribute : {".shape[", ".strides["})
      for (unsigned axis = 0; axis < type->ndim; ++axis)
        slots.push_back({concat(name, attribute, axis, ']'),
                         use() == SlotUse::None ? Role::Ignored : Role::Size});
  } else {
    for (const Scalar part : type->parts) {
      if (part == Scalar::Ptr)
        addAddress(name, uses, type->size != 0 ? std::optional(size(type)) : std::nullopt);
      else if (type->is(Kind::Int) && use() == SlotUse::Bound)
        slots.push_back({name, Role::Bound});
      else
        slots.push_back(
            {name, type->is(Kind::Int) && use() == SlotUse::Index ? Role::Index : Role::Ignored});
    }
  }
}

void LaunchModel::addAddress(std::string name, const passes::SlotUses& uses,
                             std::optional<Span> item, uint32_t ndim) {
  const SlotUse use = uses[slots.size()];
  if (use != SlotUse::None && item)
    memories.push_back({static_cast<uint32_t>(slots.size()), ndim, *item});
  hasUnknownSpan |= use != SlotUse::None && !item;
  slots.push_back({std::move(name), use == SlotUse::None ? Role::Ignored : Role::Address,
                   use == SlotUse::Written});
}

Span LaunchModel::locate(const Memory& memory, Slots launch) {
  const auto* parts = reinterpret_cast<const int64_t*>(launch + memory.slot);
  const Span span = spanOf(memory.ndim, parts + 1, parts + 1 + memory.ndim, memory.item.end);
  return {parts[0] + span.begin + memory.item.begin, parts[0] + span.end};
}

bool LaunchModel::isDisjoint(Slots launch) const {
  llvm::SmallVector<Span, 48> written;
  for (const auto [position, memory] : llvm::enumerate(memories)) {
    const Span span = locate(memory, launch);
    for (const Span& other : written)
      if (std::max(span.begin, other.begin) < std::min(span.end, other.end))
        return false;
    if (position < writtenCount)
      written.push_back(span);
  }
  return !hasUnknownSpan;
}

uint64_t LaunchModel::threadsPerBlock(Slots launch) const {
  return launch[layout.block(0)] * launch[layout.block(1)] * launch[layout.block(2)];
}

bool LaunchModel::hasFewThreads(Slots launch) const {
  const uint64_t blocks = launch[layout.grid(0)] * launch[layout.grid(1)] * launch[layout.grid(2)];
  return blocks < twoTo31 && blocks * threadsPerBlock(launch) < twoTo31;
}

uint64_t LaunchModel::hashShape(Slots launch) const {
  uint64_t hash = 0;
  for (const uint32_t slot : shapeSlots)
    hash = (hash + launch[slot]) * 0x9e3779b97f4a7c15;
  return hash;
}

double LaunchModel::sizeOf(Slots launch) const {
  auto size = static_cast<double>(threadsPerBlock(launch));
  for (unsigned axis = 0; axis < 3; ++axis)
    size *= static_cast<double>(launch[layout.grid(axis)]);
  for (const Memory& memory : memories) {
    const Span span = locate(memory, launch);
    size += static_cast<double>(span.end - span.begin);
  }
  return size;
}

Facts LaunchModel::observe(Slots launch, bool wantsAlignment) const {
  Facts facts{.layout = layout};
  for (const auto [position, slot] : llvm::enumerate(slots)) {
    SlotFact& fact = facts.slots.emplace_back();
    if (slot.role == Role::Address)
      fact = wantsAlignment ? SlotFact::multipleOf(widestAccess) : SlotFact{};
    else if (slot.role == Role::Index)
      fact = SlotFact::below(twoTo31);
    else if (slot.role != Role::Ignored)
      fact = SlotFact::pinned(launch[position]);
  }
  facts.hasFewThreads = true;
  return weaken(std::move(facts), launch, false);
}

SlotFact LaunchModel::loosen(size_t slot, const Facts& facts) const {
  // Few enough blocks that a thread's index in the grid fits 32 bits.
  if (slot == layout.grid(0))
    return SlotFact::below(twoTo31 /
                           std::bit_ceil(facts.value(layout.block(0)).value_or(mostThreads)));
  const Role role = slots[slot].role;
  return role == Role::Size || role == Role::Bound ? SlotFact::below(twoTo31) : SlotFact{};
}

Facts LaunchModel::weaken(Facts facts, Slots launch, bool dropsAll) const {
  // Backwards, because what is known of the grid depends on the block.
  for (size_t slot = slots.size(); slot-- > 0;) {
    SlotFact& fact = facts.slots[slot];
    const Role role = slots[slot].role;
    const bool isDropped = dropsAll && role != Role::Block && role != Role::UnusedAxis;
    if (fact.isPinned() && (isDropped || !fact.holdsFor(launch[slot])))
      fact = loosen(slot, facts).holdsFor(fact.bits) ? loosen(slot, facts) : SlotFact{};
    if (!fact.holdsFor(launch[slot]) ||
        (dropsAll && (role == Role::Address || role == Role::Index)))
      fact = {};
  }
  const auto threads = static_cast<uint32_t>(threadsPerBlock(launch));
  if (facts.value(layout.block(0)) && facts.value(layout.block(1)) && facts.value(layout.block(2)))
    facts.threadLimit = threads;
  else if (dropsAll || std::max(threads, facts.threadLimit) > unconstrainedThreads)
    facts.threadLimit = mostThreads;
  else
    facts.threadLimit = unconstrainedThreads;
  facts.hasFewThreads &= hasFewThreads(launch);
  facts.isDisjoint = isDisjoint(launch);
  return facts;
}

std::vector<std::string> LaunchModel::describe(const Facts& facts) const {
  std::vector<std::string> lines;
  for (const auto [slot, fact] : llvm::zip(slots, facts.slots))
    if (fact.mask != 0 && slot.role != Role::UnusedAxis)
      lines.push_back(describeFact(slot.name, fact));
  if (facts.isDisjoint)
    lines.emplace_back("written arrays overlap no other");
  return lines;
}

} // namespace cujit::compiler
