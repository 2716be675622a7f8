"""The OpenAPI document is complete, and nothing that it suggests makes the server fail."""

import copy

import jsonschema_rs
import pytest
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from benchmarks.server import running
from tests.faults.calls import PATIENT, feedback, import_, labelled, select

ENDLESS = "/v1/turns/stream"


@pytest.fixture(scope="module")
def servers(postgres):
    """One on each database. They are this module's own, since anything may be done to them."""
    with (
        running(["--no-worker"], deadline_ms=PATIENT) as one,
        running(
            ["--no-worker"], deadline_ms=PATIENT, database_url=postgres.new_database()
        ) as other,
    ):
        for server in (one, other):
            import_(server.client, labelled(3))
            select(server.client, dialogue_id="d1")
            feedback(server.client, dialogue_id="d1", rating=4)
        yield one, other


@pytest.fixture(scope="module")
def document(servers):
    return servers[0].client.get("/openapi.json").json()


def resolved(document, schema):
    """The schema's alternatives, with references followed."""
    for each in schema.get("anyOf", [schema]):
        name = each.get("$ref", "").rpartition("/")[2]
        yield document["components"]["schemas"][name] if name else each


def is_typed(document, media_type, content):
    if media_type != "application/json":
        return "type" in content["schema"]
    return any("properties" in each for each in resolved(document, content["schema"]))


def has_example(document, content):
    holders = [content, *resolved(document, content["schema"])]
    return any(each.get("example") or each.get("examples") for each in holders)


def test_every_route_has_typed_models_and_an_example(document):
    lacking = []
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            answers = [a for code, a in operation["responses"].items() if code.startswith("2")]
            bodies = {"request": operation.get("requestBody"), "answer": answers[0]}
            for side, body in bodies.items():
                for media_type, content in body["content"].items() if body else ():
                    if not is_typed(document, media_type, content):
                        lacking.append(f"{method} {path}: a typed {side}")
                    if not has_example(document, content):
                        lacking.append(f"{method} {path}: an example {side}")
            assert list(operation["responses"]["4XX"]["content"]) == ["application/problem+json"]
    assert lacking == []


def test_every_example_fits_its_schema(document):
    for name, schema in document["components"]["schemas"].items():
        rooted = {"$ref": f"#/components/schemas/{name}", "components": document["components"]}
        for example in schema.get("examples", ()):
            jsonschema_rs.validate(rooted, example)


@pytest.mark.parametrize("mode", list(GenerationMode))
def test_generated_requests_get_no_5xx_on_either_database(servers, document, mode):
    document = copy.deepcopy(document)
    # One dialogue as JSON is one line of an import, and gets further than random text would.
    line = {"application/json": {"schema": {"$ref": "#/components/schemas/Document"}}}
    document["paths"]["/v1/dialogues"]["post"]["requestBody"]["content"] = line
    schema = schemathesis.openapi.from_dict(document)
    statuses = set()
    for result in schema.get_all_operations():
        operation = result.ok()
        takes_input = {"parameters", "requestBody"} & operation.definition.raw.keys()
        if operation.path == ENDLESS or not (takes_input or mode is GenerationMode.POSITIVE):
            continue

        @settings(max_examples=12, phases=[Phase.generate])
        @given(operation.as_strategy(mode))
        def send(case):
            for server in servers:
                response = case.call(base_url=server.url, timeout=120)
                case.validate_response(response, checks=[not_a_server_error])
                statuses.add(response.status_code)

        send()
    assert (200 if mode is GenerationMode.POSITIVE else 422) in statuses
    assert not any("exception" in server.log.read_text() for server in servers)
