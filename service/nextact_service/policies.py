"""Looking at policies, changing their settings, promoting and rolling back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec.structs import asdict, replace
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from nextact_models.dialogue.filters import FilterName
from nextact_service.errors import Conflict, Invalid, NotFound
from nextact_service.input.fields import Id, Index, Strict, Text
from nextact_service.logs.exporting import moment
from nextact_service.serving.propagation import wait_until_served
from nextact_service.training.examples import with_examples
from nextact_storage import policies as store
from nextact_storage.database import Database
from nextact_storage.log.head import read_head
from nextact_storage.policies import STARTER, Policy, Promotion

BUILT_IN = ("starter", "confidence", "first", "random")
BY_HAND = "promoted by hand"


def _plain_name(name: str) -> str:
    if "@" in name:
        raise ValueError('must not hold "@", which comes before a version')
    return name


Name = Annotated[Id, AfterValidator(_plain_name)]
Reference = Annotated[Text, Field(min_length=1, max_length=300)]
Promote = Literal["auto", "always", "never"]
Weight = Annotated[float, Field(ge=0, le=1e9)]


class ObjectiveChange(Strict):
    reward: Weight | None = None
    cost: Weight | None = None
    rating: Weight | None = None
    discount: float | None = Field(None, ge=0, le=1)


class PolicyChange(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"max_exploration": 0.1}]})

    online: bool | None = Field(None, description="Whether feedback moves it between trainings.")
    retrain: bool | None = Field(None, description="Whether it retrains as the log grows.")
    promote: Promote | None = None
    max_exploration: float | None = Field(None, ge=0, le=1)
    filter: FilterName | None = None
    objective: ObjectiveChange | None = None


class PromoteRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"version": 1}]})

    version: Index


class VersionView(BaseModel):
    version: int
    live: bool
    created_at: datetime
    request: dict[str, Any]
    report: dict[str, Any]


class PromotionView(BaseModel):
    version: int
    action: str
    reason: str
    time: datetime


class PolicyView(BaseModel):
    name: str
    built_in: bool
    live: int = Field(STARTER, description="The version that serves. 0 is the one shipped.")
    earlier: list[int] = Field([], description="Those live before. A rollback takes the last.")
    held: bool = Field(False, description="A rollback holds automatic promotion.")
    online: bool = False
    retrain: bool = False
    promote: Promote = "never"
    max_exploration: float | None = None
    filter: FilterName | None = None
    objective: dict[str, float] | None = None
    versions: list[VersionView] = []
    promotions: list[PromotionView] = []


class PolicyList(BaseModel):
    policies: list[PolicyView]


def split(reference: str) -> tuple[str, int | None]:
    """`name` or `name@version`."""
    name, at, version = reference.partition("@")
    if at and not (version.isascii() and version.isdigit() and len(version) < 10):
        raise NotFound(f"policy: {reference!r} is neither a name nor name@version")
    return name, int(version) if at else None


def check_exists(connection: Connection, name: str, version: int | None = None) -> None:
    if name not in BUILT_IN and name not in store.read_policies(connection):
        raise NotFound(f"policy: there is none named {name!r}")
    if version and version > store.last_versions(connection).get(name, STARTER):
        raise NotFound(f"version: the policy {name!r} has no version {version}")


def check_policy(connection: Connection, field: str, reference: str) -> None:
    """For a policy that a request's body names."""
    try:
        check_exists(connection, *split(reference))
    except NotFound as error:
        raise Invalid.fields({field: error.detail.partition(": ")[2]}) from None


def list_policies(database: Database) -> PolicyList:
    with database.read() as connection:
        trained = [_view(connection, each) for each in store.read_policies(connection).values()]
    return PolicyList(policies=trained + [PolicyView(name=n, built_in=True) for n in BUILT_IN])


def read_policy(database: Database, name: str) -> PolicyView:
    if name in BUILT_IN:
        return PolicyView(name=name, built_in=True)
    with database.read() as connection:
        check_exists(connection, name)
        view = _view(connection, store.read_policies(connection)[name])
    for version in view.versions:
        if version.live:
            version.report = with_examples(database, version.report)
    return view


def change(database: Database, name: str, changes: PolicyChange) -> PolicyView:
    given = changes.model_dump(exclude_none=True)
    with _editing(database, name) as (_, policy):
        objective = replace(policy.objective, **given.pop("objective", {}))
        if objective != policy.objective or given.get("filter", policy.filter) != policy.filter:
            policy.generation += 1
        if objective != policy.objective:
            policy.objective, policy.trained_signals = objective, 0
        for setting, value in given.items():
            setattr(policy, setting, value)
    return read_policy(database, name)


def promote(database: Database, name: str, version: int, now: float) -> PolicyView:
    with _editing(database, name) as (connection, policy):
        check_exists(connection, name, version)
        policy.held = False
        if version != policy.live:
            go_live(connection, policy, version, BY_HAND, now)
    return read_policy(database, name)


def roll_back(database: Database, name: str, now: float) -> PolicyView:
    with _editing(database, name) as (connection, policy):
        if not policy.earlier:
            raise Conflict(f"the policy {name!r} has no earlier version to go back to")
        reason = f"rolled back by hand from version {policy.live}"
        policy.live, policy.held = policy.earlier.pop(), True
        # What was learned online may be the very reason for the rollback, so it is not relearned.
        policy.generation += 1
        policy.learn_from = read_head(connection).position
        store.add_promotion(connection, name, Promotion(policy.live, "rolled back", reason, now))
    return read_policy(database, name)


def go_live(connection: Connection, policy: Policy, version: int, reason: str, now: float) -> None:
    """Changes `policy`, which the caller saves."""
    policy.earlier.append(policy.live)
    policy.live = version
    policy.generation += 1
    policy.learn_from = store.trained_to(connection, policy.name, version)
    store.add_promotion(connection, policy.name, Promotion(version, "promoted", reason, now))


def refuse_built_in(name: str) -> None:
    if name in BUILT_IN:
        raise Conflict(f"policy: {name!r} is built in, and cannot be changed or trained")


@contextmanager
def _editing(database: Database, name: str) -> Iterator[tuple[Connection, Policy]]:
    refuse_built_in(name)
    with database.write() as connection:
        check_exists(connection, name)
        policy = store.read_policies(connection)[name]
        yield connection, policy
        store.save_policy(connection, policy)
    wait_until_served(database)


def _view(connection: Connection, policy: Policy) -> PolicyView:
    versions = [
        VersionView(
            version=each.number,
            live=each.number == policy.live,
            created_at=moment(each.created_at),
            request=each.request,
            report=each.report,
        )
        for each in store.read_versions(connection, policy.name)
    ]
    promotions = [
        PromotionView(**asdict(each) | {"time": moment(each.time)})
        for each in store.read_promotions(connection, policy.name)
    ]
    fields = asdict(policy) | {"objective": asdict(policy.objective)}
    return PolicyView(**fields, built_in=False, versions=versions, promotions=promotions)
