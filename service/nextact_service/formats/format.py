"""What an importer is, and how one is found for a record."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Set
from functools import cache, lru_cache
from typing import NamedTuple

from nextact_service import formats
from nextact_service.logs.documents import Json


class Format(NamedTuple):
    name: str
    shapes: tuple[Set[str], ...]
    """A record is of this format if it has all the keys of one shape. The largest shape wins."""
    reads: Set[str]
    """Its other keys that are used. The rest are reported as ignored."""
    convert: Callable[[Json], Iterable[Json]]
    """To dialogues in our own form, which are checked afterwards. It may raise `Invalid`."""


@cache
def known_formats() -> list[Format]:
    names = (f"{formats.__name__}.{each.name}" for each in pkgutil.iter_modules(formats.__path__))
    modules = map(importlib.import_module, names)
    return [module.FORMAT for module in modules if hasattr(module, "FORMAT")]


@lru_cache(maxsize=64)
def recognise(keys: frozenset[str]) -> tuple[Format, Set[str]] | None:
    """The format of a record with these keys, and the keys that it does not use."""
    fits = [(each, shape) for each in known_formats() for shape in each.shapes if shape <= keys]
    if not fits:
        return None
    found, _ = max(fits, key=lambda fit: len(fit[1]))
    return found, keys.difference(found.reads, *found.shapes)
