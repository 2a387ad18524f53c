"""A program binary cache for OpenCL."""
import ctypes
import os
import warnings


def enable() -> None:
    """Turns the cache on for this process and those that it starts.

    Call it before anything that uses OpenCL. If that is too late, it gives a RuntimeWarning.
    """
    library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "lib/libclcache_enable.so"))
    library.clcacheEnable.restype = ctypes.c_char_p
    setter = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p)
    problem = library.clcacheEnable(setter(os.environb.__setitem__))
    if problem:
        warnings.warn(os.fsdecode(problem), RuntimeWarning, stacklevel=2)
