// What a value is where several paths meet.
#pragma once

#include "builtins/context.h"

namespace cujit::builtins {

/// All that typing knows of a value, other than which instructions compute it.
struct Description {
  TypeRef type = nullptr;
  /// One for each part.
  std::vector<uint8_t> traits;

  auto operator<=>(const Description&) const = default;
};

Description describeValue(const Context& context, const Value& value);

/// Its type is null when nothing holds both.
Description joinDescriptions(const Description& first, const Description& second);

/// The value made of these parts, with the description's traits.
Value describedValue(Context& context, const Description& description,
                     llvm::ArrayRef<ir::Inst*> parts);

/// The type that a weak literal takes beside a number of type `other`.
TypeRef adaptedLiteralType(TypeRef literal, TypeRef other);

} // namespace cujit::builtins
