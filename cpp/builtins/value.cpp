#include "builtins/value.h"

#include "support/error.h"

namespace cujit::builtins {
namespace {

constexpr size_t mostNestedValues = 100'000;
constexpr size_t deepestNesting = 64;

struct Bulk {
  size_t values = 1;
  size_t depth = 0;
};

/// Counts no further than the limit, so that a tuple which doubles on each line is refused quickly.
void measure(TypeList members, size_t depth, Bulk& bulk) {
  bulk.values += members.size();
  bulk.depth = std::max(bulk.depth, depth);
  if (bulk.values > mostNestedValues || bulk.depth > deepestNesting)
    throw TypingError(concat("a tuple can hold ", mostNestedValues, " values in all, and nest ",
                             deepestNesting, " deep"));
  for (TypeRef member : members)
    if (!member->members.empty() && !member->is(Kind::Record))
      measure(member->members, depth + 1, bulk);
}

std::vector<TypeRef> memberTypes(Arguments members) {
  std::vector<TypeRef> list = typesOf(members);
  Bulk bulk;
  measure(list, 1, bulk);
  return list;
}

} // namespace

bool Value::isConstant() const {
  return llvm::all_of(parts, [](const ir::Inst* part) { return part->isConst(); });
}

Value Value::member(size_t position) const {
  size_t start = 0;
  for (TypeRef earlier : TypeList(type->members).take_front(position))
    start += earlier->parts.size();
  TypeRef memberType = type->members[position];
  return {memberType, llvm::ArrayRef(parts).slice(start, memberType->parts.size())};
}

Values Value::members() const {
  Values result;
  llvm::ArrayRef<ir::Inst*> rest = parts;
  for (TypeRef memberType : type->members) {
    result.emplace_back(memberType, rest.take_front(memberType->parts.size()));
    rest = rest.drop_front(memberType->parts.size());
  }
  return result;
}

std::vector<TypeRef> typesOf(Arguments values) {
  std::vector<TypeRef> result;
  result.reserve(values.size());
  for (const Value& value : values)
    result.push_back(value.type);
  return result;
}

ir::Insts partsOf(Arguments values) {
  ir::Insts parts;
  for (const Value& value : values)
    llvm::append_range(parts, value.parts);
  return parts;
}

Value makeTuple(Arguments members) {
  return {types::tuple(memberTypes(members)), partsOf(members)};
}

Value makeInternal(const std::string& tag, Arguments members, PythonObject* object) {
  return {types::internal(tag, memberTypes(members), object), partsOf(members)};
}

Value indexTuple(llvm::ArrayRef<ir::Inst*> parts) {
  return {types::tuple(std::vector<TypeRef>(parts.size(), types::int64)), parts};
}

} // namespace cujit::builtins
