"""Select: score the candidates, draw one, and say what is to be logged."""

import math
import random
from bisect import bisect_right
from collections.abc import Sequence
from hashlib import blake2b
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import structlog
from pydantic import BaseModel, ConfigDict, Field

from nextact_models.dialogue.history import PolicyRef
from nextact_models.dialogue.situation import Candidate, Choice, Message, Situation
from nextact_service.errors import Conflict, Invalid
from nextact_service.experiments.routing import Route
from nextact_service.explaining import Explanation, explain
from nextact_service.input.chat import (
    ChatMessage,
    Offer,
    Offers,
    from_candidate,
    to_candidate,
    to_message,
)
from nextact_service.input.fields import FeatureMap, Id, Index, Probability, Strict, Text
from nextact_service.logs.documents import ArmName, PolicyName, Score
from nextact_service.logs.exporting import scores
from nextact_service.policies import split
from nextact_storage.log.appending import Decision, Receipt, Refusal
from nextact_storage.log.events import Decided, Feedback
from nextact_storage.policies import DEFAULT

if TYPE_CHECKING:
    from nextact_models.policy.protocol import Policy

_log = structlog.get_logger()
_canonical = msgspec.json.Encoder(order="sorted").encode
_ONLY_TURN = Feedback(end=True)

_EXAMPLE: dict[str, Any] = {
    "dialogue_id": "d1",
    "messages": [{"role": "user", "content": "My parcel never came"}],
    "candidates": [
        "Sorry to hear that!",
        {"text": "What is your order number?", "source": "faq", "confidence": 0.7},
    ],
}


class SelectRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    messages: list[ChatMessage] = Field(
        default_factory=list, description="The history or its tail."
    )
    candidates: Offers
    dialogue_id: Id | None = Field(None, description="Left out, the dialogue has one turn.")
    decision_id: Id | None = Field(None, description="Makes a retry get the first answer.")
    replaces: Id | None = Field(None, description="The decision that this one supersedes.")
    user_id: Id | None = None
    features: FeatureMap | None = None
    policy: Text | None = Field(None, max_length=300, description="A name, or `name@version`.")
    explore: bool | None = Field(True, description="`false` takes the best candidate.")
    dry_run: bool | None = Field(False, description="`true` scores and logs nothing.")
    sent: Index | None = Field(None, description="Shadow mode: what the bot sends regardless.")
    sent_probability: Probability | None = None
    explain: bool | None = Field(False, description="`true` adds an `explanation`.")


class SelectAnswer(BaseModel):
    decision_id: str
    dialogue_id: str
    turn: int | None = Field(description="Null unless the decision is known to be logged.")
    index: int
    candidate: Offer
    probability: float
    scores: list[Score]
    abstract_state: str | None
    policy: PolicyName
    experiment: ArmName | None
    fallback: str | None = Field(description="Why the policy could not be used, if it could not.")
    logged: bool
    explanation: Explanation | None = Field(None, description="Present if it was asked for.")


class Served(NamedTuple):
    """A policy, ready to choose."""

    policy: Policy | None
    """None: it is in the database, which cannot be reached."""
    ref: PolicyRef
    exploration: float


class Question(NamedTuple):
    """A checked request, on its way to a policy."""

    request: SelectRequest
    decision_id: str
    dialogue_id: str
    messages: list[Message]
    candidates: list[Candidate]
    served: Served
    route: Route

    def situation(self) -> Situation:
        return Situation.of(self.messages, self.candidates, self.request.features)


def unavailable(reference: str | None) -> Served:
    return Served(None, PolicyRef(*split(reference or DEFAULT)), 0.0)


def identify(request: SelectRequest, now: float) -> tuple[str, str]:
    """The ids of the decision and of its dialogue."""
    # Ids that sort by time keep the newest part of their index in one page.
    decision_id = request.decision_id or f"{int(now * 1000):012x}{random.getrandbits(80):020x}"
    return decision_id, request.dialogue_id or decision_id


def ask(request: SelectRequest, ids: tuple[str, str], served: Served, route: Route) -> Question:
    candidates = list(map(to_candidate, request.candidates))
    if not any(candidate.eligible for candidate in candidates):
        raise Invalid.fields({"candidates": "none is eligible: each is blank or excluded"})
    if request.sent is not None and request.sent >= len(candidates):
        cause = f"must be less than {len(candidates)}, the number of candidates"
        raise Invalid.fields({"sent": cause})
    if request.sent is None and request.sent_probability is not None:
        raise Invalid.fields({"sent_probability": "needs `sent`"})
    messages = list(map(to_message, request.messages))
    return Question(request, *ids, messages, candidates, served, route)


