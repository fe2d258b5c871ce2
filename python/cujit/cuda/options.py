"""The options of `cuda.jit`, checked."""

import operator
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from cujit import _core, config
from cujit.errors import NumbaInvalidConfigWarning

_CARVEOUTS = {"default": -1, "maxl1": 0, "maxshared": 100}
_MOST_LAUNCH_BOUNDS = 3
_LARGEST_LIMIT = 2**31 - 1


class JitOptions(NamedTuple):
    """What `cuda.jit` was given. None leaves the choice to `cujit.config`."""

    device: bool = False
    inline: str | bool = "never"
    forceinline: bool = False
    link: Sequence[Any] = ()
    debug: bool | None = None
    opt: bool | None = None
    lineinfo: bool = False
    cache: bool = False
    launch_bounds: int | Sequence[int] | None = None
    lto: bool | None = None
    shared_memory_carveout: int | str | None = None
    fastmath: Any = False
    max_registers: int | None = None
    extensions: Sequence[Any] = ()
    boundscheck: bool = False
    literals: str = "strong"

    @classmethod
    def checked(cls, keywords: dict[str, Any]) -> "JitOptions":
        """Make the options, or say which one is wrong."""
        for name in keywords:
            if name not in cls._fields:
                raise TypeError(f"jit() has no option {name!r}; it has {', '.join(cls._fields)}")
        options = cls(**keywords)
        if options.literals not in ("strong", "weak"):
            raise ValueError(f"literals must be 'strong' or 'weak', not {options.literals!r}")
        if options.inline not in ("never", "always", True, False) and not callable(options.inline):
            raise ValueError(f"inline must be 'never' or 'always', not {options.inline!r}")
        options.carveout()
        options.for_core()
        return options

    def warn_of_conflicts(self) -> None:
        """Warn the caller of `cuda.jit` about options that defeat each other."""
        conflicts = {
            "full debug information in optimised code is not supported by CUDA: debug=True "
            "wins, and opt=True has no effect": self.opt,
            "debug and lineinfo are mutually exclusive: debug=True wins, and is much slower. "
            "For profiling, pass only lineinfo=True": self.lineinfo,
        }
        for message, applies in conflicts.items():
            if self.debug and applies:
                warnings.warn(message, NumbaInvalidConfigWarning, stacklevel=3)

    def carveout(self) -> int | None:
        """Return the percentage of on-chip memory to use as shared memory; -1 is the default."""
        choice = self.shared_memory_carveout
        if isinstance(choice, str):
            if choice.lower() not in _CARVEOUTS:
                raise ValueError(
                    f"Invalid carveout value: {choice}. Use 'default', 'MaxL1' or 'MaxShared'"
                )
            return _CARVEOUTS[choice.lower()]
        if choice is not None and not isinstance(choice, int):
            raise TypeError(f"shared_memory_carveout must be str or int, not {choice!r}")
        if choice is not None and not -1 <= choice <= _CARVEOUTS["maxshared"]:
            raise ValueError(f"Carveout must be between -1 and 100, not {choice}")
        return choice

    def for_core(self) -> _core.Options:
        """Return those that shape generated code."""
        debug = bool(config.CUDA_DEBUGINFO_DEFAULT if self.debug is None else self.debug)
        core = _core.Options()
        core.debug = debug
        core.optimize = bool(config.OPT and not debug if self.opt is None else self.opt)
        core.lineinfo = bool(self.lineinfo)
        core.fastmath = bool(self.fastmath)
        core.check_all = debug or bool(config.CHECK)
        core.check_bounds = core.check_all or bool(self.boundscheck)
        if self.max_registers is not None:
            core.max_registers = _limit("max_registers", self.max_registers)
        core.launch_bounds = _launch_bounds(self.launch_bounds)
        return core


def _limit(name: str, value: Any) -> int:
    number = operator.index(value)
    if not 0 <= number <= _LARGEST_LIMIT:
        raise ValueError(f"{name} must be from 0 to {_LARGEST_LIMIT}, not {number}")
    return number


def _launch_bounds(bounds: int | Sequence[int] | None) -> list[int]:
    if bounds is None:
        return []
    given = bounds if isinstance(bounds, Sequence) else [bounds]
    if len(given) > _MOST_LAUNCH_BOUNDS:
        raise ValueError(
            f"Got {len(given)} launch bounds: there are three at most (threads per block, "
            "blocks per multiprocessor and blocks per cluster)"
        )
    return [_limit("a launch bound", bound) for bound in given]
