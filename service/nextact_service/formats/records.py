"""The JSON values in a stream, one at a time: from JSON Lines, or from an array of any length."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from nextact_service.errors import Invalid
from nextact_service.input.parsing import MAX_BYTES, too_large, unzipped

Record = tuple[int, bytes]
"""The line on which a value starts, and the value, not yet parsed."""

_CHUNK = 1 << 16
_LOOKAHEAD = 16
"""A number, a word or an escape that is cut in two seems to end a little before the cut."""
_GAP = re.compile(r"[\s,\ufeff]*")
_find_end = json.JSONDecoder(parse_int=len, parse_float=len, strict=False).raw_decode


@contextmanager
def text_lines(stream: io.BufferedReader, encoding: str = "utf-8") -> Iterator[Iterator[str]]:
    """Lines with their ends. One that is past the limit comes in pieces, the first too long.

    A byte that cannot be read is kept as a surrogate, so that its line can be named.
    """
    with unzipped(stream) as content:
        text = io.TextIOWrapper(cast(BinaryIO, content), encoding, "surrogateescape", newline="")
        try:
            yield iter(lambda: text.readline(MAX_BYTES + 2), "")
        finally:
            text.detach()


def json_lines(lines: Iterable[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        data = _checked(line.rstrip("\r\n").removeprefix("\ufeff"), number)
        if data.strip():
            yield number, data


def json_values(lines: Iterator[str]) -> Iterator[tuple[Record, bool]]:
    """Values in a row, however they are laid out, with the items of arrays in their place.

    Each comes with whether it is the first of its array.
    """
    window = _Window(lines)
    inside = first = False
    while mark := window.peek():
        if mark == ("]" if inside else "["):
            inside = first = not inside
            window.take(window.at + 1)
        else:
            yield window.value(), first
            first = False
    if inside:
        raise Invalid(f"line {window.line}: the file ends before the array's `]`")


class _Window:
    """The unread text, of which no more is held than about twice the value at hand."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._text = ""
        self.at, self.line = 0, 1

    def peek(self) -> str:
        """The next character that is not a gap. Empty at the end."""
        while True:
            gap = _GAP.match(self._text, self.at)
            self.take(gap.end() if gap else self.at)
            if self.at < len(self._text) or not self._grow():
                return self._text[self.at : self.at + 1]

    def take(self, end: int) -> str:
        taken, self.at = self._text[self.at : end], end
        self.line += taken.count("\n")
        return taken

    def value(self) -> Record:
        line = self.line
        while True:
            try:
                _, end = _find_end(self._text, self.at)
                if end < len(self._text) - _LOOKAHEAD or not self._grow():
                    return line, _checked(self.take(end), line)
            except RecursionError:
                raise Invalid(f"line {line}: nested too deeply") from None
            except json.JSONDecodeError as error:
                near_end = error.pos > len(self._text) - _LOOKAHEAD
                cut = near_end or error.msg.startswith("Unterminated")
                if cut and len(self._text) - self.at > MAX_BYTES:
                    raise too_large(f"the record on line {line}") from None
                if not (cut and self._grow()):
                    where = line + self._text.count("\n", self.at, error.pos)
                    ended = not self._text[error.pos :].strip()
                    cause = "the file ends inside a record" if ended else error.msg
                    raise Invalid(f"line {where}: not JSON: {cause}") from None

    def _grow(self) -> bool:
        """Doubles what is unread, so that parsing a long value again and again stays linear."""
        pieces = [self._text[self.at :]]
        wanted = max(len(pieces[0]), _CHUNK)
        while wanted > 0 and (piece := next(self._lines, "")):
            pieces.append(piece)
            wanted -= len(piece)
        if len(pieces) > 1:
            self._text, self.at = "".join(pieces), 0
        return len(pieces) > 1


def _checked(text: str, line: int) -> bytes:
    data = text.encode(errors="surrogateescape")
    if len(data) > MAX_BYTES:
        raise too_large(f"line {line}")
    return data
