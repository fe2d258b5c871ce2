#include "codegen/debug_types.h"

#include "support/text.h"

#include <llvm/BinaryFormat/Dwarf.h>

namespace cujit::codegen {
namespace {

namespace dwarf = llvm::dwarf;

constexpr uint64_t pointerSize = 8;

constexpr uint64_t bits(uint64_t bytes) { return bytes * 8; }

std::string memberName(TypeRef type, size_t position) {
  if (!type->names.empty())
    return type->names[position];
  if (type->is(Kind::Complex))
    return position == 0 ? "real" : "imag";
  if (type->is(Kind::Vector) || type->isInternal("dim3"))
    return {"xyzw"[position]};
  if (type->isInternal("range") || type->isInternal("slice"))
    return std::array{"start", "stop", "step"}[position];
  return concat("_", position);
}

std::vector<TypeRef> membersOf(TypeRef type) {
  if (type->is(Kind::Complex) || type->is(Kind::Vector))
    return std::vector<TypeRef>(type->parts.size(), type->element);
  return type->members;
}

bool isUniformTuple(TypeRef type) {
  return type->is(Kind::Tuple) && !type->object && !type->members.empty() &&
         llvm::all_equal(type->members);
}

} // namespace

const DebugType& DebugTypes::operator[](TypeRef type) {
  if (const auto known = described.find(type); known != described.end())
    return known->second;
  return described.emplace(type, describe(type)).first->second;
}

DebugType DebugTypes::describe(TypeRef type) {
  DebugTypes& of = *this;
  switch (type->kind) {
  case Kind::Bool: return number(type, dwarf::DW_ATE_boolean);
  case Kind::Float: return number(type, dwarf::DW_ATE_float);
  case Kind::Int:
  case Kind::Datetime:
  case Kind::Timedelta:
    return number(type, type->isSigned ? dwarf::DW_ATE_signed : dwarf::DW_ATE_unsigned);
  // DWARF's 16-bit float is IEEE's.
  case Kind::BFloat: return structure(type->name, {{"bits", of[types::uint16]}});
  case Kind::MixedInt:
    return structure(type->name, {{"bits", of[types::int64]}, {"is_unsigned", of[types::boolean]}});
  case Kind::Optional:
    return structure(type->name, {{"present", of[types::boolean]}, {"value", of[type->element]}});
  case Kind::Enum: return enumeration(type);
  case Kind::Array: return array(type);
  case Kind::Chars:
  case Kind::Record:
    return address(
        builder.createReferenceType(dwarf::DW_TAG_reference_type, stored(type), bits(pointerSize)));
  case Kind::Pointer:
    return address(builder.createPointerType(stored(type->element), bits(pointerSize)));
  case Kind::String: {
    llvm::DIType* character = builder.createBasicType("char", 8, dwarf::DW_ATE_signed_char);
    return named(type->name, address(builder.createPointerType(character, bits(pointerSize))));
  }
  case Kind::Complex:
  case Kind::Vector:
  case Kind::Tuple:
  case Kind::Dataclass:
  case Kind::Internal: return aggregate(type);
  default: return placeholder(type);
  }
}

DebugType DebugTypes::number(TypeRef type, unsigned encoding) {
  return {builder.createBasicType(type->name, bits(type->size), encoding),
          type->size,
          type->alignment,
          {0}};
}

DebugType DebugTypes::enumeration(TypeRef type) {
  DebugType result = (*this)[type->element];
  if (type->names.empty())
    return result;
  llvm::SmallVector<llvm::Metadata*> members;
  for (const auto [name, value] : llvm::zip(type->names, type->value))
    members.push_back(builder.createEnumerator(name, value, type->element->isUnsigned()));
  result.type = builder.createEnumerationType(nullptr, type->name, nullptr, 0, bits(result.size), 0,
                                              builder.getOrCreateArray(members), result.type);
  return result;
}

/// A value that takes no storage, such as None or a module, shows as what it is.
DebugType DebugTypes::placeholder(TypeRef type) {
  return structure(type->is(Kind::None) ? "NoneType" : "<" + type->name + ">", {});
}

DebugType DebugTypes::address(llvm::DIType* type) { return {type, pointerSize, pointerSize, {0}}; }

DebugType DebugTypes::aggregate(TypeRef type) {
  if (isUniformTuple(type))
    return named(type->name, repeated((*this)[type->members.front()], type->members.size()));
  std::vector<Member> members;
  for (const auto [position, member] : llvm::enumerate(membersOf(type)))
    members.emplace_back(memberName(type, position), (*this)[member]);
  return structure(type->name, members);
}

DebugType DebugTypes::array(TypeRef type) {
  std::vector<Member> members{
      {"data", address(builder.createPointerType(stored(type->element), bits(pointerSize)))}};
  if (type->ndim != 0) {
    const DebugType indices = repeated((*this)[types::int64], type->ndim);
    members.insert(members.end(), {{"shape", indices}, {"strides", indices}});
  }
  return structure(type->name, members);
}

DebugType DebugTypes::repeated(const DebugType& element, uint64_t count) {
  DebugType result{arrayOf(element.type, element.size, static_cast<int64_t>(count)),
                   element.size * count, element.alignment};
  for (uint64_t position = 0; position < count; ++position) {
    for (const uint64_t offset : element.partOffsets)
      result.partOffsets.push_back((position * element.size) + offset);
  }
  return result;
}

DebugType DebugTypes::structure(const std::string& name, llvm::ArrayRef<Member> members) {
  DebugType result;
  llvm::SmallVector<llvm::Metadata*> fields;
  for (const auto& [fieldName, member] : members) {
    const uint64_t start = llvm::alignTo(result.size, member.alignment);
    fields.push_back(field(fieldName, member.type, start, member.size));
    for (const uint64_t offset : member.partOffsets)
      result.partOffsets.push_back(start + offset);
    result.size = start + member.size;
    result.alignment = std::max(result.alignment, member.alignment);
  }
  // Debuggers take a structure of no size for one that is only declared.
  result.size = llvm::alignTo(std::max<uint64_t>(result.size, 1), result.alignment);
  result.type = structOf(name, result.size, fields);
  return result;
}

DebugType DebugTypes::named(const std::string& name, DebugType type) {
  type.type = builder.createTypedef(type.type, name, nullptr, 0, nullptr);
  return type;
}

llvm::DIType* DebugTypes::stored(TypeRef type) {
  switch (type->kind) {
  case Kind::None: return nullptr;
  case Kind::Record: return storedRecord(type);
  case Kind::Nested:
    return builder.createTypedef(arrayOf(stored(type->element), type->element->size, type->shape),
                                 type->name, nullptr, 0, nullptr);
  case Kind::Chars: {
    llvm::DIType* character = type->bits == 8
                                  ? builder.createBasicType("char", 8, dwarf::DW_ATE_signed_char)
                                  : builder.createBasicType("char32_t", 32, dwarf::DW_ATE_UTF);
    return builder.createTypedef(arrayOf(character, type->bits / 8, int64_t{type->count}),
                                 type->name, nullptr, 0, nullptr);
  }
  default: return (*this)[type].type;
  }
}

llvm::DIType* DebugTypes::storedRecord(TypeRef type) {
  llvm::SmallVector<llvm::Metadata*> fields;
  for (const auto [name, member, offset] : llvm::zip(type->names, type->members, type->offsets))
    fields.push_back(field(name, stored(member), offset, member->size));
  return structOf(type->name, type->size, fields);
}

llvm::DIType* DebugTypes::arrayOf(llvm::DIType* element, uint64_t elementSize,
                                  llvm::ArrayRef<int64_t> shape) {
  llvm::SmallVector<llvm::Metadata*> ranges;
  uint64_t size = elementSize;
  for (const int64_t extent : shape) {
    ranges.push_back(builder.getOrCreateSubrange(0, extent));
    size *= static_cast<uint64_t>(extent);
  }
  return builder.createArrayType(bits(size), 0, element, builder.getOrCreateArray(ranges));
}

llvm::DIType* DebugTypes::field(const std::string& name, llvm::DIType* type, uint64_t offset,
                                uint64_t size) {
  return builder.createMemberType(nullptr, name, nullptr, 0, bits(size), 0, bits(offset),
                                  llvm::DINode::FlagZero, type);
}

llvm::DIType* DebugTypes::structOf(const std::string& name, uint64_t size,
                                   llvm::ArrayRef<llvm::Metadata*> fields) {
  return builder.createStructType(nullptr, name, nullptr, 0, bits(size), 0, llvm::DINode::FlagZero,
                                  nullptr, builder.getOrCreateArray(fields));
}

} // namespace cujit::codegen
