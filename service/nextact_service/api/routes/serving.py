"""Select and feedback. `api.front` answers them ahead of FastAPI's routing, by the same calls."""

from fastapi import APIRouter, Request, Response

from nextact_service.api.bodies import JsonRoute, json_response
from nextact_service.api.state import TheDesk
from nextact_service.feedback import FeedbackAnswer, FeedbackRequest
from nextact_service.selecting import SelectAnswer, SelectRequest

router = APIRouter(prefix="/v1", tags=["serving"], route_class=JsonRoute)


@router.post("/select", response_model=SelectAnswer)
async def select(body: SelectRequest, request: Request, desk: TheDesk) -> Response:
    """Picks the candidate that leads to the best whole conversation, and logs the decision."""
    return json_response(await desk.select(body, len(await request.body())))


@router.post("/feedback", response_model=FeedbackAnswer)
async def feedback(body: FeedbackRequest, request: Request, desk: TheDesk) -> Response:
    """Records what came of a decision or a dialogue. It may come early, late or twice."""
    return json_response(await desk.feedback(body, len(await request.body())))
