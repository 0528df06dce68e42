"""Allocator settings for a process that handles a stream of pictures."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """glibc hands picture-sized blocks back, and faulting them in again costs more than decoding."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 256 << 20)  # A raw 4K stream frees some 150 MB at a time.
