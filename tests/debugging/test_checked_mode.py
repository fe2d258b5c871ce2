"""Mistakes raise Python's exception, at the kernel's line and with the thread and the values."""

import linecache
import re
import traceback

import numpy as np
import pytest

from cujit import config, cuda


@pytest.fixture(params=["debug", "CUJIT_CHECK"])
def checked(request, monkeypatch):
    """Compile in checked mode, reached either way."""
    if request.param == "debug":
        return cuda.jit(debug=True)
    monkeypatch.setattr(config, "CHECK", 1)
    return cuda.jit


def failure(kind, launch, *arguments):
    """Return the message, and the function and text of the traceback's last entry."""
    with pytest.raises(kind) as caught:
        launch(*arguments)
    entry = traceback.extract_tb(caught.tb)[-1]
    assert entry.filename == __file__
    message = "".join(traceback.format_exception_only(caught.value))
    return message, entry.name, linecache.getline(entry.filename, entry.lineno).strip()


def shift(a, distance):
    x, y = cuda.grid(2)
    if (x, y) == (6, 3):
        a[y, x + distance] = 1


@pytest.mark.parametrize("distance", [2, -15, 2**40])
def test_an_index_out_of_bounds(checked, distance):
    a = cuda.to_device(np.zeros((4, 8)))
    message, function, line = failure(IndexError, checked(shift)[(2, 2), (4, 2)], a, distance)
    assert f"index {6 + distance} is out of bounds for axis 1 with size 8" in message
    assert "threadIdx (2, 1, 0) in blockIdx (1, 1, 0)" in message
    assert (function, line) == ("shift", "a[y, x + distance] = 1")
    assert not a.copy_to_host().any()


def test_a_negative_index_in_bounds_is_no_mistake(checked):
    a = np.zeros((4, 8))
    checked(shift)[(2, 2), (4, 2)](a, -14)
    assert np.argwhere(a).tolist() == [[3, 0]]


def shared_element(a, i):
    tile = cuda.shared.array(4, np.float64)
    tile[i] = 1


def local_element(a, i):
    scratch = cuda.local.array(4, np.float64)
    scratch[i] = 1


def view_element(a, i):
    a[0] = a[1:5][i]


def atomic_element(a, i):
    cuda.atomic.add(a[:4], i, 1)


def tuple_item(a, i):
    a[0] = (1, 2, 3, 4)[i]


@pytest.mark.parametrize(
    "function", [shared_element, local_element, view_element, atomic_element, tuple_item]
)
def test_every_kind_of_subscript_is_checked(checked, function):
    launch = checked(function)[1, 1]
    launch(np.zeros(8), 3)
    message, name, _ = failure(IndexError, launch, np.zeros(8), 4)
    assert re.search("index 4 .* size 4|index out of range: 4 for length 4", message)
    assert name == function.__name__


DIVISIONS = {
    "/": lambda x, y: x / y,
    "//": lambda x, y: x // y,
    "%": lambda x, y: x % y,
    "divmod": lambda x, y: divmod(x, y)[1],
}


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
@pytest.mark.parametrize("name", DIVISIONS)
def test_a_zero_divisor(name, dtype):
    divide = cuda.jit(DIVISIONS[name], device=True)

    @cuda.jit(debug=True)
    def kernel(a):
        a[0] = divide(a[0], a[1])

    message, function, line = failure(ZeroDivisionError, kernel[1, 1], np.array([7, 0], dtype))
    assert "division by zero (the dividend is 7" in message
    assert function == "<lambda>"
    assert line.startswith(f'"{name}":')


def reciprocal(x):
    return 1 / x


def normalise(a, i):
    return a[i] * reciprocal(a[0])


def test_the_traceback_leads_from_the_kernel_to_the_mistake(checked):
    @checked
    def kernel(a):
        a[1] = normalise(a, 1)

    with pytest.raises(ZeroDivisionError) as caught:
        kernel[1, 1](np.zeros(2, np.int64))
    assert [(entry.name, entry.line) for entry in traceback.extract_tb(caught.tb)[-3:]] == [
        ("kernel", "a[1] = normalise(a, 1)"),
        ("normalise", "return a[i] * reciprocal(a[0])"),
        ("reciprocal", "return 1 / x"),
    ]


def test_several_possible_callers_are_all_named(checked):
    def kernel(a):
        a[1] = normalise(a, 1)
        a[2] = normalise(a, 9)

    message, function, _ = failure(IndexError, checked(kernel)[1, 1], np.ones(3, np.int64))
    assert function == "normalise"
    first = kernel.__code__.co_firstlineno
    for line in (first + 1, first + 2):
        assert f'File "{__file__}", line {line}, in kernel' in message


def last_positive(a):
    for value in a:
        if value > 0:
            found = value
    a[0] = 1 // a[1] + found


def test_an_unassigned_variable(checked):
    launch = checked(last_positive)[1, 1]
    message, _, line = failure(UnboundLocalError, launch, np.array([0, -1]))
    assert "'found'" in message
    assert line == "a[0] = 1 // a[1] + found"

    a = np.array([5, -1])
    launch(a)
    assert a[0] == 4


@pytest.mark.no_debug
def test_boundscheck_checks_bounds_alone():
    launch = cuda.jit(last_positive, boundscheck=True)[1, 1]
    a = np.array([-1, 0])
    launch(a)
    assert a[0] == 0
    message, _, _ = failure(IndexError, launch, cuda.to_device(np.array([1])))
    assert "index 1 is out of bounds for axis 0 with size 1" in message


def test_the_environment_turns_checks_on_without_a_change_to_the_code(run_python):
    source = """
        import numpy as np
        from cujit import cuda

        @cuda.jit(debug=False)
        def invert(a):
            a[0] = 1 / a[0]

        invert[1, 1](np.zeros(1))
    """
    run_python(source, CUJIT_CHECK=None)
    report = run_python(source, check=False, CUJIT_CHECK="1").stderr
    assert 'script.py", line 7, in invert\n    a[0] = 1 / a[0]\n' in report
    assert "ZeroDivisionError" in report


def test_a_thread_that_raises_does_not_strand_the_others_at_a_barrier(checked):
    @checked
    def kernel(a):
        i = cuda.threadIdx.x
        value = 1 // a[i]
        cuda.syncthreads()
        a[i] = value

    message, _, _ = failure(ZeroDivisionError, kernel[1, 64], np.arange(64) - 40)
    assert "threadIdx (40, 0, 0)" in message
