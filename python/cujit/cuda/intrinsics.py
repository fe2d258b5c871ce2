# mypy: disable-error-code="empty-body"
"""What kernels can call in `cuda`. The compiler supplies the bodies."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast

from cujit.cuda.stubs import Dim3, Register, builtin

# fmt: off
__all__ = [
    "Constant", "activemask", "all_sync", "any_sync", "atomic", "ballot_sync", "blockDim",
    "blockIdx", "brev", "carray", "cbrt", "clz", "const", "eq_sync", "farray", "ffs", "fma", "grid",
    "gridDim", "gridsize", "inline_ptx", "laneid", "lanemask_lt", "ldca", "ldcg", "ldcs", "ldcv",
    "ldlu", "literal_unroll", "local", "match_all_sync", "match_any_sync", "nanosleep", "popc",
    "selp", "shared", "shfl_down_sync", "shfl_sync", "shfl_up_sync", "shfl_xor_sync", "stcg",
    "stcs", "stwb", "stwt", "syncthreads", "syncthreads_and", "syncthreads_count", "syncthreads_or",
    "syncwarp", "threadIdx", "threadfence", "threadfence_block", "threadfence_system", "unroll",
    "warpsize",
]
# fmt: on

_T = TypeVar("_T")
_Index = int | tuple[int, ...]

threadIdx = Dim3("threadIdx", "The thread's position in its block.")
blockIdx = Dim3("blockIdx", "The block's position in the grid.")
blockDim = Dim3("blockDim", "The shape of a block, in threads.")
gridDim = Dim3("gridDim", "The shape of the grid, in blocks.")
laneid = cast(int, Register("laneid", "The thread's position in its warp, as an int32."))
warpsize = cast(int, Register("warpsize", "The number of threads in a warp: 32, as an int32."))

if TYPE_CHECKING:
    Constant = Annotated[_T, "compiled in"]
else:

    class Constant:
        """Annotates a kernel's parameter whose value is compiled in, so that it can size an array.

        Each new value compiles the kernel again. `Constant[int]` means the same.
        """

        _cujit_builtin = "cuda.Constant"

        def __class_getitem__(cls, item):
            return cls


@builtin
def grid(ndim: int) -> Any:
    """Return the thread's position in the whole grid: an int64, or a tuple of 2 or 3."""


@builtin
def gridsize(ndim: int) -> Any:
    """Return the shape of the whole grid, in threads: an int64, or a tuple of 2 or 3."""


@builtin
def unroll(iterable: Iterable[_T]) -> Iterable[_T]:
    """Unroll a `for` loop over a constant range or a tuple; each item is then a constant."""


@builtin
def literal_unroll(iterable: Iterable[_T]) -> Iterable[_T]:
    """Unroll a `for` loop over a tuple, whose members may differ in type."""


class shared:
    """Memory that the threads of a block share."""

    @staticmethod
    @builtin
    def array(shape: _Index, dtype: Any, alignment: int | None = None) -> Any:
        """Allocate one uninitialised array per block. The shape must be known while compiling.

        Shape 0 gives the launch's dynamic shared memory.
        """


class local:
    """Memory that is private to a thread."""

    @staticmethod
    @builtin
    def array(shape: _Index, dtype: Any, alignment: int | None = None) -> Any:
        """Allocate one uninitialised array per thread. The shape must be known while compiling."""


class const:
    """Read-only memory."""

    @staticmethod
    @builtin
    def array_like(ndarray: _T) -> _T:
        """Return a read-only copy of a global NumPy array, as it was when the kernel compiled."""


class atomic:
    """Updates of one array element that no other thread can split. Each returns the old value."""

    @staticmethod
    @builtin
    def add(ary: Any, idx: _Index, val: Any) -> Any:
        """Perform `ary[idx] += val`."""

    @staticmethod
    @builtin
    def sub(ary: Any, idx: _Index, val: Any) -> Any:
        """Perform `ary[idx] -= val`."""

    @staticmethod
    @builtin
    def and_(ary: Any, idx: _Index, val: Any) -> Any:
        """Perform `ary[idx] &= val`."""

    @staticmethod
    @builtin
    def or_(ary: Any, idx: _Index, val: Any) -> Any:
        """Perform `ary[idx] |= val`."""

    @staticmethod
    @builtin
    def xor(ary: Any, idx: _Index, val: Any) -> Any:
        """Perform `ary[idx] ^= val`."""

    @staticmethod
    @builtin
    def inc(ary: Any, idx: _Index, val: Any) -> Any:
        """Add one to an unsigned element, or store 0 if it is `val` or more."""

    @staticmethod
    @builtin
    def dec(ary: Any, idx: _Index, val: Any) -> Any:
        """Subtract one from an unsigned element, or store `val` if it is 0 or above `val`."""

    @staticmethod
    @builtin
    def exch(ary: Any, idx: _Index, val: Any) -> Any:
        """Perform `ary[idx] = val`."""

    @staticmethod
    @builtin
    def max(ary: Any, idx: _Index, val: Any) -> Any:
        """Store `val` if it is greater. A NaN in the array stays."""

    @staticmethod
    @builtin
    def min(ary: Any, idx: _Index, val: Any) -> Any:
        """Store `val` if it is less. A NaN in the array stays."""

    @staticmethod
    @builtin
    def nanmax(ary: Any, idx: _Index, val: Any) -> Any:
        """Store `val` if it is greater, or if the element is NaN."""

    @staticmethod
    @builtin
    def nanmin(ary: Any, idx: _Index, val: Any) -> Any:
        """Store `val` if it is less, or if the element is NaN."""

    @staticmethod
    @builtin
    def cas(ary: Any, idx: _Index, old: Any, val: Any) -> Any:
        """Store `val` if the element equals `old`."""

    @staticmethod
    @builtin
    def compare_and_swap(ary: Any, old: Any, val: Any) -> Any:
        """Store `val` in the first element if it equals `old`."""


