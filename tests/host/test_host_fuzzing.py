"""Host calls with any arguments return or raise. Run this file for a longer campaign.

Calls that take a raw address or handle have to trust it, and are left out.
"""

import faulthandler
import pickle
import random
import re
import resource
import subprocess
import sys
import warnings

import numpy as np
import pytest

from cujit import cuda, errors

RECORD = np.dtype([("a", "i2"), ("b", "f4", (2,))])
OBJECTS = """
    D(np.ones(6)) D(np.ones((2,3))) D(np.ones((2,3)))[::-1,::2] D(np.ones(0)) D(np.array(1.))
    D(np.zeros(3,RECORD)) D(np.ones((0,3),'i1')) cuda.stream() cuda.event() cuda.graph() fill
    fill[1,1] cuda.pinned_array(6) cuda.mapped_array(6) cuda.managed_array((2,3))
    cuda.In(np.ones(6)) cuda.Out(3) blank(cuda.Stream) blank(type(fill)) blank(cuda.Graph)
""".split()
VALUES = """
    None 0 1 -1 2 3 2**62 2**63 -2**63 2**100 0.5 np.nan 1j True '' 'f4' 'F' 'a' b'x' () (0,) (2,3)
    (-1,) (3,-1) (1,0) (2**40,2**40) (1,)*70 (8,8) (-8,0) [1,2] {} ... slice(None) (None,)*70
    slice(None,None,-2**63) slice(2**70,None,2**62) (...,...) object() int np.float32 np.dtype('O')
    np.dtype('S0') np.dtype([]) np.dtype('>i4') np.dtype('(2,2)f4') RECORD types.float32 np.int8(3)
    types.float32[:] np.ones(6) np.ones((2,3),'f4') np.ones((2,3)).T np.ones(0) np.array(1.)
    np.zeros(3,RECORD) np.zeros(3,RECORD)[0] np.broadcast_to(1.,(2,3)) np.ones(12)[::-2]
    np.array([None]) np.zeros(3,'S0') np.zeros(3,[])
""".split()
FUNCTIONS = """
    add add.reduce total rows fill.launch fill.forall fill.configure fill.specialize fill[1,4]
    types.typeof types.Array types.UniTuple types.Tuple types.NestedArray types.Vector types.literal
    types.NamedTuple types.EnumMember cuda.random.create_xoroshiro128p_states
""".split()
LEFT_OUT = re.compile("external|interface$|ipc|close|reset|memory|pointer|load_module|detect", re.I)


@cuda.jit
def fill(a, value):
    if cuda.grid(1) < a.size:
        a.flat[cuda.grid(1)] = value


SCOPE = globals() | {
    "D": cuda.to_device,
    "blank": lambda cls: cls.__new__(cls),
    "add": cuda.vectorize(lambda a, b: a + b),
    "total": cuda.reduce(lambda a, b: a + b),
    "rows": cuda.guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")(lambda a, b: None),
}
FUNCTIONS += [f"cuda.{name}" for name in cuda._HOMES if not LEFT_OUT.search(name)]


def random_call(generator):
    values = [generator.choice(VALUES + OBJECTS) for _ in range(4)]
    arguments = ", ".join(values[: generator.choice([0, 1, 1, 2, 2, 3, 4])])
    owner = generator.choice(OBJECTS)
    classes = type(eval(owner, SCOPE)).__mro__
    # Not what pinned arrays inherit from NumPy, some of which writes files.
    names = [name for cls in classes if cls.__module__.startswith("cujit") for name in vars(cls)]
    methods = [name for name in names if not (name.startswith("_") or LEFT_OUT.search(name))]
    method = generator.choice([*methods, "__dlpack__", "__array__", "__init__", "__repr__"])
    return generator.choice(
        [
            *[f"{generator.choice(FUNCTIONS)}({arguments})", f"{owner}.{method}({arguments})"] * 3,
            f"{owner}[{arguments or 0}]",
            f"{owner}.__setitem__({values[0]}, {values[1]})",
            f"fill[{arguments or 1}]({values[2]}, {values[3]})",
        ]
    )


def fuzz(count):
    generator = random.Random(0)
    for _ in range(count):
        call = random_call(generator)
        print(call, flush=True)
        try:
            result = eval(call, SCOPE)
            if isinstance(result, cuda.DeviceNDArray) and result.size < 10**6:
                result.copy_to_host()
        except (errors.InternalError, SystemError):
            raise
        except Exception:
            continue


@pytest.mark.cpu
def test_random_calls():
    result = subprocess.run([sys.executable, __file__, "3000"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-200:] + result.stderr


def test_an_array_in_the_place_of_a_stream():
    with pytest.raises(TypeError, match="a stream must be"):
        cuda.to_device(np.ones(3), np.ones(3))


def test_what_cannot_be_pickled_says_so_under_every_protocol():
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        with pytest.raises(TypeError, match="cannot pickle"):
            pickle.dumps(cuda.graph(), protocol)


if __name__ == "__main__":
    faulthandler.enable()
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    fuzz(int(sys.argv[1]))
