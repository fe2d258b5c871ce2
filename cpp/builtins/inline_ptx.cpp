// `cuda.inline_ptx`: checks the operands against their constraints, as CUDA C++ does for `asm`.
#include "builtins/casts.h"
#include "builtins/families.h"
#include "ptx/snippet.h"

namespace cujit::builtins {
namespace {

using ir::Inst;
using ptx::Constraint;

bool fits(TypeRef type, Constraint constraint) {
  const Scalar scalar = constraint.scalar();
  if (type->is(Kind::Pointer))
    return scalar == Scalar::I64;
  // There are no 8-bit registers, and CUDA C++ keeps its 16-bit floats in "h" too.
  if (scalar == Scalar::I16)
    return (type->is(Kind::Int) || type->isFloating()) && type->bits <= 16;
  return (type->is(Kind::Int) || type->is(Kind::Float)) && type->scalar() == scalar;
}

[[noreturn]] void failMismatch(size_t position, Constraint constraint, TypeRef type) {
  const char* wanted = "a 64-bit integer, a pointer or, as an input, an array";
  const char* cast = "uint64";
  switch (constraint.letter) {
  case 'h': wanted = "an 8-bit or 16-bit number", cast = "uint16"; break;
  case 'r': wanted = "a 32-bit integer", cast = "uint32"; break;
  case 'f': wanted = cast = "float32"; break;
  case 'd': wanted = cast = "float64"; break;
  default: break;
  }
  ptx::fail("operand %", position, " is ", type, ", but \"", constraint.letter, "\" takes ", wanted,
            constraint.isRead && type->isReal() ? concat("; convert it, as in np.", cast, "(x)")
                                                : "");
}

/// A literal has no size of its own, so any register that can hold it will do.
Inst* literalRegister(Context& context, const Value& value, Scalar scalar) {
  if (!value.type->isReal() || !value.isConstant())
    return nullptr;
  if (isFloat(scalar))
    return convert(context, value, scalar == Scalar::F32 ? types::float32 : types::float64).part();
  const std::optional<int64_t> number = constantInteger(value);
  if (!number)
    return nullptr;
  const unsigned bits = bitWidth(scalar);
  const bool isHeld = (value.type->isSigned && llvm::isIntN(bits, *number)) ||
                      llvm::isUIntN(bits, static_cast<uint64_t>(*number));
  return isHeld ? context.integer(scalar, *number) : nullptr;
}

Inst* toRegister(Context& context, size_t position, Constraint constraint, const Value& value) {
  const Scalar scalar = constraint.scalar();
  if (constraint.isImmediate())
    return context.i64(
        requireConstantInteger(context, value, concat("the \"n\" operand %", position)));
  if (fits(value.type, constraint)) {
    if (value.type->scalar() == Scalar::I8)
      return context.resize(value.part(), scalar, value.type->isSigned);
    return context.bitcast(value.part(), scalar);
  }
  if (!constraint.isWritten) {
    if (scalar == Scalar::I64 && (value.is(Kind::Array) || value.is(Kind::Record)))
      return value.part();
    if (value.is(Kind::Bool) && isInteger(scalar))
      return context.resize(value.part(), scalar, false);
    if (Inst* literal = literalRegister(context, value, scalar))
      return literal;
  }
  failMismatch(position, constraint, value.type);
}

TypeRef outputType(Context& context, size_t position, Constraint constraint, const Value& operand) {
  if (constraint.isRead)
    return operand.type;
  TypeRef type = context.namedType(operand);
  if (!type)
    ptx::fail("the output %", position, " takes a type, such as np.uint32, not a value of type ",
              operand.type, "; use \"+", constraint.letter, "\" to read and write a value");
  if (!fits(type, constraint))
    failMismatch(position, constraint, type);
  return type;
}

std::string requireString(const Value& value, const std::string& what) {
  if (std::optional<std::string> text = constantString(value))
    return std::move(*text);
  if (value.is(Kind::String))
    failNotConstant("in inline PTX, " + what);
  ptx::fail(what, " must be a string, not ", value.type);
}

Value fromRegister(Context& context, Inst* result, TypeRef type) {
  return {type, type->scalar() == Scalar::I8 ? context.resize(result, Scalar::I8, false)
                                             : context.bitcast(result, type->scalar())};
}

Value inlinePtx(Context& context, Arguments arguments) {
  ir::Detail detail{.text = requireString(arguments[0], "the template")};
  if (arguments.size() % 2 == 0)
    ptx::fail("the template is followed by pairs of a constraint and an operand, as in "
              "\"=r\", np.uint32, \"r\", x");
  ir::Insts operands;
  std::vector<TypeRef> outputs;
  for (size_t position = 0; position < arguments.size() / 2; ++position) {
    const std::string text =
        requireString(arguments[(2 * position) + 1], concat("the constraint of %", position));
    const std::optional<Constraint> constraint = Constraint::parse(text);
    if (!constraint)
      ptx::fail("\"", text,
                "\" is not a constraint: use h, r, l, f or d, after "
                "\"=\" or \"+\" for an output, or n");
    detail.constraints += (position == 0 ? "" : ",") + text;
    const Value& operand = arguments[(2 * position) + 2];
    if (constraint->isRead)
      operands.push_back(toRegister(context, position, *constraint, unwrap(context, operand)));
    if (constraint->isWritten) {
      outputs.push_back(outputType(context, position, *constraint,
                                   constraint->isRead ? unwrap(context, operand) : operand));
      detail.results.push_back(constraint->scalar());
    }
  }
  const ptx::Snippet snippet(detail);
  // The flag does not survive a call, so this function is inlined even in a debug build.
  if (snippet.sharesCarry())
    context.function().inlining = ir::Inlining::Library;
  Inst* inst = context.emit(ir::Op::InlinePtx, Scalar::Void, operands, snippet.isPure() ? 1 : 0,
                            std::make_shared<const ir::Detail>(std::move(detail)));
  Values results;
  for (const auto [result, type] : llvm::zip(context.results(inst), outputs))
    results.push_back(fromRegister(context, result, type));
  if (results.size() == 1)
    return results.front();
  return results.empty() ? noneValue() : makeTuple(results);
}

} // namespace

void registerInlinePtx(Registry& registry) {
  registry.function("cuda.inline_ptx", "template, *", inlinePtx);
}

} // namespace cujit::builtins
