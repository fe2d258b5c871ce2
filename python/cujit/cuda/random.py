"""Random numbers in kernels, with Numba's draws: xoroshiro128+ with one state for each thread.

Consecutive states are 2**64 draws apart. The functions that take a state index are for kernels.
"""

import functools
import math
import operator
from typing import Any

import numpy as np

from cujit import cuda, types

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
xoroshiro128p_type = types.from_dtype(xoroshiro128p_dtype)

# A step is a linear map over GF(2). So n steps are x**n modulo its characteristic polynomial,
# evaluated at that map. Bit k of these integers is the coefficient of x**k.
_CHARACTERISTIC = 0x100653CED7F29F88A5FD66762F0E1C001
_JUMP = 0xD86B048B86AA9922_BEAC0467EBA5FACB
_JUMP_LOW, _JUMP_HIGH = np.uint64(_JUMP % 2**64), np.uint64(_JUMP >> 64)
_THREADS = 128
_LAST_FLOAT32 = np.float32(1 - 2**-24)


def _step(s0: Any, s1: Any) -> tuple[Any, Any]:
    s1 ^= s0
    return (s0 << 55 | s0 >> 9) ^ s1 ^ s1 << 14, s1 << 36 | s1 >> 28


def _advance(states: Any, source: Any, target: Any, low: Any, high: Any) -> None:
    """Store in one state another, advanced by the polynomial with these halves."""
    s0, s1 = states[source]["s0"], states[source]["s1"]
    sum0 = sum1 = np.uint64(0)
    for half in (low, high):
        for bit in range(64):
            if (half >> np.uint64(bit)) & np.uint64(1):
                sum0 ^= s0
                sum1 ^= s1
            s0, s1 = _step(s0, s1)
    states[target]["s0"] = sum0
    states[target]["s1"] = sum1


def init_xoroshiro128p_state(states: Any, index: Any, seed: Any) -> None:
    """Seed one state, by way of SplitMix64."""
    z = np.uint64(seed) + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    state = states[np.int64(index)]
    state["s0"] = state["s1"] = z ^ z >> 31


def xoroshiro128p_next(states: Any, index: Any) -> Any:
    """Draw a uint64."""
    state = states[np.int64(index)]
    s0, s1 = state["s0"], state["s1"]
    state["s0"], state["s1"] = _step(s0, s1)
    return s0 + s1


def xoroshiro128p_jump(states: Any, index: Any) -> None:
    """Advance one state by 2**64 draws."""
    _advance(states, np.int64(index), np.int64(index), _JUMP_LOW, _JUMP_HIGH)


def uint64_to_unit_float64(x: Any) -> Any:
    """Map the top 53 bits to [0, 1)."""
    return (np.uint64(x) >> 11) * 2.0**-53


def uint64_to_unit_float32(x: Any) -> Any:
    """Map the top 53 bits to [0, 1). What would round to 1 is rounded down."""
    return min(np.float32(uint64_to_unit_float64(x)), _LAST_FLOAT32)


def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    """Draw a float32 from [0, 1)."""
    return uint64_to_unit_float32(xoroshiro128p_next(states, index))


def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    """Draw a float64 from [0, 1)."""
    return uint64_to_unit_float64(xoroshiro128p_next(states, index))


def _box_muller(states: Any, index: Any, minus_two: Any, turn: Any) -> Any:
    radius = np.float32(xoroshiro128p_uniform_float64(states, index))
    angle = np.float32(xoroshiro128p_uniform_float64(states, index))
    return math.sqrt(minus_two * math.log(radius)) * math.cos(turn * angle)


def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """Draw a standard normal float32. It uses two draws."""
    return _box_muller(states, index, np.float32(-2), np.float32(math.tau))


def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    """Draw a standard normal float64. As in Numba, it is made from two float32 draws."""
    return _box_muller(states, index, np.float64(-2), np.float64(math.tau))


@cuda.jit
def _seed_first(states: Any, seed: Any, low: Any, high: Any) -> None:
    init_xoroshiro128p_state(states, 0, seed)
    _advance(states, 0, 0, low, high)


@cuda.jit
def _double(states: Any, filled: Any, low: Any, high: Any) -> None:
    i = cuda.grid(1)
    if i < min(filled, states.size - filled):
        _advance(states, i, filled + i, low, high)


def _multiply(left: int, right: int) -> int:
    product = 0
    for bit in reversed(range(128)):
        product = product << 1 ^ (left if right >> bit & 1 else 0)
        if product >> 128:
            product ^= _CHARACTERISTIC
    return product


@functools.lru_cache(maxsize=256)
def _jumps(count: int) -> int:
    """Return the polynomial for this many jumps."""
    if count == 0:
        return 1
    half = _jumps(count // 2)
    return _multiply(_multiply(half, half), _JUMP if count % 2 else 1)


def _halves(polynomial: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(polynomial % 2**64), np.uint64(polynomial >> 64)


def init_xoroshiro128p_states(
    states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> None:
    """Fill a device array with states. The first is `subsequence_start` jumps from the seed."""
    if states.dtype != xoroshiro128p_dtype or states.ndim != 1:
        raise TypeError("states must be a 1-D array of xoroshiro128p_dtype")
    start = operator.index(subsequence_start)
    if not 0 <= start < 2**64:
        raise ValueError(f"subsequence_start must be from 0 to 2**64 - 1, not {start}")
    if states.size == 0:
        return
    _seed_first[1, 1, stream](states, np.uint64(int(seed) % 2**64), *_halves(_jumps(start)))
    filled = 1
    while filled < states.size:
        _double[-(-filled // _THREADS), _THREADS, stream](states, filled, *_halves(_jumps(filled)))
        filled *= 2


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> Any:
    """Return a device array of `n` states, one for each thread."""
    states = cuda.device_array(n, dtype=xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states
