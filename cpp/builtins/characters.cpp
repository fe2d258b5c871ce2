// NumPy's fixed-length bytes and text. cujit.library.characters sees them as arrays of codes.
#include "builtins/casts.h"
#include "builtins/families.h"
#include "builtins/memory.h"

namespace cujit::builtins {
namespace {

Value codeArray(Context& context, ir::Inst* data, unsigned bits, size_t count) {
  TypeRef type = types::array(types::integer(bits, false), 1, Layout::C, true, bits == 8);
  return ArrayView(context, type, data, context.i64(static_cast<int64_t>(count))).value();
}

/// No value for anything but an item of an array, or a str or bytes constant.
Value codesOf(Context& context, const Value& value) {
  if (value.is(Kind::Chars))
    return codeArray(context, value.part(), value.type->bits, value.type->count);
  const py::handle object = objectOf(value);
  const bool isBytes = object && PyBytes_Check(object.ptr());
  if (!isBytes && !(object && PyUnicode_Check(object.ptr())))
    return {};
  const py::object encoded =
      isBytes ? object.cast<py::object>() : object.attr("encode")("utf-32-le", "surrogatepass");
  // The padding keeps an empty string's buffer from being empty.
  ir::Inst* data = context.constantBytes(encoded.cast<std::string>() + std::string(4, '\0'));
  return codeArray(context, data, isBytes ? 8 : 32, py::len(object));
}

Value compare(Context& context, const std::string& name, Arguments arguments) {
  if (!arguments[0].is(Kind::Chars) && !arguments[1].is(Kind::Chars))
    return {};
  const Values codes{codesOf(context, arguments[0]), codesOf(context, arguments[1])};
  if (!codes[0] || !codes[1] || codes[0].type != codes[1].type)
    return {};
  const Value order = context.callLibrary("characters.compare", codes);
  return context.callBuiltin(name, {order, zeroOf(context, order.type)});
}

Value length(Context& context, Arguments arguments) {
  if (!arguments[0].is(Kind::Chars))
    return {};
  return context.callLibrary("characters.length", codesOf(context, arguments[0]));
}

/// As in Python, an item of bytes is a number and an item of text is text.
Value getItem(Context& context, Arguments arguments) {
  const Value& text = arguments[0];
  if (!text.is(Kind::Chars))
    return {};
  ir::Inst* position = checkedPosition(context, arguments[1], length(context, text).part(), 0);
  TypeRef type = text.type->bits == 8 ? types::uint8 : types::chars(1, text.type->bits);
  return loadFrom(context, {type, context.offset(text.part(), position, type->size)});
}

Value ordinal(Context& context, Arguments arguments) {
  const Value codes = codesOf(context, arguments[0]);
  if (!codes || !ArrayView(codes).shape[0]->isConst(1))
    return {};
  return convert(context, loadFrom(context, {codes.type->element, codes.part(), false}),
                 types::int64);
}

} // namespace

void registerCharacters(Registry& registry) {
  for (const std::string name :
       {"operator.eq", "operator.ne", "operator.lt", "operator.le", "operator.gt", "operator.ge"})
    registry.function(name, "a, b", [name](Context& context, Arguments arguments) {
      return compare(context, name, arguments);
    });
  registry.function("builtins.len", "obj", length);
  registry.function("builtins.ord", "c", ordinal);
  registry.function("operator.getitem", "a, b", getItem);
}

} // namespace cujit::builtins
