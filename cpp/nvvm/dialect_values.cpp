#include "nvvm/dialect_values.h"

#include "support/error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/Support/Format.h>

namespace cujit::nvvm {
namespace {

void writePointerSuffix(llvm::raw_ostream& out, unsigned addressSpace) {
  if (addressSpace != 0)
    out << " addrspace(" << addressSpace << ')';
  out << '*';
}

/// Floats are written as the bits of a double. A conversion would alter a signalling NaN.
uint64_t doubleBits(const llvm::APFloat& value) {
  const llvm::APInt bits = value.bitcastToAPInt();
  const uint64_t word = bits.getZExtValue();
  if (bits.getBitWidth() == 64)
    return word;
  if (value.isNaN())
    return (word >> 31U) << 63U | uint64_t{0x7ff} << 52U | (word & 0x7fffffU) << 29U;
  return std::bit_cast<uint64_t>(value.convertToDouble());
}

void writeData(llvm::raw_ostream& out, const llvm::ConstantDataArray& data) {
  if (data.isString()) {
    out << 'c';
    writeString(out, data.getRawDataValues());
    return;
  }
  out << '[';
  llvm::interleaveComma(llvm::seq<uint64_t>(data.getNumElements()), out, [&](uint64_t position) {
    writeType(out, data.getElementType());
    out << ' ' << data.getElementAsInteger(position);
  });
  out << ']';
}

} // namespace

void writeType(llvm::raw_ostream& out, const llvm::Type* type, const llvm::Type* pointee) {
  if (type->isPointerTy()) {
    if (pointee)
      writeType(out, pointee);
    else
      out << "i8";
    writePointerSuffix(out, type->getPointerAddressSpace());
  } else if (type->isArrayTy()) {
    out << '[' << type->getArrayNumElements() << " x ";
    writeType(out, type->getArrayElementType());
    out << ']';
  } else if (type->isStructTy()) {
    out << "{ ";
    llvm::interleaveComma(type->subtypes(), out,
                          [&](const llvm::Type* member) { writeType(out, member); });
    out << " }";
  } else if (type->isIntegerTy()) {
    out << 'i' << type->getIntegerBitWidth();
  } else if (type->isFloatTy() || type->isDoubleTy()) {
    out << (type->isFloatTy() ? "float" : "double");
  } else {
    CUJIT_ASSERT(type->isVoidTy(), "a type that NVVM IR does not have");
    out << "void";
  }
}

llvm::Type* pointeeOf(const llvm::Function& function, unsigned parameter) {
  return function.getAttributes().getParamElementType(parameter);
}

void writeString(llvm::raw_ostream& out, llvm::StringRef text) {
  out << '"';
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (llvm::isPrint(letter) && letter != '"' && letter != '\\')
      out << letter;
    else
      out << '\\' << llvm::hexdigit(byte >> 4U) << llvm::hexdigit(byte & 15U);
  }
  out << '"';
}

void writeGlobalName(llvm::raw_ostream& out, const llvm::GlobalValue& global) {
  const llvm::StringRef name = global.getName();
  const auto isPlain = [](char letter) {
    return llvm::isAlnum(letter) || letter == '_' || letter == '.';
  };
  out << '@';
  if (!name.empty() && !llvm::isDigit(name.front()) && llvm::all_of(name, isPlain))
    out << name;
  else
    writeString(out, name);
}

void writeTypedGlobal(llvm::raw_ostream& out, const llvm::GlobalValue& global) {
  if (const auto* function = llvm::dyn_cast<llvm::Function>(&global)) {
    writeType(out, function->getReturnType());
    out << " (";
    llvm::interleaveComma(function->args(), out, [&](const llvm::Argument& argument) {
      writeType(out, argument.getType(), pointeeOf(*function, argument.getArgNo()));
    });
    out << ")*";
  } else {
    writeType(out, global.getType(), global.getValueType());
  }
  out << ' ';
  writeGlobalName(out, global);
}

void writeConstant(llvm::raw_ostream& out, const llvm::Constant& constant) {
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&constant)) {
    if (integer->getBitWidth() == 1)
      out << (integer->isOne() ? "true" : "false");
    else
      out << integer->getSExtValue();
  } else if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&constant)) {
    out << llvm::format_hex(doubleBits(real->getValueAPF()), 18, /*Upper=*/true);
  } else if (llvm::isa<llvm::UndefValue>(constant)) {
    out << "undef";
  } else if (constant.isNullValue()) {
    out << (constant.getType()->isPointerTy() ? "null" : "zeroinitializer");
  } else if (const auto* data = llvm::dyn_cast<llvm::ConstantDataArray>(&constant)) {
    writeData(out, *data);
  } else if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(&constant)) {
    out << "bitcast (";
    writeTypedGlobal(out, *global);
    out << " to ";
    writeType(out, global->getType());
    out << ')';
  } else {
    const auto* cast = llvm::dyn_cast<llvm::ConstantExpr>(&constant);
    CUJIT_ASSERT(cast && cast->isCast(), "a constant that the NVVM writer does not know");
    out << cast->getOpcodeName() << " (";
    writeType(out, cast->getOperand(0)->getType());
    out << ' ';
    writeConstant(out, *cast->getOperand(0));
    out << " to ";
    writeType(out, cast->getType());
    out << ')';
  }
}

} // namespace cujit::nvvm
