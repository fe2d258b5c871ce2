#include "builtins/records.h"

#include "builtins/broadcasting.h"
#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/memory.h"

namespace cujit::builtins {
namespace {

TypeRef recordTypeOf(const Value& object) {
  TypeRef type = object.is(Kind::Array) ? object.type->element : object.type;
  return type->is(Kind::Record) ? type : nullptr;
}

/// In the first record, if `object` is an array.
std::optional<Place> fieldPlace(Context& context, const Value& object, const std::string& name) {
  TypeRef record = recordTypeOf(object);
  if (!record)
    return std::nullopt;
  const auto position =
      static_cast<size_t>(llvm::find(record->names, name) - record->names.begin());
  if (position == record->names.size())
    return std::nullopt;
  const auto offset = static_cast<int64_t>(record->offsets[position]);
  return Place{.type = record->members[position],
               .address = context.offset(object.part(), context.i64(offset)),
               .isAligned = record->aligned && object.type->aligned,
               .isReadOnly = object.type->readonly};
}

Value fieldView(Context& context, const Value& array, const Place& field) {
  ArrayView view(array);
  view.deriveStrides(context);
  view.data = field.address;
  TypeRef element = field.type;
  if (element->is(Kind::Nested)) {
    const ArrayView inner(loadFrom(context, field));
    llvm::append_range(view.shape, inner.shape);
    llvm::append_range(view.strides, inner.strides);
    element = element->element;
  }
  view.type = types::array(element, 0, Layout::Any, field.isReadOnly, field.isAligned);
  return view.value();
}

/// The name that a subscript picks; nothing if the subscript is not about fields.
std::optional<std::string> subscriptedField(const Value& object, const Value& key) {
  TypeRef record = recordTypeOf(object);
  if (!record)
    return std::nullopt;
  if (std::optional<std::string> name = constantString(key)) {
    if (!llvm::is_contained(record->names, *name))
      fail("Field '", *name, "' was not found in ", record);
    return name;
  }
  if (!object.is(Kind::Record) || !(key.is(Kind::Int) || key.is(Kind::String)))
    return std::nullopt;
  const std::optional<int64_t> position = constantInteger(key);
  if (!position)
    failNotConstant("the choice of a record's field");
  const int64_t count = std::ssize(record->names);
  if (*position >= count || *position < -count)
    fail("index ", *position, " is out of range for a record of ", count, " fields");
  return record->names[*position < 0 ? *position + count : *position];
}

} // namespace

Value readField(Context& context, const Value& object, const std::string& name) {
  const std::optional<Place> field = fieldPlace(context, object, name);
  if (!field)
    return {};
  return object.is(Kind::Array) ? fieldView(context, object, *field) : loadFrom(context, *field);
}

bool writeField(Context& context, const Value& object, const std::string& name,
                const Value& value) {
  const std::optional<Place> field = fieldPlace(context, object, name);
  if (field && object.is(Kind::Array))
    assignToArray(context, fieldView(context, object, *field), value);
  else if (field)
    storeTo(context, *field, value);
  return field.has_value();
}

void registerRecords(Registry& registry) {
  registry.function("operator.getitem", "a, b", [](Context& context, Arguments arguments) {
    const auto name = subscriptedField(arguments[0], arguments[1]);
    return name ? readField(context, arguments[0], *name) : Value();
  });
  registry.function("operator.setitem", "a, b, c", [](Context& context, Arguments arguments) {
    const auto name = subscriptedField(arguments[0], arguments[1]);
    return name && writeField(context, arguments[0], *name, arguments[2]) ? noneValue() : Value();
  });
  registry.function("builtins.len", "obj", [](Context& context, Arguments arguments) {
    const Value& record = arguments[0];
    return record.is(Kind::Record) ? indexValue(context.i64(std::ssize(record.type->names)))
                                   : Value();
  });
}

} // namespace cujit::builtins
