#pragma once

#include <cstdint>

namespace cujit {

/// A machine value. Every Python-level value is a fixed list of these, its "parts".
enum class Scalar : uint8_t { Void, Bool, I8, I16, I32, I64, F16, BF16, F32, F64, Ptr };

constexpr bool isInteger(Scalar scalar) { return scalar >= Scalar::Bool && scalar <= Scalar::I64; }
constexpr bool isFloat(Scalar scalar) { return scalar >= Scalar::F16 && scalar <= Scalar::F64; }

constexpr unsigned bitWidth(Scalar scalar) {
  switch (scalar) {
  case Scalar::Void: return 0;
  case Scalar::Bool: return 1;
  case Scalar::I8: return 8;
  case Scalar::I16:
  case Scalar::F16:
  case Scalar::BF16: return 16;
  case Scalar::I32:
  case Scalar::F32: return 32;
  default: return 64;
  }
}

constexpr unsigned byteWidth(Scalar scalar) { return (bitWidth(scalar) + 7) / 8; }

constexpr Scalar integerScalar(unsigned bits) {
  switch (bits) {
  case 1: return Scalar::Bool;
  case 8: return Scalar::I8;
  case 16: return Scalar::I16;
  case 32: return Scalar::I32;
  default: return Scalar::I64;
  }
}

} // namespace cujit
