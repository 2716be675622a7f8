"""The client's types say what the service's OpenAPI document says."""

import msgspec
import pytest

from nextact_client import answers, requests
from nextact_storage.log.events import Feedback

JSON_TYPES = {"null", "boolean", "integer", "number", "string", "array", "object"}
POSITIONAL = {"SelectRequest": {"messages", "candidates"}, "FeedbackRequest": {"decision_id"}}


@pytest.fixture(scope="module")
def service(api):
    return api.get("/openapi.json").json()["components"]["schemas"]


def allowed(schema, schemas, path=""):
    """Every (path, JSON type or constant) that a value of this schema may hold."""
    if "$ref" in schema:
        return allowed(schemas[schema["$ref"].rpartition("/")[2]], schemas, path)
    if "anyOf" in schema:
        return set().union(*(allowed(each, schemas, path) for each in schema["anyOf"]))
    kinds = {schema["type"]} if "type" in schema else {"string"} if "enum" in schema else JSON_TYPES
    found = {(path, kind) for kind in kinds | ({"integer"} if "number" in kinds else set())}
    inner = {f".{name}": each for name, each in schema.get("properties", {}).items()}
    for step, key in (("[]", "items"), ("{}", "additionalProperties")):
        if isinstance(schema.get(key), dict):
            inner[step] = schema[key]
    return found.union(*(allowed(each, schemas, path + step) for step, each in inner.items()))


def of_client(kind):
    [schema], schemas = msgspec.json.schema_components([kind])
    return allowed(schema, schemas)


def paths(pairs):
    return {path for path, _ in pairs}


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (answers.SelectAnswer, "SelectAnswer"),
        (answers.FeedbackAnswer, "FeedbackAnswer"),
        (answers.TurnEvent, "LoggedTurn"),
    ],
)
def test_an_answer_has_the_same_fields_and_takes_every_value(service, ours, theirs):
    given, taken = allowed(service[theirs], service), of_client(ours)
    assert paths(given) == paths(taken)
    assert given <= taken


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(requests.SelectOptions, "SelectRequest"), (requests.FeedbackFields, "FeedbackRequest")],
)
def test_a_request_has_the_same_fields_and_only_values_that_are_taken(service, ours, theirs):
    fields = service[theirs]["properties"]
    named = {name: each for name, each in fields.items() if name not in POSITIONAL[theirs]}
    taken, given = allowed({"type": "object", "properties": named}, service), of_client(ours)
    assert paths(given) == paths(taken)
    # A feature that is None is dropped before it is checked.
    assert given - {(".features{}", "null")} <= taken


def test_the_statuses_and_the_streams_feedback_are_the_services(service):
    statuses = service["FeedbackAnswer"]["properties"]["status"]["enum"]
    assert set(statuses) == set(answers.Status.__args__)
    assert set(Feedback.__struct_fields__) <= set(answers.FeedbackEvent.__struct_fields__)
