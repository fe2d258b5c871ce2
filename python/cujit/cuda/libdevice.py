"""The functions of NVIDIA's libdevice, for kernels, without their `__nv_` prefix.

Results that libdevice writes through pointers are returned, in a tuple after its own result.
"""

from cujit.cuda.stubs import declare_namespace as _declare_namespace

__getattr__ = _declare_namespace(globals(), "cuda.libdevice.", "The libdevice function.")
