#include "types/conversion.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <array>

namespace cujit {
namespace {

using enum Conversion;

/// Ranks between numbers. A chain of conversions ranks as its worst step.
class NumberRanks {
public:
  NumberRanks() {
    using namespace types;
    for (auto& row : ranks)
      row.fill(Impossible);
    for (const unsigned bits : {8U, 16U, 32U}) {
      widen(integer(bits, true), integer(2 * bits, true), Promote);
      widen(integer(bits, false), integer(2 * bits, false), Promote);
      widen(integer(bits, false), integer(2 * bits, true), Safe);
    }
    for (const auto& [narrow, wide] : {std::pair{float16, float32},
                                       {bfloat16, float32},
                                       {float32, float64},
                                       {complex64, complex128}})
      widen(narrow, wide, Promote);
    for (const auto& [narrow, wide] : {std::pair{boolean, int8},
                                       {boolean, uint8},
                                       {int8, float16},
                                       {int8, bfloat16},
                                       {int16, float32},
                                       {int64, float64},
                                       {uint64, float64}})
      widen(narrow, wide, Safe);
    at(float32, complex64) = Safe;
    at(float64, complex128) = Safe;
    closeOverChains();
  }

  Conversion between(TypeRef from, TypeRef to) const {
    return ranks[positions.lookup(from)][positions.lookup(to)];
  }

private:
  static constexpr size_t count = 15;

  Conversion& at(TypeRef from, TypeRef to) {
    const auto positionOf = [&](TypeRef type) {
      return positions.try_emplace(type, positions.size()).first->second;
    };
    const size_t row = positionOf(from);
    return ranks[row][positionOf(to)];
  }

  void widen(TypeRef narrow, TypeRef wide, Conversion rank) {
    at(narrow, wide) = rank;
    at(wide, narrow) = Unsafe;
  }

  void closeOverChains() {
    for (size_t via = 0; via < count; ++via)
      for (auto& row : ranks)
        for (size_t to = 0; to < count; ++to)
          row[to] = std::min(row[to], std::max(row[via], ranks[via][to]));
  }

