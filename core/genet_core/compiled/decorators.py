"""The decorators that compile loops over arrays. Compiled code assumes that floats are finite."""

import logging
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable

_OPTIONS = {"fastmath": True, "error_model": "numpy", "forceinline": True, "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]
_SOURCE = zlib.crc32(b"".join(map(Path.read_bytes, sorted(_PACKAGE.rglob("*.py")))))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, and cache the result under a digest of this whole package.

    Numba's own cache notices neither a change in another file that the function calls, nor
    whether bounds are checked.
    """
    function.__qualname__ += f"_{_SOURCE:08x}{'_checked' if numba.config.BOUNDSCHECK else ''}"
    jit = partial(numba.njit, function, nogil=True, **_OPTIONS)
    try:
        return cast(Function, jit(cache=True))
    except RuntimeError:  # Numba could write to none of the folders that it tries.
        _warn_once_of_no_cache()
        return cast(Function, jit(cache=False))


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile as part of the kernels that call it. Called from Python, it runs as Python."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


@cache
def _warn_once_of_no_cache() -> None:
    logging.getLogger(__name__).warning(
        "no cache folder can be written, so every start compiles for a minute or so: "
        "set NUMBA_CACHE_DIR to a writable folder"
    )
