// The IR's primitives. Each means the same on every target, bit for bit, except Math.
#pragma once

#include <cstdint>

namespace cujit::ir {

enum Effect : uint8_t {
  Pure = 0,
  Reads = 1,
  Writes = 2,
  /// Other threads take part: it must not be duplicated, or moved under another condition.
  Convergent = 4,
  /// Orders this thread's memory accesses as other threads see them.
  Orders = 8,
  /// Has to happen even though it yields no value and writes no array.
  Observable = 16,
  Raises = 32,
  Terminates = 64,
  /// Undefined for some operands, so it cannot run ahead of its guard.
  Guarded = 128,
};

// X(name, effects). A comment gives operands in brackets, then the immediate and the detail.
// clang-format off
#define CUJIT_IR_OPS(X)                                                                            \
  X(Const, Pure)       /* immediate: the bits, zero-extended */                                    \
  X(Param, Pure)       /* immediate: position */                                                   \
  X(Phi, Pure)                                                                                     \
  X(Extract, Pure)     /* [instruction with detail->results] immediate: position */                \
  X(Select, Pure)      /* [Bool, if true, if false] */                                             \
  /* Integers wrap. And, Or, Xor, Eq and Ne also take Bool, and Eq and Ne take Ptr. */             \
  X(Add, Pure) X(Sub, Pure) X(Mul, Pure) X(And, Pure) X(Or, Pure) X(Xor, Pure)                     \
  X(SMin, Pure) X(SMax, Pure) X(UMin, Pure) X(UMax, Pure)                                          \
  X(SDiv, Guarded) X(SRem, Guarded) /* truncating; never by 0, never the minimum by -1 */          \
  X(UDiv, Guarded) X(URem, Guarded)                                                                \
  X(Shl, Pure) X(LShr, Pure) X(AShr, Pure) /* a count past the width gives an unusable value */    \
  X(Popcount, Pure) X(LeadingZeros, Pure) X(BitReverse, Pure) /* I32, I64; defined for 0 */        \
  X(Eq, Pure) X(Ne, Pure) X(SLt, Pure) X(SLe, Pure) X(ULt, Pure) X(ULe, Pure)                      \
  /* Floats, F16 and BF16 included, round once to nearest and are never contracted. */             \
  X(FAdd, Pure) X(FSub, Pure) X(FMul, Pure) X(FDiv, Pure) X(Fma, Pure) X(Sqrt, Pure)               \
  X(FNeg, Pure) X(FAbs, Pure)                                                                      \
  X(FMin, Pure) X(FMax, Pure) /* ignore a NaN operand; -0 is below +0 */                           \
  X(Floor, Pure) X(Ceil, Pure) X(FTrunc, Pure) X(Rint, Pure)                                       \
  X(FEq, Pure) X(FLt, Pure) X(FLe, Pure) /* false for NaN */                                       \
  X(FNe, Pure)         /* true for NaN */                                                          \
  X(Math, Pure)        /* text: a libdevice name without "__nv_". With results, the first is the   \
                          return value (Void if none) and the rest its trailing pointers */        \
  X(SExt, Pure) X(ZExt, Pure) X(Trunc, Pure) X(SIToF, Pure) X(UIToF, Pure) X(FCast, Pure)          \
  X(FToSI, Pure) X(FToUI, Pure) /* to I32 or I64, as PTX's cvt.rzi: saturating, NaN included */    \
  X(Bitcast, Pure)     /* between scalars of one width, Ptr included */                            \
  /* Pointers are generic. Load and Store never take Bool. */                                      \
  X(Address, Pure)     /* immediate: index into Module::buffers */                                 \
  X(Offset, Pure)      /* [Ptr, signed I32 or I64 count] immediate: bytes per count */             \
  X(Distance, Pure)    /* [Ptr, Ptr] the first minus the second, in bytes, as an I64 */            \
  X(MayAlias, Pure)    /* [Ptr, Ptr] true, unless a pass knows that they are in separate arrays */ \
  X(Load, Reads | Guarded) /* [Ptr] immediate: alignment; text, if any: a hint such as "cg" */     \
  X(Store, Writes)     /* [Ptr, value] as Load */                                                  \
  X(Atomic, Reads | Writes | Orders) /* [Ptr, value] or [Ptr, expected, value]; AtomicOp.          \
                          Relaxed; yields the old value. 32 and 64 bits */                         \
  X(Special, Pure)     /* I32; immediate: SpecialRegister */                                       \
  X(Hidden, Pure)      /* immediate: a hidden launch slot. Passes turn it into a parameter */      \
  X(Barrier, Reads | Writes | Convergent | Orders) /* BarrierOp */                                 \
  X(Warp, Convergent | Observable) /* WarpOp */                                                    \
  X(GridSync, Reads | Writes | Convergent | Orders) /* [] or [Ptr to a word that turns nonzero     \
                          when some thread has raised]; yields Bool: whether it gave up for that */\
  X(Fence, Reads | Writes | Orders) /* FenceScope */                                               \
  X(Sleep, Observable) /* [I32 nanoseconds] */                                                     \
  X(Print, Observable | Reads) /* [I32, I64, F64 or Ptr ...] text: a printf format, any length */  \
  X(Breakpoint, Observable)                                                                        \
  X(Bind, Observable)  /* [parts] immediate: the Function::variables entry that now holds them */  \
  X(InlinePtx, Reads | Writes | Convergent | Orders | Observable) /* text, constraints, results */ \
  X(Call, Pure)        /* [parameters] immediate: index into Module::functions; results.           \
                          If the callee aborts, so does the caller */                              \
  X(Check, Raises)     /* [Bool holds, reported values] immediate: index into Module::errorSites.  \
                          Passes turn it into a branch to Abort */                                 \
  X(Jump, Terminates)                                                                              \
  X(Branch, Terminates) /* [Bool] blocks: if true, if false; the two differ */                     \
  X(Return, Terminates) /* [results] */                                                            \
  X(Abort, Terminates | Raises) /* ends the thread, through all its callers */
// clang-format on

enum class Op : uint8_t {
#define CUJIT_OP_NAME(name, effects) name,
  CUJIT_IR_OPS(CUJIT_OP_NAME)
#undef CUJIT_OP_NAME
};

const char* nameOf(Op op);

/// FMin and FMax store the operand only where it compares below or above the old value, so a NaN in
/// memory stays; FNanMin and FNanMax also replace a NaN in memory.
enum class AtomicOp : uint8_t {
  Add,
  FAdd,
  And,
  Or,
  Xor,
  SMin,
  SMax,
  UMin,
  UMax,
  FMin,
  FMax,
  FNanMin,
  FNanMax,
  Increment,
  Decrement,
  Exchange,
  CompareAndSwap,
};

enum class SpecialRegister : uint8_t {
  ThreadX,
  ThreadY,
  ThreadZ,
  BlockX,
  BlockY,
  BlockZ,
  BlockDimX,
  BlockDimY,
  BlockDimZ,
  GridDimX,
  GridDimY,
  GridDimZ,
  Lane,
  DynamicSharedBytes,
  /// How many more bytes of stack recursion may take, from this function on.
  StackRoom,
};

/// All but Sync take a Bool and yield an I32.
enum class BarrierOp : uint8_t { Sync, Count, And, Or };

/// All but ActiveMask take the I32 mask of lanes first.
enum class WarpOp : uint8_t {
  Sync,         ///< also orders memory
  ActiveMask,   ///< yields I32
  All,          ///< [mask, Bool] yields Bool
  Any,          ///< as All
  Uniform,      ///< as All
  Ballot,       ///< [mask, Bool] yields I32
  ShuffleIndex, ///< [mask, I32 value, I32 lane] yields I32
  ShuffleUp,    ///< as ShuffleIndex, with a distance
  ShuffleDown,  ///< as ShuffleUp
  ShuffleXor,   ///< as ShuffleIndex, with a lane mask
  MatchAny,     ///< [mask, I32 or I64] yields I32
  MatchAll,     ///< as MatchAny: the mask if all agree, or else 0
};

enum class FenceScope : uint8_t { Block, Device, System };

} // namespace cujit::ir
