"""Bytes to checked values, within the limits."""

import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import msgspec
from pydantic import BaseModel, ValidationError

from nextact_service.errors import Invalid, TooLarge
from nextact_service.input.fields import clean

MAX_BYTES = 16 << 20
MAX_DEPTH = 64
_MOST_ERRORS = 10
_GZIP = b"\x1f\x8b"
_CAUSES = {
    "extra_forbidden": "is not a known field",
    "missing": "is required",
    "model_type": "must be a JSON object",
    "dict_type": "must be a JSON object",
}


def too_large(what: str) -> TooLarge:
    return TooLarge(f"{what} is larger than the limit of {MAX_BYTES >> 20} MiB")


def parse_json(data: bytes) -> Any:
    try:
        try:
            value = msgspec.json.decode(data)
        except ValueError:
            # Slower, but it takes NaN and lone surrogates, so their field can be named or mended.
            value = json.loads(data)
    except RecursionError:
        raise _too_deep() from None
    except UnicodeDecodeError as error:
        raise Invalid(f"not UTF-8: byte {error.start} cannot be read") from None
    except ValueError as error:
        raise Invalid(f"not JSON: {error}") from None
    if data.count(b"[") + data.count(b"{") > MAX_DEPTH:
        _check_depth(value)
    return value


def validate[Model: BaseModel](model: type[Model], value: object) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise invalid(error.errors(include_url=False, include_input=False)) from None


def invalid(errors: Iterable[Mapping[str, Any]]) -> Invalid:
    """Names the fields in pydantic's errors. Values are left out: they may be huge or private."""
    causes: dict[str, str] = {}
    for error in errors:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in error["loc"])
        cause = _CAUSES.get(error["type"]) or error["msg"].removeprefix("Value error, ")
        causes.setdefault(clean("".join(steps).removeprefix(".")) or "body", clean(cause))
        if len(causes) == _MOST_ERRORS:
            break
    return Invalid.fields(causes)


@contextmanager
def unzipped(stream: io.BufferedReader) -> Iterator[io.BufferedIOBase]:
    """The stream's content, whether or not it is gzipped. It is inflated only as it is read."""
    try:
        yield gzip.GzipFile(fileobj=stream) if stream.peek(2)[:1] == _GZIP[:1] else stream
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise Invalid(f"the gzip stream is broken: {error}") from None


def inflate(data: bytes) -> bytes:
    if not data.startswith(_GZIP):
        return data
    with unzipped(io.BufferedReader(io.BytesIO(data))) as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise too_large("the body")
    return data


def _too_deep() -> Invalid:
    return Invalid(f"nested more than {MAX_DEPTH} levels deep")


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = [each for each in level if isinstance(each, dict | list)]
        if not nested:
            return
        level = [v for each in nested for v in (each.values() if isinstance(each, dict) else each)]
    raise _too_deep()
