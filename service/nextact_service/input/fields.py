"""The values that requests and imports are made of."""

import json
import math
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

MAX_ID = 256
MAX_FEATURES = 1_000
MAX_AMOUNT = 1e15

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_NOT_IN_IDS = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_THUMBS = {"up": 5.0, "down": 1.0}


class Strict(BaseModel):
    """One of our own objects: a misspelt field is refused, and `true` is not a number."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def clean(value: Any) -> Any:
    """Replaces NUL and halves of surrogate pairs, which databases and UTF-8 cannot hold."""
    if not isinstance(value, str) or (value.isascii() and "\0" not in value):
        return value
    return _UNSTORABLE.sub("\ufffd", value)


def check_id(value: object) -> str:
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str):
        raise ValueError("must be a string or an integer")
    if not 0 < len(value) <= MAX_ID:
        raise ValueError(f"must have 1 to {MAX_ID} characters")
    if _NOT_IN_IDS.search(value):
        raise ValueError("must not hold control characters")
    if value in (".", ".."):
        raise ValueError('must not be "." or ".."')
    return value


def _label(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.lower() not in _THUMBS:
        raise ValueError('must be a number from 1 to 5, "up" or "down"')
    return _THUMBS[value.lower()]


def _feature(value: object) -> bool | int | float | str:
    if isinstance(value, str):
        return str(clean(value))
    if not isinstance(value, int | float):
        raise ValueError("must be a number, a string or a boolean")
    if not -1e308 <= value <= 1e308:
        raise ValueError("must be a finite number")
    return value if abs(value) < 2**63 else float(value)


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {name: each for name, each in value.items() if each is not None}
    return value


def _json_text(value: object) -> str | None:
    try:
        return None if value is None else json.dumps(value, allow_nan=False)
    except ValueError:
        raise ValueError("must not hold NaN or Infinity") from None


def _not_absurd(amount: float) -> float:
    if not math.fabs(amount) <= MAX_AMOUNT:
        raise ValueError(f"must lie within ±{MAX_AMOUNT:g}")
    return amount


Text = Annotated[str, BeforeValidator(clean)]
Id = Annotated[
    str,
    PlainValidator(
        check_id,
        json_schema_input_type=Annotated[str, Field(min_length=1, max_length=MAX_ID)] | int,
    ),
]
Index = Annotated[int, Field(ge=0, lt=2**31)]
Amount = Annotated[float, AfterValidator(_not_absurd)]
Probability = Annotated[float, Field(gt=0, le=1)]
Rating = Annotated[float, Field(ge=1, le=5)]
Label = Annotated[Rating, BeforeValidator(_label, json_schema_input_type=Rating | str)]
Payload = Annotated[str | None, PlainValidator(_json_text, json_schema_input_type=Any)]
_Feature = Annotated[
    bool | int | float | str, PlainValidator(_feature, json_schema_input_type=bool | float | str)
]
FeatureMap = Annotated[
    dict[Text, _Feature], Field(max_length=MAX_FEATURES), BeforeValidator(_without_nulls)
]
