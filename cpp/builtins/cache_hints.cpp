// Loads and stores that tell the GPU's caches how the data will be used.
#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/memory.h"

namespace cujit::builtins {
namespace {

Place hintedPlace(Context& context, const std::string& name, Arguments arguments) {
  const Place place = elementPlace(context, arguments[0], arguments[1]);
  if (!place.type->is(Kind::Int) && !place.type->isFloating())
    fail(name, " requires array of integer or float type, not ", arguments[0].type);
  if (!place.isAligned)
    fail(name, " needs aligned elements, which ", arguments[0].type, " lacks");
  return place;
}

} // namespace

void registerCacheHints(Registry& registry) {
  for (const std::string hint : {"ca", "cg", "cs", "lu", "cv"})
    registry.function("cuda.ld" + hint, "array, i", [hint](Context& context, Arguments arguments) {
      const Place place = hintedPlace(context, "ld" + hint, arguments);
      return Value(place.type, context.emit(ir::Op::Load, place.type->scalar(), {place.address},
                                            place.alignment(), ir::makeDetail(hint)));
    });
  for (const std::string hint : {"cg", "cs", "wb", "wt"})
    registry.function("cuda.st" + hint, "array, i, value",
                      [hint](Context& context, Arguments arguments) {
                        const Place place = hintedPlace(context, "st" + hint, arguments);
                        requireWritable(place);
                        ir::Inst* value = convert(context, arguments[2], place.type).part();
                        context.emit(ir::Op::Store, Scalar::Void, {place.address, value},
                                     place.alignment(), ir::makeDetail(hint));
                        return noneValue();
                      });
}

} // namespace cujit::builtins
