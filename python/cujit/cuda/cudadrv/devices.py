"""Devices and their contexts. The CPU target has `config.CPU_DEVICES` of them."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ParamSpec, Self, TypeVar, overload

from cujit import _core, config
from cujit.cuda import streams
from cujit.cuda.cudadrv.attributes import DEVICE_ATTRIBUTES
from cujit.cuda.dispatcher import unload_code_with_callbacks
from cujit.cuda.memory_managers import (
    BaseCUDAMemoryManager,
    IdleMemory,
    MemoryInfo,
    MemoryPointer,
    PinnedMemory,
    PoolMemoryManager,
    chosen_memory_manager,
)
from cujit.errors import CudaSupportError

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_OLDEST_CAPABILITY = (7, 5)


class Device:
    """A GPU. Its attributes are the driver's, such as `MULTIPROCESSOR_COUNT`.

    In a `with` block, it is the thread's current device.
    """

    def __init__(self, devnum: int) -> None:
        self.id = devnum
        self.name = _core.device_name(devnum)

    def __getattr__(self, name: str) -> int:
        if name not in DEVICE_ATTRIBUTES:
            raise AttributeError(f"a device has no attribute {name!r}")
        return _core.device_attribute(self.id, DEVICE_ATTRIBUTES[name])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *DEVICE_ATTRIBUTES]

    def __repr__(self) -> str:
        return f"<CUDA device {self.id} '{self.name}'>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _device, (self.id,)

    def __enter__(self) -> Self:
        _core.push_device(self.id)
        return self

    def __exit__(self, *_: object) -> None:
        _core.pop_device()

    @property
    def compute_capability(self) -> tuple[int, int]:
        """The major and minor version of the GPU's architecture."""
        real = self.COMPUTE_CAPABILITY_MAJOR, self.COMPUTE_CAPABILITY_MINOR
        return config.FORCE_CUDA_CC or real

    @property
    def uuid(self) -> str:
        """The identifier that `nvidia-smi -L` shows."""
        import uuid

        return f"GPU-{uuid.UUID(bytes=_core.device_uuid(self.id))}"

    @property
    def supports_float16(self) -> bool:
        """Whether kernels can compute in float16."""
        return self.compute_capability >= (5, 3)

    @property
    def supports_bfloat16(self) -> bool:
        """Whether kernels can compute in bfloat16."""
        return self.compute_capability >= (8, 0)

    def get_device_identity(self) -> dict[str, int]:
        """Return where the device is on the PCI bus, which all processes agree on."""
        return {
            key.lower(): getattr(self, key)
            for key in ("PCI_DOMAIN_ID", "PCI_BUS_ID", "PCI_DEVICE_ID")
        }

    def get_primary_context(self) -> "Context":
        """Return the device's context, opening it if need be."""
        return get_context(self.id)

    def reset(self) -> None:
        """Close the device's context, as `cuda.close` does."""
        _core.close_device(self.id)


class Context:
    """What cujit holds on one device. The driver's context is the one that CuPy and PyTorch use."""

    def __init__(self, core: _core.Context) -> None:
        self._core = core
        self.device = _device(core.index)
        self.handle = streams.Handle(_core.primary_context_handle(core.index))
        self.memory_manager = chosen_memory_manager()(context=self)
        self.deallocations = IdleMemory(self)

    def __repr__(self) -> str:
        return f"<CUDA context {self.handle:#x} of device {self.device.id}>"

    @property
    def memory_manager(self) -> Any:
        """The object that allocates. Assign to it to allocate with another."""
        return self._memory_manager

    @memory_manager.setter
    def memory_manager(self, manager: BaseCUDAMemoryManager) -> None:
        with self.device:
            manager.initialize()
        self._memory_manager = manager
        is_own = type(manager) is PoolMemoryManager
        self._core.set_allocator(None if is_own else lambda n: manager.memalloc(n)._as_buffer())

    def push(self) -> None:
        """Make this the thread's current context, until `pop`."""
        _core.push_device(self.device.id)

    def pop(self) -> None:
        """Undo `push`."""
        _core.pop_device()

    def synchronize(self) -> None:
        """Wait for all work on the device, and raise any error that a kernel left."""
        self._core.synchronize()

    def reset(self) -> None:
        """Wait for the device, release idle memory, and unload linked code that has callbacks.

        Arrays that are alive stay valid.
        """
        unload_code_with_callbacks()
        self.synchronize()
        self.memory_manager.reset()

    def can_access_peer(self, peer_device: int) -> bool:
        """Say whether the hardware lets this device reach another's memory directly."""
        return _core.can_access_peer(self.device.id, int(peer_device))

    def get_memory_info(self) -> MemoryInfo:
        """Return the device's free and total bytes."""
        return self._memory_manager.get_memory_info()

    def memalloc(self, bytesize: int) -> MemoryPointer:
        """Allocate device memory."""
        return self._memory_manager.memalloc(bytesize)

    def memhostalloc(
        self, bytesize: int, mapped: bool = False, portable: bool = False, wc: bool = False
    ) -> PinnedMemory:
        """Allocate pinned host memory."""
        return self._memory_manager.memhostalloc(bytesize, mapped, portable, wc)

    def memallocmanaged(self, bytesize: int, attach_global: bool = True) -> Any:
        """Allocate managed memory."""
        return self.memory_manager.memallocmanaged(bytesize, attach_global)

    def mempin(self, owner: Any, pointer: Any, size: int, mapped: bool = False) -> PinnedMemory:
        """Pin existing host memory."""
        return self._memory_manager.mempin(owner, pointer, size, mapped)

    def get_ipc_handle(self, memory: MemoryPointer) -> Any:
        """Return a handle by which another process can open the memory."""
        return self._memory_manager.get_ipc_handle(memory)

    def defer_cleanup(self) -> contextlib.AbstractContextManager[Any]:
        """Return a context manager inside which no memory goes back to the driver."""
        return self._memory_manager.defer_cleanup()

    def create_stream(self) -> streams.Stream:
        """Create a stream on this device."""
        with self.device:
            return streams.stream()

    def create_event(self, timing: bool = True) -> streams.Event:
        """Create an event on this device."""
        with self.device:
            return streams.event(timing)

    get_default_stream = staticmethod(streams.default_stream)
    get_legacy_default_stream = staticmethod(streams.legacy_default_stream)
    get_per_thread_default_stream = staticmethod(streams.per_thread_default_stream)
    create_external_stream = staticmethod(streams.external_stream)


