// Ordering, equality, identity, membership and truth.
#include "builtins/casts.h"
#include "builtins/classes.h"
#include "builtins/families.h"
#include "builtins/iteration.h"
#include "types/conversion.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ir::Op;

/// `>` and `>=` are the first two with their operands swapped, and `!=` is Equal negated.
enum class Relation : uint8_t { Less, LessOrEqual, Equal };

const std::vector<std::vector<TypeRef>>& numberSignatures() {
  static const auto signatures = [] {
    using namespace types;
    std::vector<std::vector<TypeRef>> pairs;
    for (TypeRef type : {boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32,
                         float64, float16, bfloat16, complex64, complex128})
      pairs.push_back({type, type});
    return pairs;
  }();
  return signatures;
}

Inst* compareParts(Context& context, Relation relation, bool isSigned, Inst* left, Inst* right) {
  static constexpr std::array floats{Op::FLt, Op::FLe, Op::FEq};
  static constexpr std::array withSign{Op::SLt, Op::SLe, Op::Eq};
  static constexpr std::array withoutSign{Op::ULt, Op::ULe, Op::Eq};
  if (left->type == Scalar::Bool && relation != Relation::Equal) {
    left = context.resize(left, Scalar::I32, false);
    right = context.resize(right, Scalar::I32, false);
  }
  const auto& integers = isSigned ? withSign : withoutSign;
  const auto& ops = isFloat(left->type) ? floats : integers;
  return context.binary(ops[static_cast<size_t>(relation)], left, right);
}

/// A uint64 against a signed integer, by value: no type holds both.
Inst* compareAcrossSigns(Context& context, Relation relation, const Value& left,
                         const Value& right) {
  Inst* first = convert(context, left, types::int64).part();
  Inst* second = convert(context, right, types::int64).part();
  Inst* asUnsigned = compareParts(context, relation, false, first, second);
  const bool isLeftSigned = left.type->isSigned;
  return context.select(context.isNegative(isLeftSigned ? first : second),
                        context.boolean(isLeftSigned && relation != Relation::Equal), asUnsigned);
}

Inst* compareNumbers(Context& context, Relation relation, const Value& left, const Value& right) {
  if (left.is(Kind::Int) && right.is(Kind::Int) && left.type->isSigned != right.type->isSigned &&
      (left.type == types::uint64 || right.type == types::uint64))
    return compareAcrossSigns(context, relation, left, right);
  const Values operands = convertToBest(context, {left, right}, numberSignatures());
  if (operands[0].is(Kind::Complex) && relation != Relation::Equal)
    return nullptr;
  Inst* holds = context.boolean(true);
  for (const auto [first, second] : llvm::zip(operands[0].parts, operands[1].parts))
    holds = context.bitAnd(
        holds, compareParts(context, relation, operands[0].type->isSigned, first, second));
  return holds;
}

Inst* areEqual(Context& context, const Value& left, const Value& right) {
  return truth(context, context.callBuiltin("operator.eq", {left, right}));
}

Inst* compareMembers(Context& context, Relation relation, const Value& left, const Value& right) {
  const Values first = left.members();
  const Values second = right.members();
  if (relation == Relation::Equal && first.size() != second.size())
    return context.boolean(false);
  Inst* holds = context.boolean(relation == Relation::Less ? first.size() < second.size()
                                                           : first.size() <= second.size());
  for (size_t i = std::min(first.size(), second.size()); i-- > 0;) {
    Inst* ifDifferent = context.boolean(false);
    if (relation != Relation::Equal)
      ifDifferent = truth(context, context.callBuiltin("operator.lt", {first[i], second[i]}));
    holds = context.select(areEqual(context, first[i], second[i]), holds, ifDifferent);
  }
  return holds;
}

Inst* isNone(Context& context, const Value& value) {
  return value.is(Kind::Optional) ? context.bitNot(value.part()) : context.boolean(value.isNone());
}

/// Modules, functions, strings and types, which are all known while compiling.
Inst* compareObjects(Context& context, Relation relation, const Value& left, const Value& right) {
  if (relation == Relation::Equal && !(constantString(left) && constantString(right)))
    if (TypeRef first = context.namedType(left), second = context.namedType(right); first && second)
      return context.boolean(first == second);
  static constexpr std::array codes{Py_LT, Py_LE, Py_EQ};
  const int holds = PyObject_RichCompareBool(objectOf(left).ptr(), objectOf(right).ptr(),
                                             codes[static_cast<size_t>(relation)]);
  if (holds < 0)
    throw py::error_already_set();
  return context.boolean(holds != 0);
}

Inst* compareOptional(Context& context, const Value& optional, const Value& other) {
  const Value payload(optional.type->element, llvm::ArrayRef(optional.parts).drop_front());
  return context.select(optional.part(), areEqual(context, payload, other), isNone(context, other));
}

