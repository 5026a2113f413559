"""Advice to glibc's allocator. Elsewhere it does nothing."""

import ctypes
import sys

_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3


def reuse_freed() -> None:
    """Keep freed arrays' pages for the next ones: fresh pages cost a tenth of some commands."""
    _call("mallopt", _M_TOP_PAD, 16 << 20)
    _call("mallopt", _M_MMAP_THRESHOLD, 16 << 20)


def release_freed() -> None:
    """glibc keeps what many small images took, and never uses it for a large table."""
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
