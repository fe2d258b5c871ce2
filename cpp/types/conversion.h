// Numba's conversion ranks, overload selection and unification.
#pragma once

#include "types/type.h"

#include <optional>

namespace cujit {

/// From best to worst.
enum class Conversion : uint8_t { Exact, Promote, Safe, Unsafe, Impossible };

Conversion conversionBetween(TypeRef from, TypeRef to);

/// The index of the signature that needs the fewest unsafe, then safe, then promoting conversions.
/// The first wins a tie.
std::optional<size_t> bestSignature(TypeList arguments,
                                    llvm::ArrayRef<std::vector<TypeRef>> signatures);

/// The type of a variable that holds either; null when there is none.
TypeRef unify(TypeRef first, TypeRef second);

} // namespace cujit
