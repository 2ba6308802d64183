"""Settings for a whole process that moves many short-lived buffers. Commands apply them; `import geosim` does not."""

import ctypes
import gc
import platform

from geosim.streams.runtime import open_files

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    open_files.raise_limit()
    # A batch is tens of thousands of objects that die together, by reference count. Looking for cycles
    # among them would take a fifth of a worker's time.
    gc.freeze()
    gc.set_threshold(200_000)
    # glibc would hand each freed fetch back to the kernel, and fault the next one in page by page.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def release_freed_memory() -> None:
    """Hands back to the kernel what `tune_process` has glibc keep, after work that will not come again."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