@builtin
def syncthreads() -> None:
    """Wait for every thread of the block, and see what they wrote."""


@builtin
def syncthreads_count(predicate: Any) -> int:
    """Wait as `syncthreads` does, and count the threads whose predicate is true."""


@builtin
def syncthreads_and(predicate: Any) -> int:
    """Wait as `syncthreads` does, and return 1 if every thread's predicate is true, else 0."""


@builtin
def syncthreads_or(predicate: Any) -> int:
    """Wait as `syncthreads` does, and return 1 if some thread's predicate is true, else 0."""


@builtin
def syncwarp(mask: int = 0xFFFFFFFF) -> None:
    """Wait for the lanes in `mask`, and see what they wrote."""


@builtin
def threadfence() -> None:
    """Make the device see this thread's earlier writes before its later ones."""


@builtin
def threadfence_block() -> None:
    """Make the block see this thread's earlier writes before its later ones."""


@builtin
def threadfence_system() -> None:
    """Make the host and all devices see this thread's earlier writes before its later ones."""


@builtin
def nanosleep(ns: int) -> None:
    """Suspend the thread for about `ns` nanoseconds."""


@builtin
def activemask() -> int:
    """Return the mask of the lanes that are executing this call together."""


@builtin
def lanemask_lt() -> int:
    """Return the mask of the lanes below this one."""


@builtin
def all_sync(mask: int, predicate: Any) -> bool:
    """Tell whether the predicate is true in every lane of `mask`."""


@builtin
def any_sync(mask: int, predicate: Any) -> bool:
    """Tell whether the predicate is true in some lane of `mask`."""


@builtin
def eq_sync(mask: int, predicate: Any) -> bool:
    """Tell whether the lanes of `mask` agree on the predicate."""


@builtin
def ballot_sync(mask: int, predicate: Any) -> int:
    """Return the lanes of `mask` whose predicate is true."""


@builtin
def shfl_sync(mask: int, value: _T, src_lane: int) -> _T:
    """Return `value` from the lane `src_lane`."""


@builtin
def shfl_up_sync(mask: int, value: _T, delta: int) -> _T:
    """Return `value` from the lane `delta` below, or from this one if there is none."""


@builtin
def shfl_down_sync(mask: int, value: _T, delta: int) -> _T:
    """Return `value` from the lane `delta` above, or from this one if there is none."""


@builtin
def shfl_xor_sync(mask: int, value: _T, lane_mask: int) -> _T:
    """Return `value` from the lane `laneid ^ lane_mask`."""


@builtin
def match_any_sync(mask: int, value: Any) -> int:
    """Return the lanes of `mask` whose value equals this lane's."""


@builtin
def match_all_sync(mask: int, value: Any) -> tuple[int, bool]:
    """Return `(mask, True)` if the lanes of `mask` hold one value, else `(0, False)`."""


@builtin
def popc(x: int) -> int:
    """Count the set bits of an integer."""


@builtin
def brev(x: int) -> int:
    """Reverse the 64 bits of a uint64, or the low 32 bits of any other integer."""


@builtin
def clz(x: int) -> int:
    """Count the zeros above the highest set bit of an integer."""


@builtin
def ffs(x: int) -> int:
    """Return the position, from 1, of the lowest set bit of an integer; 0 if it has none."""


@builtin
def fma(a: float, b: float, c: float) -> float:
    """Return `a * b + c`, rounded once."""


@builtin
def cbrt(a: float) -> float:
    """Return the cube root."""


@builtin
def selp(test: Any, a: _T, b: _T) -> _T:
    """Return `a` if `test` is true and else `b`, without a branch."""


@builtin
def inline_ptx(template: str, /, *operands: Any) -> Any:
    """Run PTX instructions, as `asm` does in CUDA C++, and return the outputs.

    After the template come pairs of a constraint and an operand, numbered from `%0`:
    `"=r", np.uint32` is an output, `"+r", x` is read and written, `"r", y` is an input, and
    `"n", K` is an integer known while compiling. The letters h, r and l are integer registers of
    16, 32 and 64 bits; f and d are float32 and float64. An array under "l" gives its address.
    """


@builtin
def ldca(array: Any, i: _Index) -> Any:
    """Load `array[i]`, caching it at every level."""


@builtin
def ldcg(array: Any, i: _Index) -> Any:
    """Load `array[i]`, caching it in L2 but not in L1."""


@builtin
def ldcs(array: Any, i: _Index) -> Any:
    """Load `array[i]` as streaming data, which is evicted first."""


@builtin
def ldlu(array: Any, i: _Index) -> Any:
    """Load `array[i]` for the last time."""


@builtin
def ldcv(array: Any, i: _Index) -> Any:
    """Load `array[i]` afresh, ignoring what is cached."""


@builtin
def stcg(array: Any, i: _Index, value: Any) -> None:
    """Store `array[i]`, caching it in L2 but not in L1."""


@builtin
def stcs(array: Any, i: _Index, value: Any) -> None:
    """Store `array[i]` as streaming data, which is evicted first."""


@builtin
def stwb(array: Any, i: _Index, value: Any) -> None:
    """Store `array[i]` in the caches, to be written back later."""


@builtin
def stwt(array: Any, i: _Index, value: Any) -> None:
    """Store `array[i]` through the caches to memory."""


@builtin
def carray(ptr: Any, shape: _Index, dtype: Any = None) -> Any:
    """View the memory behind a pointer as an array in C order."""


@builtin
def farray(ptr: Any, shape: _Index, dtype: Any = None) -> Any:
    """View the memory behind a pointer as an array in Fortran order."""
