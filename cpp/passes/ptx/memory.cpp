// Loads, stores and atomics. On the CPU every address is generic, except that a shared one is a
// 32-bit distance, since PTX often keeps it in a 32-bit register.
#include "passes/ptx/instruction.h"

#include <llvm/ADT/StringSwitch.h>

namespace cujit::passes {
namespace {

using ir::AtomicOp;
using llvm::StringRef;

constexpr StringRef spaces = "global local const shared shared::cta";
constexpr StringRef scopes = "cta cluster gpu sys";
constexpr StringRef storedTypes = "b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64";
constexpr StringRef cacheHints =
    "ca cg cs lu wb wt nc L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last "
    "L1::no_allocate L2::evict_normal L2::evict_first L2::evict_last L2::64B L2::128B L2::256B";

bool isPointer(const Inst* value) {
  return value->is(Op::Bitcast) && value->operands[0]->type == Scalar::Ptr;
}

Inst* genericAddress(PtxInstruction& in, Inst* value, StringRef space) {
  Builder& b = in.builder;
  if (space.starts_with("shared")) {
    if (isPointer(value))
      in.fail(
          "an array is a generic address: convert it with cvta.to.shared, or leave out .shared");
    return b.offset(in.state.sharedBase(b), b.resize(value, Scalar::I32, true));
  }
  if (value->type != Scalar::I64)
    in.fail("an address outside shared memory has 64 bits: use an \"l\" operand");
  // Going back to the pointer itself lets the other passes see which array is meant.
  return isPointer(value) ? value->operands[0] : b.bitcast(value, Scalar::Ptr);
}

/// Of `[register]` or `[register + constant]`.
Inst* addressOf(PtxInstruction& in, size_t position, StringRef space) {
  const ptx::Tokens tokens = in.operand(position);
  const bool isBracketed = tokens.size() > 2 && tokens.front().is("[") && tokens.back().is("]");
  Inst* base = isBracketed ? in.registerValue(tokens.slice(1, 1)) : nullptr;
  if (!base || (tokens.size() > 3 && !tokens[2].is("+")))
    in.fail("`", ptx::spell(tokens), "` is not an address such as [%1] or [%1 + 4]");
  const int64_t bytes = tokens.size() > 3 ? in.integer(tokens.drop_front(3).drop_back()) : 0;
  return in.builder.offset(genericAddress(in, base, space), in.builder.i64(bytes));
}

void fence(Builder& b) { b.emit(Op::Fence, Scalar::Void, {}, ir::FenceScope::System); }

void access(PtxInstruction& in) {
  Builder& b = in.builder;
  const bool isStore = in.opcode == "st";
  const StringRef order =
      in.take(isStore ? "weak volatile relaxed release" : "weak volatile relaxed acquire cv");
  const StringRef space = in.take(spaces);
  in.take(scopes);
  while (in.has(cacheHints)) {
  }
  const StringRef vector = in.take("v2 v4");
  const PtxType type = in.takeType(storedTypes);
  in.expect(2);
  const std::vector<ptx::Tokens> elements = in.elements(isStore ? 1 : 0);
  const size_t count = vector.empty() ? 1 : vector.back() - '0';
  if (elements.size() != count)
    in.fail("there must be ", count, count == 1 ? " register" : " registers", ", not ",
            elements.size());
  Inst* start = addressOf(in, isStore ? 0 : 1, space);
  // A hint keeps an access from being merged with another, which is what polling needs.
  const auto hint =
      order.empty() || order == "weak" ? nullptr : ir::makeDetail(isStore ? "wt" : "cv");
  const unsigned size = byteWidth(type.scalar);
  if (order == "release")
    fence(b);
  for (const auto [position, element] : llvm::enumerate(elements)) {
    Inst* address = b.offset(start, b.i64(static_cast<int64_t>(position)), size);
    if (isStore)
      b.emit(Op::Store, Scalar::Void, {address, in.read(element, type, PtxInstruction::OrWider)},
             size, hint);
    else
      in.write(element, b.emit(Op::Load, type.scalar, {address}, size, hint),
               PtxInstruction::OrWider, type.isSigned);
  }
  if (order == "acquire")
    fence(b);
}

AtomicOp atomicOpOf(StringRef name, PtxType type) {
  return llvm::StringSwitch<AtomicOp>(name)
      .Case("add", isFloat(type.scalar) ? AtomicOp::FAdd : AtomicOp::Add)
      .Case("min", type.isSigned ? AtomicOp::SMin : AtomicOp::UMin)
      .Case("max", type.isSigned ? AtomicOp::SMax : AtomicOp::UMax)
      .Case("inc", AtomicOp::Increment)
      .Case("dec", AtomicOp::Decrement)
      .Case("and", AtomicOp::And)
      .Case("or", AtomicOp::Or)
      .Case("xor", AtomicOp::Xor)
      .Case("exch", AtomicOp::Exchange)
      .Default(AtomicOp::CompareAndSwap);
}

void atomic(PtxInstruction& in) {
  Builder& b = in.builder;
  const size_t first = in.opcode == "atom" ? 1 : 0;
  const bool orders = in.has("acquire release acq_rel");
  in.take("relaxed");
  in.take(scopes);
  const StringRef space = in.take(spaces);
  const StringRef name = in.require("add min max inc dec and or xor exch cas");
  const PtxType type = in.takeType(llvm::StringSwitch<StringRef>(name)
                                       .Case("add", "u32 s32 u64 f32 f64")
                                       .StartsWith("m", "u32 s32 u64 s64")
                                       .EndsWith("c", "u32")
                                       .Default("b32 b64"));
  in.expect(first + (name == "cas" ? 3 : 2));
  ir::Insts operands{addressOf(in, first, space)};
  for (size_t position = first + 1; position < in.operandCount(); ++position)
    operands.push_back(in.read(position, type));
  if (orders)
    fence(b);
  Inst* old = b.emit(Op::Atomic, type.scalar, operands, atomicOpOf(name, type));
  if (orders)
    fence(b);
  if (first == 1)
    in.write(old);
}

void convertAddress(PtxInstruction& in) {
  Builder& b = in.builder;
  const bool leavesGeneric = in.has("to");
  const StringRef space = in.require(spaces);
  const PtxType type = in.takeType("u64");
  in.expect(2);
  Inst* address = in.read(1, type);
  if (!space.starts_with("shared"))
    return in.write(address);
  in.write(leavesGeneric ? b.sub(address, b.bitcast(in.state.sharedBase(b), Scalar::I64))
                         : genericAddress(in, address, space));
}

void prefetch(PtxInstruction& in) {
  const StringRef space = in.take("global local");
  in.require("L1 L2 L2::evict_last L2::evict_normal");
  in.expect(1);
  addressOf(in, 0, space);
}

void orderMemory(PtxInstruction& in) {
  in.take("sc acq_rel acquire release");
  in.require(in.opcode == "membar" ? "cta gl sys" : scopes);
  in.expect(0);
  fence(in.builder);
}

} // namespace

PtxTranslations memoryInstructions() {
  static constexpr std::array<PtxTranslation, 5> rows{{
      {"ld ldu st", access},
      {"atom red", atomic},
      {"cvta", convertAddress},
      {"prefetch", prefetch},
      {"membar fence", orderMemory},
  }};
  return rows;
}

} // namespace cujit::passes
