// CUDA's vector types, such as float32x4.
#include "builtins/casts.h"
#include "builtins/families.h"

namespace cujit::builtins {
namespace {

constexpr std::array componentNames{"x", "y", "z", "w"};

/// From any mix of numbers and vectors.
Value construct(Context& context, TypeRef type, Arguments arguments) {
  Value vector(type, llvm::ArrayRef<ir::Inst*>());
  for (const Value& argument : arguments) {
    TypeRef element = argument.is(Kind::Vector) ? argument.type->element : argument.type;
    if (!element->isReal())
      return {};
    for (ir::Inst* part : argument.parts)
      vector.parts.push_back(convert(context, {element, part}, type->element).part());
  }
  if (vector.parts.size() != type->count)
    fail(type, " takes ", type->count, " components, not ", vector.parts.size());
  return vector;
}

/// A vector is measured, indexed and unpacked as the tuple of its components.
void addAsTuple(Registry& registry, const std::string& name, llvm::StringRef parameters) {
  registry.function(name, parameters, [name](Context& context, Arguments arguments) {
    if (!arguments[0].is(Kind::Vector))
      return Value();
    Values changed = arguments.vec();
    changed[0].type = types::tuple(std::vector(changed[0].parts.size(), changed[0].type->element));
    return context.callBuiltin(name, changed);
  });
}

} // namespace

void registerVectors(Registry& registry) {
  addAsTuple(registry, "builtins.len", "obj");
  addAsTuple(registry, "operator.getitem", "a, b");
  using namespace types;
  for (TypeRef element :
       {int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64}) {
    for (unsigned count = 1; count <= componentNames.size(); ++count) {
      TypeRef type = vector(element, count);
      registry.function("cuda." + type->name, "*", [type](Context& context, Arguments arguments) {
        return construct(context, type, arguments);
      });
    }
  }
  for (size_t position = 0; position < componentNames.size(); ++position)
    registry.attribute(
        Kind::Vector, componentNames[position], [position](Context&, const Value& v) {
          return position < v.parts.size() ? Value(v.type->element, v.parts[position]) : Value();
        });
}

} // namespace cujit::builtins