_device = functools.cache(Device)
_contexts: dict[int, Context] = {}


class DeviceList(Sequence[Device]):
    """The devices. `with cuda.gpus[1]:` works on the second one for the length of the block."""

    @property
    def lst(self) -> list[Device]:
        """The devices, as a list."""
        return [_device(index) for index in range(_core.device_count())]

    @property
    def current(self) -> Device | None:
        """This thread's device, or None if it has not used one."""
        core = _core.existing_context()
        return None if core is None else _device(core.index)

    @overload
    def __getitem__(self, devnum: int) -> Device: ...
    @overload
    def __getitem__(self, devnum: slice) -> list[Device]: ...
    def __getitem__(self, devnum: int | slice) -> Device | list[Device]:
        return self.lst[devnum if isinstance(devnum, slice) else int(devnum)]

    def __len__(self) -> int:
        return _core.device_count()

    def __repr__(self) -> str:
        return ", ".join(map(repr, self.lst))


gpus = DeviceList()


def get_context(devnum: int | None = None) -> Context:
    """Return a device's context, by default that of the thread's current device."""
    core = _core.current_device() if devnum is None else _core.context_of(int(devnum))
    known = _contexts.get(core.index)
    if known is None or known._core is not core:
        known = _contexts[core.index] = Context(core)
    return known


current_context = get_context


def require_context(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Decorate a function so that a context is open when it runs."""

    @functools.wraps(function)
    def with_context(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        _core.current_device()
        return function(*args, **kwargs)

    return with_context


def select_device(device_id: int) -> Device:
    """Make a device this thread's current one."""
    _core.select_device(int(device_id))
    return _device(int(device_id))


def get_current_device() -> Device:
    """Return this thread's current device, which is the first until another is selected."""
    return _device(_core.current_device().index)


def list_devices() -> DeviceList:
    """Return all devices."""
    return gpus


def close() -> None:
    """Wait for the current device and free its arrays, which can no longer be used.

    Other libraries' memory is untouched, and the next use of the device opens a new context.
    """
    core = _core.existing_context()
    if core is not None:
        _core.close_device(core.index)


reset = close


def synchronize() -> None:
    """Wait for all work on the current device, and raise any error that a kernel left."""
    _core.current_device().synchronize()


def cuda_error() -> str | None:
    """Say why the driver cannot be used, or return None if it can or is not needed."""
    try:
        _core.platform()
    except CudaSupportError as error:
        return str(error)
    return None


def is_available() -> bool:
    """Say whether there is a GPU, or CUJIT_DEVICE asked for the CPU."""
    return cuda_error() is None and _core.platform() != "fallback"


def is_supported_version() -> bool:
    """Say whether the driver is one that cujit can use, or none is needed."""
    return cuda_error() is None


def is_float16_supported() -> bool:
    """Say whether kernels on the current device can compute in float16."""
    return get_current_device().supports_float16


def is_bfloat16_supported() -> bool:
    """Say whether kernels on the current device can compute in bfloat16."""
    return get_current_device().supports_bfloat16


def is_fp8_supported() -> bool:
    """Return False: kernels have no 8-bit floats."""
    return False


def detect() -> bool:
    """Print the GPUs, and say whether one of them is supported."""
    found = gpus[: _core.gpu_count()]
    print(f"Found {len(found)} CUDA devices")
    for device in found:
        major, minor = device.compute_capability
        verdict = "SUPPORTED" if (major, minor) >= _OLDEST_CAPABILITY else "NOT SUPPORTED"
        print(f"id {device.id}  {device.name}  [{verdict}]")
        print(f"    compute capability {major}.{minor}, {device.uuid}")
    if not found:
        print("Kernels run on the CPU")
    return any(device.compute_capability >= _OLDEST_CAPABILITY for device in found)


def profile_start() -> None:
    """Tell a profiler that waits for it to start collecting."""
    _core.set_profiling(True)


def profile_stop() -> None:
    """Tell a profiler to stop collecting."""
    _core.set_profiling(False)


@contextlib.contextmanager
def profiling() -> Iterator[None]:
    """Let a profiler collect for the length of a `with` block."""
    profile_start()
    try:
        yield
    finally:
        profile_stop()
