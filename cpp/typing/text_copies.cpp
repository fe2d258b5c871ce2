#include "typing/text_copies.h"

#include "builtins/casts.h"
#include "builtins/memory.h"

namespace cujit::typing {

using namespace builtins;

bool holdsCharacters(TypeRef type) {
  if (type->is(Kind::Optional))
    return holdsCharacters(type->element);
  if (type->is(Kind::Tuple) || type->is(Kind::Dataclass))
    return llvm::any_of(type->members, holdsCharacters);
  return type->is(Kind::Chars) && type->size != 0;
}

Value withOwnCharacters(Context& context, const Value& value) {
  TypeRef type = value.type;
  if (!type || !holdsCharacters(type))
    return value;
  if (type->is(Kind::Chars)) {
    const Place copy{type, context.allocate({ir::Space::Local, type->size, type->alignment})};
    storeTo(context, copy, value);
    return loadFrom(context, copy);
  }
  if (type->is(Kind::Optional)) {
    const Value present(type->element, llvm::ArrayRef(value.parts).drop_front());
    const auto copied = [&] { return withOwnCharacters(context, present); };
    return convert(context, context.choose(value.part(), copied, noneValue), type);
  }
  Values members = value.members();
  for (Value& member : members)
    member = withOwnCharacters(context, member);
  return {type, partsOf(members)};
}

} // namespace cujit::typing
