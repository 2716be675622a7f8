"""Why a logged decision went as it did."""

from fastapi import APIRouter

from nextact_service.api.state import Db, PathId, TheDesk
from nextact_service.logs.recalling import LoggedExplanation, explain_logged

router = APIRouter(prefix="/v1/decisions", tags=["logs"])


@router.get("/{id:path}/explanation")
def explain_decision(decision_id: PathId, database: Db, desk: TheDesk) -> LoggedExplanation:
    """Each candidate's immediate and future value, and the states that it is likely to lead to."""
    return explain_logged(database, desk.catalog.load, decision_id)
