"""Loops over words, compiled by Numba.

As whole-array NumPy calls they cost several times the rest of a request, and more for a lone one.
Each call from Python costs a microsecond or two, so compiled functions call one another.
"""

import re
import sys
from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from inspect import getfile
from pathlib import Path
from typing import Any, cast

import numba
import numba.extending

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_IMPORTED = re.compile(rb"^from (nextact_models\.[\w.]+) import", re.MULTILINE)


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles at the first call, and keeps the result on disk. Indices are not checked.

    It lets go of the interpreter lock, so that one batch is committed while the next is scored.
    """
    try:
        dispatcher = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))
    # Numba would notice an edit only in the function's own file, and not in what it calls.
    dispatcher._cache._cache_file._source_stamp = _digest(function.__module__)
    return cast(Function, dispatcher)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Stays plain Python, which compiled functions may also call."""
    return numba.extending.register_jitable(**_OPTIONS)(function)


@cache
def _digest(module: str) -> bytes:
    """Of a module's source, and of all that it imports from this package."""
    source = Path(getfile(sys.modules[module])).read_bytes()
    imported = [_digest(name.decode()) for name in _IMPORTED.findall(source)]
    return blake2b(b"".join([source, *imported])).digest()
