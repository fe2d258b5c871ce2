// Making and converting datetime64 and timedelta64 values. cujit.library.times has the arithmetic.
#include "builtins/casts.h"
#include "builtins/families.h"

namespace cujit::builtins {
namespace {

bool isTime(TypeRef type) { return type->is(Kind::Datetime) || type->is(Kind::Timedelta); }

/// The second argument only gives the type. As in NumPy, an integer counts the time's own units.
Value convertTime(Context& context, Arguments arguments) {
  const Value& value = arguments[0];
  TypeRef type = arguments[1].type;
  if (isTime(type) && value.is(type->kind))
    return context.callLibrary("times.convert", arguments);
  if (isTime(type) && value.is(Kind::Int))
    return {type, convert(context, value, types::int64).part()};
  if (isTime(value.type) && type->is(Kind::Int))
    return convert(context, indexValue(value.part()), type);
  return {};
}

Value makeTime(Context& context, const char* className, Arguments arguments) {
  const py::object cls = py::module_::import("numpy").attr(className);
  const py::object unit = constantObject(arguments[1]);
  if (!unit)
    failNotConstant("a unit of time");
  if (const py::object known = constantObject(arguments[0]))
    return context.constant(unit.is_none() ? cls(known) : cls(known, unit));
  if (unit.is_none())
    return isTime(arguments[0].type) ? arguments[0] : Value();
  return convert(context, arguments[0], context.constant(cls(0, unit)).type);
}

} // namespace

void registerTimes(Registry& registry) {
  registry.function("cujit.convert", "value, example", convertTime);
  for (const char* name : {"datetime64", "timedelta64"})
    registry.function(concat("numpy.", name), "value, unit?",
                      [name](Context& context, Arguments arguments) {
                        return makeTime(context, name, arguments);
                      });
}

} // namespace cujit::builtins