def decide(questions: Sequence[Question], now: float) -> list[Decision]:
    """One forward pass for each policy that is asked."""
    groups: dict[int, list[Question]] = {}
    for question in questions:
        groups.setdefault(id(question.served.policy), []).append(question)
    choices = {key: iter(_choose(group)) for key, group in groups.items()}
    return [_decision(each, next(choices[id(each.served.policy)]), now) for each in questions]


def answer(question: Question, decision: Decision, receipt: Receipt) -> dict[str, Any]:
    """The fields of `SelectAnswer`. What is stored wins over what was just drawn."""
    if isinstance(receipt, Refusal):
        raise Conflict(f"{receipt.field}: {receipt.cause}")
    logged = isinstance(receipt, Decided)
    decided = receipt if isinstance(receipt, Decided) else decision.decided
    choice, index = decided.choice, decided.index
    assert choice is not None
    assert index is not None
    fields: dict[str, Any] = {
        "decision_id": decision.id,
        "dialogue_id": decision.dialogue_id,
        "turn": decided.turn if logged else None,
        "index": index,
        "candidate": from_candidate(decided.candidates[index]),
        "probability": choice.probabilities[index],
        "scores": scores(choice),
        "abstract_state": choice.abstract_state,
        "policy": decided.policy,
        "experiment": decided.experiment,
        "fallback": decided.fallback,
        "logged": logged,
    }
    if question.request.explain:
        policy = None if decision.decided.fallback else question.served.policy
        explanation = policy and explain(policy, question.situation())
        fields["explanation"] = explanation and explanation.model_dump(mode="json")
    return fields


def _choose(questions: Sequence[Question]) -> Sequence[Choice | str]:
    """Each question's choice, or the reason why there is none."""
    policy = questions[0].served.policy
    if policy is None:
        return ["the policy could not be loaded from the database"] * len(questions)
    situations = [question.situation() for question in questions]
    # In shadow mode nobody sees the pick, so exploring would only blur the rate of agreement.
    caps = [
        0.0 if q.request.explore is False or q.request.sent is not None else q.served.exploration
        for q in questions
    ]
    try:
        choices = policy.choose(situations, caps)
    except Exception as error:
        if len(questions) > 1:
            return [choice for question in questions for choice in _choose([question])]
        _log.exception("the policy failed", policy=questions[0].served.ref.name)
        return [f"the policy failed with {type(error).__name__}"]
    return [choice if _is_sound(choice) else "the scores were not finite" for choice in choices]


def _is_sound(choice: Choice) -> bool:
    finite = math.isfinite(sum(choice.values) + sum(choice.uncertainties))
    return finite and abs(sum(choice.probabilities) - 1.0) < 1e-4


def _decision(question: Question, choice: Choice | str, now: float) -> Decision:
    request, candidates = question.request, question.candidates
    fallback = None
    if isinstance(choice, str):
        fallback, choice = choice, _first_eligible(candidates)
    index = _draw(choice.probabilities, question.decision_id)
    shadow = request.sent is not None
    decided = Decided(
        candidates=candidates,
        features=request.features or None,
        choice=choice,
        index=index,
        sent=request.sent if shadow else index,
        shadow=shadow,
        probability=request.sent_probability if shadow else choice.probabilities[index],
        policy=question.served.ref,
        experiment=question.route.arm,
        phase=question.route.phase,
        fallback=fallback,
        replaces=request.replaces,
        request=request.decision_id and _fingerprint(question),
        feedback=None if request.dialogue_id else _ONLY_TURN,
    )
    ids = question.decision_id, question.dialogue_id, request.user_id
    return Decision(*ids, now, question.messages, decided, request.decision_id is not None)


def _first_eligible(candidates: Sequence[Candidate]) -> Choice:
    first = next(index for index, candidate in enumerate(candidates) if candidate.eligible)
    zeros = [0.0] * len(candidates)
    return Choice(zeros, zeros, [float(index == first) for index in range(len(candidates))])


def _draw(probabilities: Sequence[float], decision_id: str) -> int:
    """Seeded by the id, so that a retry draws the same wherever it lands."""
    digest = blake2b(decision_id.encode(), digest_size=6, person=b"draw").digest()
    totals = list(accumulate(probabilities))
    return bisect_right(totals, int.from_bytes(digest) / 2**48 * totals[-1])


def _fingerprint(question: Question) -> str:
    request = question.request
    fields = (
        (question.messages, question.candidates, request.features or None),
        (request.dialogue_id, request.user_id, request.replaces, request.policy),
        (request.explore is not False, request.sent, request.sent_probability),
    )
    return blake2b(_canonical(fields), digest_size=12).hexdigest()