Inst* compareOthers(Context& context, const Value& left, const Value& right) {
  if (left.isNone() || right.isNone())
    return isNone(context, left.isNone() ? right : left);
  if (left.is(Kind::Optional))
    return compareOptional(context, left, right);
  if (right.is(Kind::Optional))
    return compareOptional(context, right, left);
  if (left.is(Kind::Dataclass) && left.type->object == right.type->object)
    return compareMembers(context, Relation::Equal, comparedFields(left), comparedFields(right));
  if (left.is(Kind::Enum) && left.type == right.type)
    return areEqual(context, {left.type->element, left.parts}, {right.type->element, right.parts});
  if (left.is(Kind::Enum) && right.is(Kind::Enum) && !(left.type->isSigned && right.type->isSigned))
    return context.boolean(false);
  if (unify(left.type, right.type) == types::string) {
    Inst* first = convert(context, left, types::string).part();
    return context.eq(first, convert(context, right, types::string).part());
  }
  const auto isNumberAndText = [](const Value& number, const Value& text) {
    return number.type->isNumber() && constantString(text);
  };
  return isNumberAndText(left, right) || isNumberAndText(right, left) ? context.boolean(false)
                                                                      : nullptr;
}

/// Null when the two cannot be compared.
Inst* compare(Context& context, Relation relation, const Value& left, const Value& right) {
  if (left.type->isNumber() && right.type->isNumber())
    return compareNumbers(context, relation, left, right);
  if (left.is(Kind::Tuple) && right.is(Kind::Tuple))
    return compareMembers(context, relation, left, right);
  if (left.is(Kind::Object) && right.is(Kind::Object))
    return compareObjects(context, relation, left, right);
  return relation == Relation::Equal ? compareOthers(context, left, right) : nullptr;
}

Inst* areIdentical(Context& context, const Value& left, const Value& right) {
  if (left.isNone() || right.isNone() || left.is(Kind::Optional) || right.is(Kind::Optional))
    return compareOthers(context, left, right);
  if (left.type != right.type)
    return left.is(Kind::Object) && right.is(Kind::Object)
               ? compareObjects(context, Relation::Equal, left, right)
               : context.boolean(false);
  Inst* same = context.boolean(true);
  for (const auto [first, second] : llvm::zip(left.parts, right.parts))
    same = context.bitAnd(same, compareParts(context, Relation::Equal, false, first, second));
  return same;
}

Value contains(Context& context, Arguments arguments) {
  const Value& container = arguments[0];
  const Value& item = arguments[1];
  if (const auto text = constantString(container), piece = constantString(item); text && piece)
    return boolValue(context.boolean(text->find(*piece) != std::string::npos));
  if (container.type->isInternal("range"))
    return context.callLibrary("sequences.range_contains", arguments);
  if (!container.is(Kind::Tuple))
    return isIterable(container) ? context.callLibrary("sequences.contains", arguments) : Value();
  Inst* found = context.boolean(false);
  for (const Value& member : container.members())
    found = context.bitOr(found, areEqual(context, member, item));
  return boolValue(found);
}

struct Comparison {
  const char* name;
  Relation relation;
  bool isSwapped;
  bool isNegated;
};

constexpr std::array<Comparison, 6> comparisons{{
    {"operator.lt", Relation::Less, false, false},
    {"operator.gt", Relation::Less, true, false},
    {"operator.le", Relation::LessOrEqual, false, false},
    {"operator.ge", Relation::LessOrEqual, true, false},
    {"operator.eq", Relation::Equal, false, false},
    {"operator.ne", Relation::Equal, false, true},
}};

Value outcome(Context& context, Inst* holds, bool isNegated) {
  if (!holds)
    return {};
  return boolValue(isNegated ? context.bitNot(holds) : holds);
}

} // namespace

void registerComparisons(Registry& registry) {
  for (const Comparison& row : comparisons)
    registry.function(row.name, "a, b", [row](Context& context, Arguments arguments) {
      const Value& left = arguments[row.isSwapped ? 1 : 0];
      const Value& right = arguments[row.isSwapped ? 0 : 1];
      return outcome(context, compare(context, row.relation, left, right), row.isNegated);
    });
  for (const bool isNegated : {false, true}) {
    registry.function(isNegated ? "operator.is_not" : "operator.is_", "a, b",
                      [isNegated](Context& context, Arguments arguments) {
                        Inst* same = areIdentical(context, arguments[0], arguments[1]);
                        return outcome(context, same, isNegated);
                      });
    registry.function(isNegated ? "operator.not_" : "operator.truth", "a",
                      [isNegated](Context& context, Arguments arguments) {
                        return outcome(context, truth(context, arguments[0]), isNegated);
                      });
  }
  registry.function("operator.contains", "a, b", contains);
}

} // namespace cujit::builtins
