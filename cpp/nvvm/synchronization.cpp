#include "nvvm/synchronization.h"

#include "codegen/emit.h"
#include "nvvm/assembly.h"
#include "support/error.h"

namespace cujit::nvvm {
namespace {

using codegen::Builder;
using codegen::Values;
using llvm::Value;

// Barriers are `barrier`, never `bar`. The latter needs all of a warp to run the same copy of the
// instruction, which LLVM does not keep to when it rotates loops and threads jumps.
const char* barrierText(ir::BarrierOp op) {
  switch (op) {
  case ir::BarrierOp::Sync: return "barrier.sync 0;";
  case ir::BarrierOp::Count:
    return "{ .reg .pred p; setp.ne.u32 p, $1, 0; barrier.red.popc.u32 $0, 0, p; }";
  case ir::BarrierOp::And:
    return "{ .reg .pred p; setp.ne.u32 p, $1, 0; barrier.red.and.pred p, 0, p; "
           "selp.u32 $0, 1, 0, p; }";
  default:
    return "{ .reg .pred p; setp.ne.u32 p, $1, 0; barrier.red.or.pred p, 0, p; "
           "selp.u32 $0, 1, 0, p; }";
  }
}

std::string warpText(ir::WarpOp op, Values operands) {
  using enum ir::WarpOp;
  const auto vote = [](const char* mode) {
    return concat("{ .reg .pred p; setp.ne.u32 p, $2, 0; vote.sync.", mode,
                  ".pred p, p, $1; selp.u32 $0, 1, 0, p; }");
  };
  const auto match = [&](const char* mode) {
    return concat("match.", mode, ".sync.b", operands[1]->getType()->getIntegerBitWidth(),
                  " $0, $2, $1;");
  };
  switch (op) {
  case Sync: return "bar.warp.sync $0;";
  case ActiveMask: return "activemask.b32 $0;";
  case All: return vote("all");
  case Any: return vote("any");
  case Uniform: return vote("uni");
  case Ballot: return "{ .reg .pred p; setp.ne.u32 p, $2, 0; vote.sync.ballot.b32 $0, p, $1; }";
  case ShuffleIndex: return "shfl.sync.idx.b32 $0, $2, $3, 31, $1;";
  case ShuffleUp: return "shfl.sync.up.b32 $0, $2, $3, 0, $1;";
  case ShuffleDown: return "shfl.sync.down.b32 $0, $2, $3, 31, $1;";
  case ShuffleXor: return "shfl.sync.bfly.b32 $0, $2, $3, 31, $1;";
  case MatchAny: return match("any");
  default: return match("all");
  }
}

const char* fenceText(ir::FenceScope scope) {
  switch (scope) {
  case ir::FenceScope::Block: return "membar.cta;";
  case ir::FenceScope::Device: return "membar.gl;";
  default: return "membar.sys;";
  }
}

// A cooperative launch brings a counter, whose address is in two environment registers. The first
// thread of each block adds to it, so that the last arrival flips its top bit. If $1 is not null, a
// waiting block gives up once that word is nonzero, and withdraws its arrival.
constexpr const char* gridSyncText = R"({
  .reg .pred leads, present, quits, p;
  .reg .b32 a, b, share, old, now, spins;
  .reg .b64 counter;
  mov.u32 a, %tid.x; mov.u32 b, %tid.y; or.b32 a, a, b; mov.u32 b, %tid.z; or.b32 a, a, b;
  setp.eq.u32 leads, a, 0;
  barrier.red.or.pred present, 0, leads;
  not.pred quits, present;
  @!leads bra DONE;
  mov.u32 a, %envreg2; mov.u32 b, %envreg1; mov.b64 counter, {a, b};
  mov.u32 a, %nctaid.x; mov.u32 b, %nctaid.y; mul.lo.u32 a, a, b;
  mov.u32 b, %nctaid.z; mul.lo.u32 a, a, b;
  sub.u32 share, 0x80000001, a;
  mov.u32 a, %ctaid.x; mov.u32 b, %ctaid.y; or.b32 a, a, b; mov.u32 b, %ctaid.z; or.b32 a, a, b;
  setp.eq.u32 p, a, 0;
  selp.u32 share, share, 1, p;
  atom.add.release.gpu.u32 old, [counter+4], share;
  mov.u32 spins, 0;
WAIT:
  ld.acquire.gpu.u32 now, [counter+4];
  xor.b32 a, now, old; setp.lt.s32 p, a, 0;
  @p bra DONE;
  add.u32 spins, spins, 1; and.b32 a, spins, 255;
  setp.ne.u32 p, a, 0; setp.eq.or.u64 p, $1, 0, p;
  @p bra WAIT;
  ld.volatile.u32 a, [$1]; setp.eq.u32 p, a, 0;
  @p bra WAIT;
  sub.u32 a, now, share;
  atom.cas.b32 a, [counter+4], now, a; setp.eq.u32 quits, a, now;
  @!quits bra WAIT;
DONE:
  barrier.red.or.pred quits, 0, quits;
  selp.u32 $0, 1, 0, quits;
})";

} // namespace

Value* lowerSynchronization(Builder& builder, const ir::Inst& inst, Values operands) {
  llvm::SmallVector<Value*, 3> words;
  for (Value* operand : operands)
    words.push_back(operand->getType()->isIntegerTy(1)
                        ? builder.CreateZExt(operand, builder.getInt32Ty())
                        : operand);
  llvm::Type* result = inst.type == Scalar::Void ? builder.getVoidTy() : builder.getInt32Ty();
  std::string text;
  switch (inst.op) {
  case ir::Op::Barrier: text = barrierText(inst.mode<ir::BarrierOp>()); break;
  case ir::Op::Warp: text = warpText(inst.mode<ir::WarpOp>(), words); break;
  case ir::Op::Fence: text = fenceText(inst.mode<ir::FenceScope>()); break;
  case ir::Op::Sleep: text = "nanosleep.u32 $0;"; break;
  default:
    text = gridSyncText;
    result = builder.getInt32Ty();
    if (words.empty())
      words.push_back(builder.getInt64(0));
  }
  // A loop that sleeps is waiting for memory to change.
  const bool orders = (ir::effectsOf(inst) & ir::Orders) != 0 || inst.is(ir::Op::Sleep);
  Value* value = assembly(builder, result, text, words,
                          orders ? AssemblyKind::Memory : AssemblyKind::Volatile);
  return inst.type == Scalar::Bool ? builder.CreateIsNotNull(value) : value;
}

} // namespace cujit::nvvm
