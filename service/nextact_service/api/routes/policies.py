"""Policies and their versions."""

import time

from fastapi import APIRouter

from nextact_service import policies
from nextact_service.api.bodies import JsonRoute
from nextact_service.api.state import Db, PathName
from nextact_service.policies import PolicyChange, PolicyList, PolicyView, PromoteRequest

router = APIRouter(prefix="/v1/policies", tags=["policies"], route_class=JsonRoute)


@router.get("")
def list_policies(database: Db) -> PolicyList:
    return policies.list_policies(database)


@router.post("/{name:path}/promote")
def promote(name: PathName, body: PromoteRequest, database: Db) -> PolicyView:
    """Makes a version live, without a restart."""
    return policies.promote(database, name, body.version, time.time())


@router.post("/{name:path}/rollback")
def roll_back(name: PathName, database: Db) -> PolicyView:
    """Goes back to the version before, and holds automatic promotion until a person promotes."""
    return policies.roll_back(database, name, time.time())


@router.get("/{name:path}")
def read_policy(name: PathName, database: Db) -> PolicyView:
    return policies.read_policy(database, name)


@router.patch("/{name:path}")
def change_policy(name: PathName, body: PolicyChange, database: Db) -> PolicyView:
    return policies.change(database, name, body)
