"""Finds the header of a CSV file, and with it the separator and the meaning of each column."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from nextact_service.errors import Invalid
from nextact_service.formats.cells import COLUMNS, ON_REQUEST, REQUIRED, REST

_LINES_SEARCHED = 100
_SEPARATORS = ",;\t|"
_NOISE = re.compile(r"[\W_]+")


class Header(NamedTuple):
    line: int
    separator: str
    padded: bool
    """A space follows each separator."""
    names: list[str]
    places: dict[str, int]
    """Where each of our columns is."""

    @property
    def ours(self) -> bool:
        return REST in self.places

    @property
    def ignored(self) -> list[str]:
        used = set(self.places.values())
        return [name for place, name in enumerate(self.names) if name and place not in used]


def find_header(lines: Sequence[str], mapped: Mapping[str, str]) -> Header:
    """The first line that has the required columns. Titles and empty rows may come before it."""
    nearest = None
    for header in _readings(lines, mapped):
        if header.places.keys() >= {*REQUIRED, *mapped}:
            keys = [_key(name) for name in header.names]
            for column, place in header.places.items():
                if keys.count(keys[place]) > 1:
                    raise Invalid(f"line {header.line}: two columns could be `{column}`")
            return header
        if nearest is None or _likeness(header) > _likeness(nearest):
            nearest = header
    if nearest is None or len(nearest.names) < 2:
        raise Invalid(f"neither JSON, nor CSV with the columns {', '.join(REQUIRED)}")
    column = next(name for name in (*mapped, *REQUIRED) if name not in nearest.places)
    names = ", ".join(name[:40] for name in nearest.names[:30])
    raise Invalid(
        f"no column is called `{mapped.get(column, column)}`: line {nearest.line} has {names}. "
        f"Say which one it is with --column {column}=NAME"
    )


def _readings(lines: Sequence[str], mapped: Mapping[str, str]) -> Iterator[Header]:
    for number, line in enumerate(lines[:_LINES_SEARCHED], 1):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                [cells] = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
                names = [cell.strip() for cell in cells]
                yield Header(
                    number, separator, f"{separator} " in line, names, _places(names, mapped)
                )


def _places(names: list[str], mapped: Mapping[str, str]) -> dict[str, int]:
    at = {_key(name): place for place, name in enumerate(names)}
    taken = {_key(name) for name in mapped.values()}
    wanted = [name for name in COLUMNS if REST in at or name not in ON_REQUEST]
    keys = {name: _key(name) for name in wanted if _key(name) not in taken}
    keys |= {column: _key(name) for column, name in mapped.items()}
    return {column: at[key] for column, key in keys.items() if key in at}


def _likeness(header: Header) -> tuple[int, bool]:
    return len(header.places), len(list(filter(None, header.names))) >= len(REQUIRED)


def _key(name: str) -> str:
    """`Dialogue ID`, `dialogue-id` and `dialogueId` are one name."""
    return _NOISE.sub("", name).casefold() or name
