"""The scalar types, under all of Numba's names for them."""

from typing import cast

from cujit import _core
from cujit.types.classes import BFloat, Complex, CPointer, Float, Integer, Optional, from_handle

# fmt: off
__all__ = [  # noqa: RUF022
    "none", "void", "boolean", "bool_", "b1",
    "int8", "int16", "int32", "int64", "i1", "i2", "i4", "i8",
    "uint8", "uint16", "uint32", "uint64", "u1", "u2", "u4", "u8",
    "char", "short", "intc", "int_", "intp", "long_", "longlong", "ssize_t",
    "byte", "uchar", "ushort", "uintc", "uint", "uintp", "ulong", "ulonglong", "size_t",
    "float16", "bfloat16", "float32", "float64", "double", "f2", "f4", "f8",
    "complex64", "complex128", "c8", "c16", "optional",
]
# fmt: on

_scalars = {name: from_handle(handle) for name, handle in _core.Type.scalars().items()}

none = void = _scalars["none"]
boolean = bool_ = bool = b1 = _scalars["bool"]
int8 = i1 = char = cast(Integer, _scalars["int8"])
int16 = i2 = short = cast(Integer, _scalars["int16"])
int32 = i4 = intc = cast(Integer, _scalars["int32"])
int64 = i8 = int_ = intp = long_ = longlong = ssize_t = cast(Integer, _scalars["int64"])
uint8 = u1 = byte = uchar = cast(Integer, _scalars["uint8"])
uint16 = u2 = ushort = cast(Integer, _scalars["uint16"])
uint32 = u4 = uintc = cast(Integer, _scalars["uint32"])
uint64 = u8 = uint = uintp = ulong = ulonglong = size_t = cast(Integer, _scalars["uint64"])
float16 = f2 = cast(Float, _scalars["float16"])
bfloat16 = cast(BFloat, _scalars["bfloat16"])
float32 = f4 = cast(Float, _scalars["float32"])
float64 = f8 = double = cast(Float, _scalars["float64"])
complex64 = c8 = cast(Complex, _scalars["complex64"])
complex128 = c16 = cast(Complex, _scalars["complex128"])
string = unicode_type = str = _scalars["str"]
voidptr = CPointer(none)
optional = Optional
