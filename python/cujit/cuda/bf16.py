"""Arithmetic on bfloat16 values, and conversions to and from them, for kernels.

A conversion is named as in `int32_to_bfloat16_rz` or `bfloat16_to_uint16_rn`. Its last part is the
rounding: to nearest (`rn`), toward zero (`rz`), down (`rd`) or up (`ru`). One named with `_as_`
keeps the bits.
"""

from cujit.cuda.fp16 import *  # noqa: F403
from cujit.cuda.stubs import declare_namespace as _declare_namespace
from cujit.types import bfloat16 as bfloat16

__getattr__ = _declare_namespace(globals(), "cuda.bf16.", "A conversion: see the module.")
