import numpy as np
import pytest
from core_support import assert_like_python, on_device, result_type, typing_error

from cujit import cuda, float32, float64, int32, int64, types, uint32, uint64

NUMBERS = [-7, -1, 0, 1, 2, 5, 12, 27]


def collatz(n):
    steps = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def break_continue_else(n):
    total = 0
    for i in range(10):
        if i == n:
            break
        if i % 3 == 0:
            continue
        total += i
    else:
        total += 100
    return total


def while_else(n):
    while n > 0:
        n -= 4
        if n == 1:
            break
    else:
        return -n
    return 99


def nested_early_return(n):
    for i in range(n):
        for j in range(i, 0, -2):
            if i * j > 40:
                return i * 100 + j
    return -1


def short_circuits(n):
    return (n > 0 and 10 // n) or (n < -3 and n) or 0 <= n < 5


def walrus(n):
    total = 0
    while (n := n - 3) > 0:
        total += n
    return total


def rotation(n):
    a, b, c = 0, 1, 2.5
    for _ in range(n):
        a, b, c = b, c, a
    return a


def previous_item(n):
    total = 0
    previous = None
    for i in range(n):
        if previous is not None:
            total += previous * i
        previous = i
    return total


def assigned_in_first_iteration(n):
    total = 0
    for i in range(n):
        if i == 0:
            last = 1
        total += last
        last = i
    return total


def matching(n):
    match n:
        case 0 | 1:
            return 10
        case int(big) if big > 10:
            return big
        case _:
            pass
    match (n, n + 1):
        case (2, other):
            return other
        case (first, *_):
            return -first
    return 0


def loop_variable_survives(n):
    i = -5
    for i in range(n):
        pass
    return i


@pytest.mark.parametrize(
    "function",
    [
        collatz,
        break_continue_else,
        while_else,
        nested_early_return,
        short_circuits,
        walrus,
        rotation,
        previous_item,
        assigned_in_first_iteration,
        matching,
        loop_variable_survives,
    ],
)
def test_runs_as_in_python(function):
    assert_like_python(function, NUMBERS)


def test_ranges_of_every_direction():
    def summary(stop, step):
        total = 0
        for i in range(3, stop, step):
            total = total * 3 + i
        return total * 100 + len(range(3, stop, step)) + 50 * (6 in range(3, stop, step))

    stops, steps = np.meshgrid([-9, 2, 3, 4, 11], [-4, -1, 1, 3, 100])
    assert_like_python(summary, stops.ravel(), steps.ravel())


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64])
def test_range_stops_at_the_end_of_its_type(dtype):
    def count(stop, step):
        seen = 0
        for _ in range(
            type(stop)(stop - step - step), stop, type(step)(step + step - step // step)
        ):
            seen += 1
        return seen

    assert on_device(count, np.array([np.iinfo(dtype).max], dtype), np.array([5], dtype)) == [2]


def test_zero_step_raises():
    with pytest.raises(ValueError, match="must not be zero"):
        on_device(lambda step: len(range(0, 5, step)), [0])


def test_enumerate_zip_and_reversed():
    def weighted(a, b):
        total = 0
        for k, (x, y) in enumerate(zip(a, reversed(b), strict=False), 1):
            total += k * x * y
        for i in reversed(range(1, 7, 2)):
            total = total * 2 + i
        return total

    assert_like_python(weighted, [[1, 2, 3], [4, 5, 6]], [[7, 8, 9, 10], [1, 0, 1, 0]])


def test_strict_zip():
    def dot(a, b):
        total = 0
        for x, y in zip(a, b, strict=True):
            total += x * y
        return total

    assert on_device(dot, [[1, 2]], [[3, 4]]) == [11]
    with pytest.raises(ValueError, match="different lengths"):
        on_device(dot, [[1, 2]], [[3]])


def test_iterator_in_a_variable_is_used_once():
    def once(a):
        pairs = enumerate(a)
        for i, item in pairs:
            a[i] = item

    def resumed(a):
        pairs = enumerate(a)
        for _ in range(2):
            for i, item in pairs:
                a[i] = item

    assert result_type(once, int64[:]) == types.none
    assert "'pairs' can be used only once" in typing_error(resumed, int64[:]).reason


def test_strings_chosen_at_run_time():
    def step(x):
        mode = "up" if x > 0 else "down"
        return (mode == "up") + 2 * (mode != "down") + 4 * (mode in ("down", "left"))

    assert_like_python(step, [-1, 1])


def test_mixed_tuple_is_unrolled():
    def total(x):
        result = 0
        for item in (x, 2.5, (1, 2), True):
            if isinstance(item, tuple):
                continue
            result += item
        return result

    assert_like_python(total, [1, 2])


def test_unroll_makes_the_counter_a_constant():
    def sizes(x):
        total = 0
        for n in cuda.unroll(range(1, 5)):
            if n == x:
                break
            total += cuda.local.array(n, float32).size
        return total

    assert on_device(sizes, [1, 3, 9]) == [0, 3, 10]


def test_unroll_needs_a_known_and_bounded_length():
    def unknown(n):
        for _ in cuda.unroll(range(n)):
            pass

    def huge():
        for _ in cuda.unroll(range(10**9)):
            pass

    assert "must be known while compiling" in typing_error(unknown, int64).reason
    assert "4096 times" in typing_error(huge).reason


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        (int32, uint32, int64),
        (int32, float32, float64),
        (types.int16, float32, float32),
        (float32, types.complex64, types.complex64),
        (float32[::1], float32[:], float32[:]),
        (int32, types.none, types.optional(int32)),
    ],
)
def test_paths_unify(first, second, joined):
    assert result_type(lambda c, a, b: a if c else b, types.boolean, first, second) == joined


def test_signed_and_unsigned_paths_stay_exact():
    def pick(big, choice):
        value = big if choice else -3
        return value + uint64(0) if value > 0 else uint64(value < 0)

    big = np.full(2, 2**64 - 5, np.uint64)
    assert on_device(pick, big, [1, 0], dtype=np.uint64) == [2**64 - 5, 1]


def test_dead_branches_may_be_ill_typed():
    def first(array, scale=None):
        value = array[0] if array.ndim == 1 else array[0, 0]
        return value if scale is None else value * scale.missing

    assert result_type(lambda a: first(a), float32[:]) == float32
    assert result_type(lambda a: first(a), int32[:, :]) == int32


@pytest.mark.no_debug
def test_variable_unassigned_on_some_paths_holds_zero():
    def maybe(flag):
        if flag:
            value = 7
        return value

    assert on_device(maybe, [1, 0]) == [7, 0]


def test_variable_unassigned_on_every_path_is_an_error():
    def never(n):
        for _ in range(n):
            total += 1
        return n

    assert "'total' is read before any assignment" in typing_error(never, int64).reason
