"""The types of values in kernels, under Numba's names.

`float32[:, ::1]` is a C-contiguous matrix, and `void(float32[:], int32)` is a signature. Inside a
kernel, calling a scalar type converts a value to it.
"""

import numpy as _np

from cujit.types import names
from cujit.types.classes import *  # noqa: F403
from cujit.types.conversion import *  # noqa: F403
from cujit.types.names import *  # noqa: F403

bool = names.bool
string = unicode_type = names.string
voidptr = names.voidptr
numpy_version = tuple(map(int, _np.__version__.split(".")[:2]))

signed_domain = frozenset({names.int8, names.int16, names.int32, names.int64})
unsigned_domain = frozenset({names.uint8, names.uint16, names.uint32, names.uint64})
integer_domain = signed_domain | unsigned_domain
real_domain = frozenset({names.float32, names.float64})
complex_domain = frozenset({names.complex64, names.complex128})
number_domain = integer_domain | real_domain | complex_domain
