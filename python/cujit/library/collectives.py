"""Reductions and scans across a warp or a block.

The operator may be any associative function, commutative or not, and the values any numbers or
tuples of numbers. Threads count in the order of their linear index, x fastest.
"""

import operator
from collections.abc import Callable
from typing import Any

from cujit.cuda import intrinsics as cuda
from cujit.cuda.stubs import declare

_Operator = Callable[[Any, Any], Any]

_WARP_SIZE = 32
_DISTANCES = (1, 2, 4, 8, 16)

_warp_slots = declare("cujit.warp_slots", "Allocate shared memory for one such value per warp.")


def _block_size() -> int:
    return cuda.blockDim.x * cuda.blockDim.y * cuda.blockDim.z


def _warp_index() -> int:
    row = cuda.threadIdx.z * cuda.blockDim.y + cuda.threadIdx.y
    return (row * cuda.blockDim.x + cuda.threadIdx.x) // _WARP_SIZE


def _lane_count() -> int:
    if _block_size() % _WARP_SIZE == 0:
        return _WARP_SIZE
    return min(_block_size() - _warp_index() * _WARP_SIZE, _WARP_SIZE)


def _mask() -> int:
    return (1 << _lane_count()) - 1


def _scan_lanes(value: Any, op: _Operator, count: int = _WARP_SIZE) -> Any:
    """Scan the first `count` lanes. The operator never sees what the others hold."""
    for distance in cuda.unroll(_DISTANCES):
        earlier = cuda.shfl_up_sync(_mask(), value, distance)
        if distance <= cuda.laneid < count:
            value = op(earlier, value)
    return value


def _shifted(inclusive: Any, op: _Operator, initial: Any) -> Any:
    earlier = cuda.shfl_up_sync(_mask(), inclusive, 1)
    return initial if cuda.laneid == 0 else op(initial, earlier)


def warp_scan(value: Any, op: _Operator = operator.add, initial: Any = None) -> Any:
    """Combine the values of the warp's lanes up to this one. Every lane must call it.

    With `initial`, the scan starts from that value and leaves this lane's own value out.
    """
    inclusive = _scan_lanes(value, op)
    return inclusive if initial is None else _shifted(inclusive, op, initial)


def warp_reduce(value: Any, op: _Operator = operator.add) -> Any:
    """Combine the values of the warp's lanes. Every lane must call it, and gets the result."""
    return cuda.shfl_sync(_mask(), _scan_lanes(value, op), _lane_count() - 1)


def _warp_count() -> int:
    return (_block_size() + _WARP_SIZE - 1) // _WARP_SIZE


def _scan_warps(inclusive: Any, op: _Operator) -> Any:
    """Return, for each warp, the combined values of all threads up to its last."""
    totals = _warp_slots(inclusive)
    # Some thread may still be reading the results of the previous call.
    cuda.syncthreads()
    if cuda.laneid == _lane_count() - 1:
        totals[_warp_index()] = inclusive
    cuda.syncthreads()
    if _warp_index() == 0:
        total = totals[cuda.laneid] if cuda.laneid < _warp_count() else inclusive
        total = _scan_lanes(total, op, _warp_count())
        if cuda.laneid < _warp_count():
            totals[cuda.laneid] = total
    cuda.syncthreads()
    return totals


def block_reduce(value: Any, op: _Operator = operator.add) -> Any:
    """Combine the values of the block's threads. Every thread must call it, and gets the result."""
    return _scan_warps(_scan_lanes(value, op), op)[_warp_count() - 1]


def block_scan(value: Any, op: _Operator = operator.add, initial: Any = None) -> Any:
    """Combine the values of the block's threads up to this one. Every thread must call it.

    With `initial`, the scan starts from that value and leaves this thread's own value out.
    """
    inclusive = _scan_lanes(value, op)
    totals = _scan_warps(inclusive, op)
    warp = _warp_index()
    if initial is None:
        return inclusive if warp == 0 else op(totals[warp - 1], inclusive)
    return _shifted(inclusive, op, initial if warp == 0 else op(initial, totals[warp - 1]))
