"""The vector types, under their own names and those of CUDA C++."""

from cujit import types as _types


def _vectors(element: _types.Type) -> list[_types.Vector]:
    return [_types.Vector(element, count) for count in (1, 2, 3, 4)]


int8x1, int8x2, int8x3, int8x4 = _vectors(_types.int8)
int16x1, int16x2, int16x3, int16x4 = _vectors(_types.int16)
int32x1, int32x2, int32x3, int32x4 = _vectors(_types.int32)
int64x1, int64x2, int64x3, int64x4 = _vectors(_types.int64)
uint8x1, uint8x2, uint8x3, uint8x4 = _vectors(_types.uint8)
uint16x1, uint16x2, uint16x3, uint16x4 = _vectors(_types.uint16)
uint32x1, uint32x2, uint32x3, uint32x4 = _vectors(_types.uint32)
uint64x1, uint64x2, uint64x3, uint64x4 = _vectors(_types.uint64)
float32x1, float32x2, float32x3, float32x4 = _vectors(_types.float32)
float64x1, float64x2, float64x3, float64x4 = _vectors(_types.float64)

char1, char2, char3, char4 = _vectors(_types.char)
short1, short2, short3, short4 = _vectors(_types.short)
int1, int2, int3, int4 = _vectors(_types.int32)
long1, long2, long3, long4 = _vectors(_types.int64)
longlong1, longlong2, longlong3, longlong4 = _vectors(_types.longlong)
uchar1, uchar2, uchar3, uchar4 = _vectors(_types.uchar)
ushort1, ushort2, ushort3, ushort4 = _vectors(_types.ushort)
uint1, uint2, uint3, uint4 = _vectors(_types.uint32)
ulong1, ulong2, ulong3, ulong4 = _vectors(_types.ulong)
ulonglong1, ulonglong2, ulonglong3, ulonglong4 = _vectors(_types.ulonglong)
float1, float2, float3, float4 = _vectors(_types.float32)
double1, double2, double3, double4 = _vectors(_types.double)
