"""Loops over words, compiled by Numba.

As whole-array NumPy calls they cost several times the rest of a request, and more for a lone one.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def compiled(function: Function) -> Function:
    """Compiles at the first call, and keeps the result on disk. Indices are not checked.

    Numba notices an edit only in the function's own file. After changing a constant or an
    `inlined` function in another, delete this folder's `__pycache__`.
    """
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Stays plain Python, which compiled functions may also call."""
    return numba.extending.register_jitable(function)
