"""The driver's exceptions, at the path that Numba has them."""

from cujit.errors import CudaAPIError as CudaAPIError
from cujit.errors import CudaDriverError as CudaDriverError
from cujit.errors import CudaSupportError as CudaSupportError
from cujit.errors import LinkerError as LinkerError
from cujit.errors import NvvmError as NvvmError
