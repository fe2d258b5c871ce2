#include "nvvm/floats.h"

#include "codegen/emit.h"
#include "codegen/narrow_floats.h"
#include "nvvm/assembly.h"
#include "support/text.h"

namespace cujit::nvvm {
namespace {

using codegen::Builder;
using codegen::Values;
using ir::Op;
using llvm::Value;

const char* suffix(Scalar scalar) {
  switch (scalar) {
  case Scalar::F16: return ".f16";
  case Scalar::BF16: return ".bf16";
  case Scalar::F32: return ".f32";
  default: return ".f64";
  }
}

/// One instruction with a result and these operands, in order.
Value* instruction(Builder& builder, std::string text, Scalar result, Values operands) {
  text += " $0";
  for (size_t position = 1; position <= operands.size(); ++position)
    text += concat(", $", position);
  return assembly(builder, codegen::llvmType(builder.getContext(), result), text + ";", operands,
                  AssemblyKind::Pure);
}

Value* comparison(Builder& builder, const char* condition, Scalar type, Values operands) {
  const std::string text = concat("{ .reg .pred p; setp.", condition, suffix(type),
                                  " p, $1, $2; selp.u16 $0, 1, 0, p; }");
  return builder.CreateIsNotNull(
      assembly(builder, builder.getInt16Ty(), text, operands, AssemblyKind::Pure));
}

Value* conversion(Builder& builder, const ir::Inst& inst, Value* value) {
  const Scalar from = inst.operands[0]->type;
  const char* rounding = bitWidth(inst.type) > bitWidth(from) ? "" : ".rn";
  if (inst.is(Op::FCast))
    return from == inst.type
               ? value
               : instruction(builder, concat("cvt", rounding, suffix(inst.type), suffix(from)),
                             inst.type, value);
  const bool isSigned = inst.is(Op::SIToF);
  const unsigned bits = std::max(bitWidth(from), 16U);
  const unsigned read = from == Scalar::I8 && inst.type == Scalar::F16 ? 8 : bits;
  return instruction(builder, concat("cvt.rn", suffix(inst.type), isSigned ? ".s" : ".u", read),
                     inst.type, builder.CreateIntCast(value, builder.getIntNTy(bits), isSigned));
}

/// Division and square root go through float32, whose conversions are single instructions here.
Value* throughFloat32(Builder& builder, const ir::Inst& inst, Values operands) {
  llvm::SmallVector<Value*, 2> wide;
  for (Value* operand : operands)
    wide.push_back(
        instruction(builder, concat("cvt.f32", suffix(inst.type)), Scalar::F32, operand));
  Value* result = inst.is(Op::FDiv) ? builder.CreateFDiv(wide[0], wide[1])
                                    : builder.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, wide[0]);
  return instruction(builder, concat("cvt.rn", suffix(inst.type), ".f32"), inst.type, result);
}

Value* narrowOperation(Builder& builder, const ir::Inst& inst, Values operands,
                       Architecture architecture) {
  const Scalar type = inst.operands[0]->type;
  const auto emit = [&](const char* name) {
    return instruction(builder, concat(name, suffix(type)), type, operands);
  };
  if ((type == Scalar::BF16 || inst.type == Scalar::BF16) && architecture < 90)
    return inst.is(Op::Fma) && architecture >= 80 ? emit("fma.rn") : nullptr;
  switch (inst.op) {
  case Op::FAdd: return emit("add.rn");
  case Op::FSub: return emit("sub.rn");
  case Op::FMul: return emit("mul.rn");
  case Op::Fma: return emit("fma.rn");
  // The assembler folds these two into the instruction that uses them.
  case Op::FNeg: return emit("neg");
  case Op::FAbs: return emit("abs");
  case Op::FMin: return architecture >= 80 ? emit("min") : nullptr;
  case Op::FMax: return architecture >= 80 ? emit("max") : nullptr;
  case Op::Floor: return emit(concat("cvt.rmi", suffix(type)).c_str());
  case Op::Ceil: return emit(concat("cvt.rpi", suffix(type)).c_str());
  case Op::FTrunc: return emit(concat("cvt.rzi", suffix(type)).c_str());
  case Op::Rint: return emit(concat("cvt.rni", suffix(type)).c_str());
  case Op::FDiv:
  case Op::Sqrt: return throughFloat32(builder, inst, operands);
  case Op::FEq: return comparison(builder, "eq", type, operands);
  case Op::FNe: return comparison(builder, "neu", type, operands);
  case Op::FLt: return comparison(builder, "lt", type, operands);
  case Op::FLe: return comparison(builder, "le", type, operands);
  case Op::FCast:
  case Op::SIToF:
  case Op::UIToF: return conversion(builder, inst, operands[0]);
  default: return nullptr;
  }
}

} // namespace

Value* lowerFloatOperation(Builder& builder, const ir::Inst& inst, Values operands,
                           Architecture architecture) {
  if (operands.empty())
    return nullptr;
  const Scalar from = inst.operands[0]->type;
  // LLVM's own conversion is undefined out of range, and libNVVM folds it accordingly.
  if (inst.is(Op::FToSI) || inst.is(Op::FToUI)) {
    const std::string text =
        concat("cvt.rzi.", inst.is(Op::FToSI) ? "s" : "u", bitWidth(inst.type), suffix(from));
    return from == Scalar::BF16 ? nullptr : instruction(builder, text, inst.type, operands);
  }
  if (codegen::isNarrowFloat(from) || codegen::isNarrowFloat(inst.type))
    return narrowOperation(builder, inst, operands, architecture);
  if (inst.is(Op::FMin) || inst.is(Op::FMax))
    return builder.CreateBinaryIntrinsic(inst.is(Op::FMin) ? llvm::Intrinsic::minnum
                                                           : llvm::Intrinsic::maxnum,
                                         operands[0], operands[1]);
  if (!inst.has(ir::Approximate) || inst.type != Scalar::F32)
    return nullptr;
  if (inst.is(Op::FDiv))
    return instruction(builder, "div.approx.ftz.f32", inst.type, operands);
  if (inst.is(Op::Sqrt))
    return instruction(builder, "sqrt.approx.ftz.f32", inst.type, operands);
  return nullptr;
}

std::string libdeviceSymbol(const ir::Inst& math) {
  static constexpr std::array<std::string_view, 11> hasFastForm{
      "sinf",   "cosf", "sincosf", "tanf",   "tanhf", "expf",
      "exp10f", "logf", "log2f",   "log10f", "powf"};
  const std::string& name = math.detail->text;
  const bool isFast = math.has(ir::Approximate) && llvm::is_contained(hasFastForm, name);
  return (isFast ? "__nv_fast_" : "__nv_") + name;
}

} // namespace cujit::nvvm
