"""Structs that hold arrays, to bytes and back, bit for bit and without pickle."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

_TYPES = ("<f2", "<f4", "<f8", "<i8")


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def unpack[T](packed: bytes, kind: type[T]) -> T:
    """Raises ValueError if the bytes are not a `kind`, or if an array is not finite."""
    try:
        return msgspec.msgpack.decode(packed, type=kind, dec_hook=_unpack_array)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from error


def _pack_array(array: NDArray[Any]) -> tuple[int, tuple[int, ...], bool, bytes]:
    """Of a symmetric matrix, half is enough."""
    half = array.ndim == 2 and np.array_equal(array, array.T)
    entries = array[np.tri(len(array), dtype=np.bool_)] if half else array
    return _TYPES.index(array.dtype.str), array.shape, half, entries.tobytes()


def _unpack_array(_: type, packed: Any) -> NDArray[Any]:
    kind, shape, half, data = packed
    entries = np.frombuffer(data, dict(enumerate(_TYPES)).get(kind))
    if not np.isfinite(entries).all():
        raise ValueError("an array is not finite")
    if not half:
        return entries.reshape(shape).copy()
    array = np.empty(shape, entries.dtype)
    lower = np.tri(len(array), dtype=np.bool_)
    array[lower] = array.T[lower] = entries
    return array
