"""Completes the OpenAPI document with an example of each answer."""

import json
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from nextact_service.api.problems import MEDIA_TYPE

_ANSWERS = Path(__file__).with_name("answers.json")
"""Examples by the name of their model. A test holds each against its schema."""


def install(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        return app.openapi_schema or _complete(generate())

    app.openapi = openapi  # type: ignore[method-assign]


def _complete(document: dict[str, Any]) -> dict[str, Any]:
    schemas, examples = document["components"]["schemas"], json.loads(_ANSWERS.read_bytes())
    for name, schema in schemas.items():
        if example := examples.get(name) or _list_of_one(schema, examples):
            schema["examples"] = [example]
    for operations in document["paths"].values():
        for operation in operations.values():
            for status in ("4XX", "5XX"):
                # FastAPI also lists a problem under the media type of the route's own answer.
                problem = operation["responses"][status]
                problem["content"] = {MEDIA_TYPE: problem["content"][MEDIA_TYPE]}
    return document


def _list_of_one(schema: dict[str, Any], examples: dict[str, Any]) -> dict[str, Any] | None:
    """For a model that only wraps a list of another."""
    match list(schema.get("properties", {}).items()):
        case [(field, {"items": {"$ref": reference}})]:
            item = examples.get(reference.rpartition("/")[2])
            return item and {field: [item]}
    return None
