"""`python -m cujit cache`: show or clear the disk cache."""

import argparse

from cujit import _core


def describe() -> str:
    """Say where the cache is and how full."""
    cache = _core.cache_info()
    state = "" if cache["enabled"] else " (not in use)"
    used, limit = cache["bytes"] / 2**20, cache["limit"] / 2**20
    return f"{cache['folder']}{state}: {cache['entries']} entries, {used:.1f} of {limit:.0f} MiB"


def main(arguments: list[str]) -> int:
    """Print the cache's state, after clearing it if asked."""
    parser = argparse.ArgumentParser(
        prog="python -m cujit cache",
        epilog="CUJIT_CACHE_DIR moves the cache, CUJIT_CACHE_SIZE limits it in MiB, and "
        "CUJIT_CACHE=0 switches it off.",
    )
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show")
    if parser.parse_args(arguments).action == "clear":
        _core.cache_clear()
    print(describe())
    return 0