  llvm::DenseMap<TypeRef, size_t> positions;
  std::array<std::array<Conversion, count>, count> ranks{};
};

bool isText(TypeRef type) {
  return type == types::string || (type->is(Kind::Object) && type->name == types::string->name);
}

bool isIntEnum(TypeRef type) { return type->is(Kind::Enum) && type->isSigned; }

bool haveSameMembers(TypeRef first, TypeRef second) {
  const bool isAggregate =
      first->is(Kind::Tuple) || first->is(Kind::Dataclass) || first->is(Kind::Internal);
  return isAggregate && first->kind == second->kind && first->tag == second->tag &&
         first->members.size() == second->members.size() &&
         (first->object == second->object || first->is(Kind::Tuple));
}

Conversion conversionBetweenArrays(TypeRef from, TypeRef to) {
  const bool keepsLayout = to->layout == Layout::Any || to->layout == from->layout ||
                           (from->ndim <= 1 && from->layout != Layout::Any);
  const bool fits = from->element == to->element && from->ndim == to->ndim && keepsLayout &&
                    (to->readonly || !from->readonly) && (from->aligned || !to->aligned);
  return fits ? Safe : Impossible;
}

/// The bits of the narrowest float that NumPy holds this number's real part in.
unsigned floatBitsFor(TypeRef type) {
  if (type->is(Kind::Complex))
    return type->element->bits;
  return type->isFloating() ? type->bits : std::clamp(2 * type->bits, 16U, 64U);
}

TypeRef unifyIntegers(TypeRef first, TypeRef second) {
  if (first->isSigned == second->isSigned)
    return first->bits > second->bits ? first : second;
  const auto [withSign, without] =
      first->isSigned ? std::pair{first, second} : std::pair{second, first};
  if (without->bits == 64)
    return types::mixedInt;
  return types::integer(std::max(withSign->bits, 2 * without->bits), true);
}

TypeRef unifyNumbers(TypeRef first, TypeRef second) {
  if (first == types::boolean || second == types::boolean)
    return first == types::boolean ? second : first;
  if (first->is(Kind::Int) && second->is(Kind::Int))
    return unifyIntegers(first, second);
  const unsigned bits = std::max(floatBitsFor(first), floatBitsFor(second));
  if (first->is(Kind::Complex) || second->is(Kind::Complex))
    return bits == 64 ? types::complex128 : types::complex64;
  if (bits == 64)
    return types::float64;
  if (bits == 32 || (first->isFloating() && second->isFloating()))
    return types::float32;
  return first->isFloating() ? first : second;
}

TypeRef unifyArrays(TypeRef first, TypeRef second) {
  if (first->element != second->element || first->ndim != second->ndim)
    return nullptr;
  return types::array(first->element, first->ndim,
                      first->layout == second->layout ? first->layout : Layout::Any,
                      first->readonly || second->readonly, first->aligned && second->aligned);
}

TypeRef unifyMembers(TypeRef first, TypeRef second) {
  std::vector<TypeRef> members;
  for (const auto [one, other] : llvm::zip(first->members, second->members))
    members.push_back(unify(one, other));
  if (llvm::is_contained(members, nullptr))
    return nullptr;
  return first->object == second->object ? types::withMembers(first, members)
                                         : types::tuple(members);
}

/// The rules in which `first` is the special one of the two.
TypeRef unifyOneWay(TypeRef first, TypeRef second) {
  if (first == types::none)
    return types::optional(second);
  if (first->is(Kind::Optional) && second != types::none) {
    TypeRef element = unify(first->element, second->is(Kind::Optional) ? second->element : second);
    return element ? types::optional(element) : nullptr;
  }
  if (first == types::mixedInt && second->isNumber())
    return second->isIntegral() ? first : unify(types::int64, second);
  if (isIntEnum(first) && (second->isNumber() || isIntEnum(second)))
    return unify(first->element, second);
  return nullptr;
}

} // namespace

Conversion conversionBetween(TypeRef from, TypeRef to) {
  static const NumberRanks numberRanks;
  if (from == to)
    return Exact;
  if (from->isNumber() && to->isNumber())
    return numberRanks.between(from, to);
  if (from->is(Kind::Array) && to->is(Kind::Array))
    return conversionBetweenArrays(from, to);
  if (haveSameMembers(from, to)) {
    Conversion worst = Promote;
    for (const auto [one, other] : llvm::zip(from->members, to->members))
      worst = std::max(worst, conversionBetween(one, other));
    return worst;
  }
  if (to->is(Kind::Optional)) {
    if (from == types::none)
      return Promote;
    TypeRef present = from->is(Kind::Optional) ? from->element : from;
    return std::max(Promote, conversionBetween(present, to->element));
  }
  if (from->is(Kind::Literal))
    return conversionBetween(from->element, to);
  return isText(from) && to == types::string ? Safe : Impossible;
}

std::optional<size_t> bestSignature(TypeList arguments,
                                    llvm::ArrayRef<std::vector<TypeRef>> signatures) {
  // Counts of impossible, unsafe, safe and promoting conversions.
  using Cost = std::array<unsigned, 4>;
  std::optional<size_t> best;
  Cost lowest{1};
  for (const auto [position, signature] : llvm::enumerate(signatures)) {
    if (signature.size() != arguments.size())
      continue;
    Cost cost{};
    for (const auto [from, to] : llvm::zip(arguments, signature))
      if (const Conversion rank = conversionBetween(from, to); rank != Exact)
        ++cost[static_cast<size_t>(Impossible) - static_cast<size_t>(rank)];
    if (cost < lowest) {
      lowest = cost;
      best = position;
    }
  }
  return best;
}

TypeRef unify(TypeRef first, TypeRef second) {
  if (first == second)
    return first;
  if (first->isNumber() && second->isNumber())
    return unifyNumbers(first, second);
  if (first->is(Kind::Array) && second->is(Kind::Array))
    return unifyArrays(first, second);
  if (haveSameMembers(first, second))
    return unifyMembers(first, second);
  if (isText(first) && isText(second))
    return types::string;
  TypeRef unified = unifyOneWay(first, second);
  return unified ? unified : unifyOneWay(second, first);
}

} // namespace cujit
