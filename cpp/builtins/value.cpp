#include "builtins/value.h"

namespace cujit::builtins {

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

Value makeTuple(Arguments members) { return {types::tuple(typesOf(members)), partsOf(members)}; }

Value makeInternal(const std::string& tag, Arguments members, PythonObject* object) {
  return {types::internal(tag, typesOf(members), object), partsOf(members)};
}

Value indexTuple(llvm::ArrayRef<ir::Inst*> parts) {
  return {types::tuple(std::vector<TypeRef>(parts.size(), types::int64)), parts};
}

} // namespace cujit::builtins
