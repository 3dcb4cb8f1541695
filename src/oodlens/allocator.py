"""When glibc hands freed memory back to the kernel."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """By default glibc hands each step's tensors back to the kernel, and the next step faults them
    in again, which can take a third of its time. This affects the whole process, so only the
    command line does it.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 2**25)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**28)


def release_freed_memory() -> None:
    """A loop that keeps a small result of each large batch leaves holes in the heap, which the
    next batches just fail to fit. Over a large set they add up to its whole size.
    """
    if _GLIBC:
        _GLIBC.malloc_trim(0)
