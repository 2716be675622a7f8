"""Tells what a file holds, and reads it as dialogues in our own form."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import PurePath

from nextact_service.errors import Invalid
from nextact_service.formats.csv_header import find_header
from nextact_service.formats.csv_import import Table
from nextact_service.formats.format import known_formats, recognise
from nextact_service.formats.messages import ROLES, SAYS, unknown_role
from nextact_service.formats.records import Record, json_lines, json_values, text_lines
from nextact_service.input.parsing import MAX_BYTES, parse_json, too_large
from nextact_service.logs.documents import Document, Json, check_spelling
from nextact_service.logs.importing import Found

_OUR_KEYS = frozenset(Document.model_fields)
_MOST_NAMES = 50
_HEAD_CHARACTERS = 1 << 16
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_OPEN_ARRAY = re.compile(r"\s*+\[\s*+([\[\]{]|$)")
_OPEN_OBJECT = re.compile(r"\s*+\{[^\r\n]*+(?<!\})[\r\n]\s*+\S")
_WHOLE_OBJECT = re.compile(r'\{ ?"\w+": ?.*\}\s*+$')


@dataclass(frozen=True)
class Hints:
    """What a file cannot say about itself."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """Our name to the file's, for a CSV column."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The file's name, in lower case, to ours."""
    encoding: str = "utf-8"
    decimal: str | None = None


class Reading:
    """Iterates over one file's dialogues, and keeps what it has understood so far."""

    def __init__(self, stream: io.BufferedReader, name: str, hints: Hints) -> None:
        self._stream, self._hints = stream, hints
        self._suffix = PurePath(name.lower().removesuffix(".gz")).suffix
        self.layout = ""
        self.formats: Counter[str] = Counter()
        self.columns: dict[str, str] = {}
        self.ignored: set[str] = set()
        """Fields and columns that were not read."""

    def __iter__(self) -> Iterator[Found]:
        try:
            with text_lines(self._stream, self._hints.encoding) as lines:
                yield from self._read(lines)
        except UnicodeError as error:
            raise Invalid(f"not {self._hints.encoding}: {error}") from None

    def _read(self, lines: Iterator[str]) -> Iterator[Found]:
        head = _head(lines)
        text, whole = "".join(head), chain(head, lines)
        if "\0" in text[:8]:
            advice = "save a workbook as CSV UTF-8; for UTF-16, use --encoding utf-16"
            raise Invalid(f"not UTF-8 text: {advice}")
        has_lines = self._suffix not in (".csv", ".tsv") and any(map(_WHOLE_OBJECT.match, head))
        if _OPEN_ARRAY.match(text) or (_OPEN_OBJECT.match(text) and not has_lines):
            self.layout = "JSON"
            yield from self._from_values(json_values(whole))
        elif has_lines or text.lstrip()[:1] in ("", "{") or self._suffix in _JSON_SUFFIXES:
            self.layout = "JSON Lines"
            yield from self._from_values((record, False) for record in json_lines(whole))
        else:
            yield from self._from_table(head, whole)

    def _from_table(self, head: list[str], lines: Iterable[str]) -> Iterator[Found]:
        header = find_header(head, self._hints.columns)
        self.layout = f"CSV separated by {header.separator!r}, header on line {header.line}"
        self.columns = {column: header.names[place] for column, place in header.places.items()}
        self.ignored.update(header.ignored[:_MOST_NAMES])
        for found in Table(header, self._hints.roles, self._hints.decimal).dialogues(lines):
            self.formats["csv"] += 1
            yield found

    def _from_values(self, values: Iterable[tuple[Record, bool]]) -> Iterator[Found]:
        for line, value, size in _gathered(values):
            try:
                if isinstance(value, Invalid):
                    raise value
                dialogues, foreign = self._convert(value)
            except Invalid as problem:
                yield Found(line, problem)
                continue
            for dialogue in dialogues:
                yield Found(line, dialogue, size // len(dialogues), foreign)

    def _convert(self, value: object) -> tuple[list[Json], bool]:
        if isinstance(value, list):
            value = {"messages": value}
        if not isinstance(value, dict):
            raise Invalid("a record must be a JSON object")
        if _is_ours(value):
            self.formats["nextact"] += 1
            return [self._recast(value)], False
        record = {key.lower(): each for key, each in value.items() if each is not None}
        recognised = recognise(frozenset(record))
        if recognised is None:
            keys = ", ".join(key[:40] for key in list(value)[:10]) or "no key"
            names = ", ".join(each.name for each in known_formats())
            raise Invalid(f"has no `messages` and is in no known format ({names}): it has {keys}")
        found, unused = recognised
        try:
            check_spelling(sorted(unused) if "messages" in record else (), _OUR_KEYS - {"id"})
        except ValueError as error:
            raise Invalid(str(error)) from None
        dialogues = [self._recast(each) for each in found.convert(record)]
        for dialogue in dialogues:
            roles = {message["role"] for message in dialogue["messages"]}
            any_role = "messages" in record and "assistant" in roles  # As in a select.
            if not any_role and (others := roles.difference(ROLES)):
                raise unknown_role(min(others))
        self.formats[found.name] += 1
        if len(self.ignored) < _MOST_NAMES:
            self.ignored.update(key[:40] for key in sorted(unused)[:_MOST_NAMES])
        return dialogues, True

    def _recast(self, dialogue: Json) -> Json:
        roles = self._hints.roles
        for message in dialogue["messages"] if roles else ():
            message["role"] = roles.get(message["role"].lower(), message["role"])
        return dialogue


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [next(lines, "").removeprefix("\ufeff")], 0
    while (size := size + len(head[-1])) < _HEAD_CHARACTERS and (line := next(lines, "")):
        head.append(line)
    return list(filter(None, head))


def _is_ours(record: Json) -> bool:
    """Our form keeps roles as they are. `human` or `bot` is another's, unless we exported it."""
    messages = record.get("messages")
    if not (isinstance(messages, list) and record.keys() <= _OUR_KEYS):
        return False
    return all(
        isinstance(each, dict)
        and isinstance(role := each.get("role"), str)
        and ("ended" in record or ROLES.get(role.lower()) == role.lower())
        and not each.keys().isdisjoint(SAYS)
        for each in messages
    )


def _gathered(values: Iterable[tuple[Record, bool]]) -> Iterator[tuple[int, object, int]]:
    """Parsed records with their lines and sizes. An array of bare messages is one record."""
    messages: list[object] = []
    start = size = 0
    for (line, data), first in values:
        try:
            value = parse_json(data)
        except Invalid as problem:
            value = problem
        if messages and first:
            yield start, messages, size
            messages = []
        if first and _is_message(value):
            start, size = line, 0
        elif not messages:
            yield line, value, len(data)
            continue
        messages.append(value)
        size += len(data)
        if size > MAX_BYTES:
            raise too_large(f"the list of messages on line {start}")
    if messages:
        yield start, messages, size


def _is_message(value: object) -> bool:
    """One with a dialogue's id is a row of a table, which must not be run into the others."""
    if not isinstance(value, dict) or not value.keys() & {"role", "from"}:
        return False
    return not any(key.endswith("_id") for key in value.keys() - {"tool_call_id"})
