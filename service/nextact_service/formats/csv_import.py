"""CSV with a row per message, as spreadsheets save it."""

import csv
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import groupby, islice
from operator import itemgetter

import msgspec

from nextact_service.errors import Invalid
from nextact_service.formats.cells import REST, unescape
from nextact_service.formats.csv_header import Header
from nextact_service.formats.messages import ROLES, unknown_role
from nextact_service.input.parsing import MAX_BYTES, parse_json, too_large
from nextact_service.logs.documents import Json
from nextact_service.logs.importing import Found

_Row = tuple[int, list[str]]
_UNREAD = re.compile("[\ud800-\udfff]")
_THOUSANDS = re.compile(r"[.,'\s]")
_GROUPED = re.compile(rf"[+-]?[1-9]\d{{0,2}}({_THOUSANDS.pattern}\d{{3}})+")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_NOTHING = frozenset({"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
_THUMBS = {"up": "up", "down": "down", "true": "up", "false": "down", "👍": "up", "👎": "down"}

csv.field_size_limit(MAX_BYTES)


class Table:
    def __init__(self, header: Header, roles: Mapping[str, str], decimal: str | None) -> None:
        self._header, self._decimal = header, decimal
        self._roles = {**({} if header.ours else ROLES), **roles}

    def dialogues(self, lines: Iterable[str]) -> Iterator[Found]:
        """Logs that are sorted by time interleave their dialogues, so rows are grouped on disk."""
        with closing(sqlite3.connect("")) as spool:
            spool.execute("CREATE TABLE rows (id TEXT, line INTEGER PRIMARY KEY, cells BLOB)")
            spool.executemany("INSERT INTO rows VALUES (?, ?, ?)", self._rows(lines))
            spool.execute("CREATE INDEX by_id ON rows (id, line)")
            grouped = spool.execute(
                "SELECT start, id, line, cells FROM "
                "(SELECT id, min(line) AS start FROM rows GROUP BY id) JOIN rows USING (id) "
                "ORDER BY start, line"
            )
            for (start, identity), stored in groupby(grouped, itemgetter(0, 1)):
                rows, size = [], 0
                for _, _, line, cells in stored:
                    if not identity:
                        yield Found(line, Invalid("dialogue_id: is empty; every row needs one"))
                        continue
                    rows.append((line, msgspec.msgpack.decode(cells)))
                    size += len(cells)
                    if size > MAX_BYTES:
                        raise too_large(f"the dialogue that starts on line {start}")
                if rows:
                    yield self._dialogue(identity, rows, size)

    def _rows(self, lines: Iterable[str]) -> Iterator[tuple[str, int, bytes]]:
        header = self._header
        reader = csv.reader(
            islice(_checked(lines), header.line, None),
            delimiter=header.separator,
            skipinitialspace=header.padded,
            strict=not header.padded,
        )
        place, line = header.places["dialogue_id"], header.line + 1
        try:
            for cells in reader:
                cells += [""] * (len(header.names) - len(cells))
                trimmed = [cell.strip() for cell in cells]
                if any(trimmed) and trimmed != header.names:
                    identity = cells[place] if header.ours else trimmed[place]
                    yield unescape(identity), line, msgspec.msgpack.encode(cells)
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            cause = "a cell that opens with a quote must end with one, and double those within"
            raise Invalid(f"line {line}: not CSV ({error}): {cause}") from None

    def _dialogue(self, identity: str, rows: list[_Row], size: int) -> Found:
        dialogue: Json = {"id": identity, "messages": []}
        lines = []
        for line, cells in rows:
            try:
                if message := self._row(cells, dialogue):
                    dialogue["messages"].append(message)
                    lines.append(line)
            except Invalid as problem:
                return Found(line, problem)
        if not lines:
            return Found(rows[0][0], Invalid("the row has neither a role nor content"))
        return Found(rows[0][0], dialogue, size, not self._header.ours, lines)

    def _row(self, cells: list[str], dialogue: Json) -> Json | None:
        """The row's message. What it says of the whole dialogue goes into `dialogue`."""
        header = self._header
        if any(map(str.strip, cells[len(header.names) :])):
            cause = f"has more cells than the header: a text with {header.separator!r} needs quotes"
            raise Invalid(f"the row {cause}")
        row = {column: unescape(cells[place]) for column, place in header.places.items()}
        if not header.ours:
            content = row["content"].replace("\r\n", "\n")
            row = {column: cell.strip() for column, cell in row.items()} | {"content": content}
        rating = self._number(row, "rating")
        if rating is not None and dialogue.setdefault("rating", rating) != rating:
            raise Invalid("rating: a dialogue has one; a score for each reply is its `label`")
        message = _rest(row.get(REST))
        if "ended" in message:
            dialogue["ended"] = message.pop("ended")
        message |= {name: row[name] for name in ("content", "source", "time") if row.get(name)}
        label = _THUMBS.get(row.get("label", "").lower()) or self._number(row, "label")
        numbers = {"label": label, "reward": self._number(row, "reward")}
        message |= {name: number for name, number in numbers.items() if number is not None}
        if not (row["role"] or message):
            return None
        role = self._roles.get(row["role"].lower(), row["role"] if header.ours else None)
        if role is None:
            raise unknown_role(row["role"])
        # Where the column names each speaker, the assistant's rows name an agent.
        if row.get("user_id") and (role == "user" or header.ours):
            dialogue.setdefault("user_id", row["user_id"])
        if role != "assistant" and message.get("reward") == 0:
            del message["reward"]  # A column filled with zeros says nothing.
        return message | {"role": role}

    def _number(self, row: Mapping[str, str], column: str) -> float | None:
        cell = row.get(column, "").strip().replace("−", "-")
        if cell.lower() in _NOTHING:
            return None
        decimal = self._decimal or ("," if cell.rfind(",") > cell.rfind(".") else ".")
        unsure = not self._decimal and (decimal == "," or self._header.separator == ";")
        if unsure and column == "reward" and _AMBIGUOUS.fullmatch(cell):
            advice = "say which mark is the decimal one, with --decimal . or --decimal ,"
            raise Invalid(f"reward: {cell!r} can be read in two ways: {advice}")
        whole, mark, fraction = cell.partition(decimal)
        if _GROUPED.fullmatch(whole):
            whole = _THOUSANDS.sub("", whole)
        number = f"{whole}.{fraction}" if mark else whole
        if not _NUMBER.fullmatch(number):
            raise Invalid(
                f"{column}: {cell[:40]!r} is not a plain number, such as 4 or 2{decimal}5"
            )
        return float(number)


def _checked(lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_BYTES:
            raise too_large(f"line {number}")
        if not line.isascii() and _UNREAD.search(line):
            advice = "save it as CSV UTF-8, or name its encoding, as in --encoding cp1252"
            raise Invalid(f"line {number} is not UTF-8: {advice}")
        yield line


def _rest(cell: str | None) -> Json:
    rest = parse_json(cell.encode()) if cell else {}
    if not isinstance(rest, dict):
        raise Invalid(f"{REST}: must be a JSON object, as the export wrote it")
    return rest
