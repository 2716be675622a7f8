"""A typed client of the nextact dialogue policy service, sync and async."""

from nextact_client.answers import Decision, FeedbackEvent, Score, TurnEvent
from nextact_client.blocking import Client, Dialogue
from nextact_client.client import AsyncClient
from nextact_client.dialogue import AsyncDialogue
from nextact_client.errors import NextactError, Refused, Unreachable
from nextact_client.requests import Candidate

__all__ = [
    "AsyncClient",
    "AsyncDialogue",
    "Candidate",
    "Client",
    "Decision",
    "Dialogue",
    "FeedbackEvent",
    "NextactError",
    "Refused",
    "Score",
    "TurnEvent",
    "Unreachable",
]
