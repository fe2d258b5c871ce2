// Special registers, shuffles, votes and barriers.
#include "passes/ptx/instruction.h"

#include <llvm/ADT/StringSwitch.h>

namespace cujit::passes {
namespace {

using ir::SpecialRegister;
using ir::WarpOp;
using llvm::StringRef;

Inst* laneMask(Builder& b, StringRef relation) {
  Inst* own = b.binary(Op::Shl, b.i32(1), b.special(SpecialRegister::Lane));
  Inst* below = b.sub(own, b.i32(1));
  Inst* mask = ptx::isAmong(relation, "lt ge") ? below : b.bitOr(below, own);
  if (relation == "eq")
    return own;
  return relation.starts_with("l") ? mask : b.bitNot(mask);
}

void shuffle(PtxInstruction& in) {
  Builder& b = in.builder;
  in.require("sync");
  const StringRef mode = in.require("up down bfly idx");
  const PtxType type = in.takeType("b32");
  in.expect(5);
  Inst* value = in.read(1, type);
  Inst* amount = b.bitAnd(in.read(2, type), b.i32(31));
  // The fourth operand holds the last lane in reach, and above that the bits that name a segment.
  Inst* limits = in.read(3, type);
  Inst* withinSegment = b.bitAnd(b.bitNot(b.binary(Op::LShr, limits, b.i32(8))), b.i32(31));
  Inst* lane = b.special(SpecialRegister::Lane);
  Inst* first = b.bitAnd(lane, b.bitNot(withinSegment));
  Inst* limit = b.bitOr(first, b.bitAnd(limits, withinSegment));
  const Op op =
      llvm::StringSwitch<Op>(mode).Case("up", Op::Sub).Case("down", Op::Add).Default(Op::Xor);
  Inst* source =
      mode == "idx" ? b.bitOr(first, b.bitAnd(amount, withinSegment)) : b.binary(op, lane, amount);
  Inst* isInReach =
      mode == "up" ? b.binary(Op::SLe, limit, source) : b.binary(Op::SLe, source, limit);
  in.writeBoth(b.emit(Op::Warp, Scalar::I32,
                      {in.read(4, type), value, b.select(isInReach, source, lane)},
                      WarpOp::ShuffleIndex),
               isInReach);
}

void vote(PtxInstruction& in) {
  in.require("sync");
  const WarpOp op = llvm::StringSwitch<WarpOp>(in.require("all any uni ballot"))
                        .Case("all", WarpOp::All)
                        .Case("any", WarpOp::Any)
                        .Case("uni", WarpOp::Uniform)
                        .Default(WarpOp::Ballot);
  const PtxType type = in.takeType(op == WarpOp::Ballot ? "b32" : "pred");
  in.expect(3);
  in.write(in.builder.emit(Op::Warp, type.scalar, {in.read(2, wordType), in.read(1, predicateType)},
                           op));
}

void match(PtxInstruction& in) {
  Builder& b = in.builder;
  in.require("sync");
  const WarpOp op = in.require("any all") == "any" ? WarpOp::MatchAny : WarpOp::MatchAll;
  const PtxType type = in.takeType("b32 b64");
  in.expect(3);
  Inst* lanes = b.emit(Op::Warp, Scalar::I32, {in.read(2, wordType), in.read(1, type)}, op);
  in.writeBoth(lanes, b.ne(lanes, b.i32(0)));
}

void activeMask(PtxInstruction& in) {
  in.takeType("b32");
  in.expect(1);
  in.write(in.builder.emit(Op::Warp, Scalar::I32, {}, WarpOp::ActiveMask));
}

void barrier(PtxInstruction& in) {
  const bool isOfWarp = in.has("warp");
  in.take("cta");
  in.take("aligned");
  in.require("sync");
  if (in.operandCount() == 2)
    in.refuse("only barriers for the whole block are translated");
  in.expect(1);
  Inst* operand = in.read(0, wordType);
  if (isOfWarp)
    in.builder.emit(Op::Warp, Scalar::Void, {operand}, WarpOp::Sync);
  else
    in.builder.emit(Op::Barrier, Scalar::Void, {}, ir::BarrierOp::Sync);
}

void sleep(PtxInstruction& in) {
  const PtxType type = in.takeType("u32");
  in.expect(1);
  in.builder.emit(Op::Sleep, Scalar::Void, {in.read(0, type)});
}

} // namespace

Inst* specialRegister(Builder& builder, StringRef name) {
  static constexpr std::array<StringRef, 14> names{
      "%tid.x",    "%tid.y",    "%tid.z",  "%ctaid.x",          "%ctaid.y",
      "%ctaid.z",  "%ntid.x",   "%ntid.y", "%ntid.z",           "%nctaid.x",
      "%nctaid.y", "%nctaid.z", "%laneid", "%dynamic_smem_size"};
  if (const auto* found = llvm::find(names, name); found != names.end())
    return builder.special(static_cast<SpecialRegister>(found - names.begin()));
  const bool isMask = name.consume_front("%lanemask_") && ptx::isAmong(name, "eq lt le gt ge");
  return isMask ? laneMask(builder, name) : nullptr;
}

PtxTranslations threadInstructions() {
  static constexpr std::array<PtxTranslation, 6> rows{{
      {"shfl", shuffle},
      {"vote", vote},
      {"match", match},
      {"activemask", activeMask},
      {"bar barrier", barrier},
      {"nanosleep", sleep},
  }};
  return rows;
}

} // namespace cujit::passes
