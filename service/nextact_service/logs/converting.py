"""From documents to the log's entries."""

from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b

import msgspec

from nextact_models.dialogue.history import ArmRef, PolicyRef
from nextact_models.dialogue.situation import Candidate, Choice, Message
from nextact_service.errors import Invalid
from nextact_service.input.chat import to_candidate, to_message
from nextact_service.logs.documents import Document, LoggedMessage
from nextact_storage.log.events import Decided, Ended, Entry, Feedback, Said

_OF_A_DECISION = ("decision_id", "candidates", "sent", "probability", "label", "reward", "cost")


class Namer:
    """Gives one file's dialogues the ids that they lack, and the same ones on every import.

    Equal dialogues are numbered, not merged: how often each happened is what learning weighs.
    """

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def name(self, document: Document) -> Document:
        if document.id is None:
            digest = _fingerprint(document)
            self._seen[digest] += 1
            count = self._seen[digest]
            document.id = digest if count == 1 else f"{digest}-{count}"
        return document


def renamed(document: Document) -> Document:
    """Under an id that no other dialogue has, and that the same document always gets."""
    return document.model_copy(update={"id": f"{document.id:.200}~{_fingerprint(document)}"})


def entries(document: Document, now: float) -> list[Entry]:
    """Of a document that has an id. `now` is its time only if none of its messages has one."""
    identity = document.id or ""
    times = (when.timestamp() for each in document.messages if (when := each.get("time")))
    continuation = Continuation(identity, document.user_id, next(times, now))
    found = continuation.entries(document.messages, start=0)
    return found + ending(document, identity, continuation.time)


def ending(document: Document, identity: str, now: float) -> list[Entry]:
    """An imported dialogue is over, unless it says that it is not."""
    ended = document.ended is not False
    if document.rating is not None:
        return [Entry(identity, None, now, Feedback(rating=document.rating, end=ended))]
    return [Entry(identity, None, now, Ended())] if ended else []


class Continuation:
    """Turns the messages of a document, from some point on, into entries."""

    def __init__(self, identity: str, user_id: str | None, time: float) -> None:
        self.identity, self.user_id = identity, user_id
        self.time = time
        """Of the last message that had one. What follows without one is taken to be as old."""
        self.stored = 0
        """How many messages the dialogue holds already."""
        self.unsaid: list[Message] = []
        """What the next entry must add to the transcript."""
        self.before: list[Message] | None = None
        """The messages so far, if they are not simply the stored transcript."""

    def entries(self, messages: Sequence[LoggedMessage], start: int) -> list[Entry]:
        named = max((n for n, each in enumerate(messages) if each.get("decision_id")), default=0)
        prefix = _digest(self.identity.encode())
        found, trailing = [], not messages
        for number in range(start, len(messages)):
            logged = messages[number]
            if when := logged.get("time"):
                self.time = when.timestamp()
            message = to_message(logged, logged.get("source"))
            decided = any(logged.get(key) is not None for key in _OF_A_DECISION)
            if message.role != "assistant" and decided:
                cause = "only an assistant's message can have candidates, a label or a reward"
                raise Invalid.fields({f"messages[{number}]": cause})
            # Where decisions have ids, a reply without one was only ever seen in a history.
            spoke = message.role == "assistant" and message.content.strip() and number >= named
            trailing = not (decided or spoke)
            if trailing:
                self._say(message)
                continue
            decision_id = logged.get("decision_id") or f"{prefix}-{number}"
            event = self._decide(logged, message, f"messages[{number}]")
            user_id = logged.get("user_id") or self.user_id
            found.append(Entry(self.identity, decision_id, self.time, event, user_id))
            if message.content or logged.get("content") is not None:
                self._say(Message("assistant", message.content))
        # A last reply needs no entry of its own, since its turn has the words.
        if trailing:
            found.append(Entry(self.identity, None, self.time, Said(self.unsaid), self.user_id))
        return found

    def _say(self, message: Message) -> None:
        self.unsaid.append(message)
        if self.before is not None:
            self.before.append(message)

    def _decide(self, logged: LoggedMessage, message: Message, where: str) -> Decided:
        decided = _decision(logged, message, where)
        context = logged.get("context")
        seen = self.before if context is None else [to_message(m, m.get("source")) for m in context]
        if seen is not None:
            decided.aside = len(seen)
            decided.context = [(self.stored, self.stored + len(seen))]
        decided.messages = [*(seen or ()), *self.unsaid]
        self.stored += len(decided.messages)
        self.unsaid = []
        return decided


def _decision(logged: LoggedMessage, message: Message, where: str) -> Decided:
    offers = logged.get("candidates") or []
    candidates = [to_candidate(offer) for offer in offers]
    words = message.content or logged.get("content")
    sent = logged.get("sent")
    if "sent" not in logged and (words or message.source or not offers):
        sent = _find(candidates, words, message.source)
    elif not offers:
        candidates = [Candidate(words, message.source)]
    for name, index in (("sent", sent), ("index", logged.get("index"))):
        if index is not None and index >= len(candidates):
            cause = f"must be less than {len(candidates)}, the number of candidates"
            raise Invalid.fields({f"{where}.{name}": cause})
    feedback = Feedback(
        label=logged.get("label"),
        labels={n: label for n, offer in enumerate(offers) if (label := offer.get("label"))}
        or None,
        reward=logged.get("reward"),
        cost=logged.get("cost"),
        text=None if sent is not None and candidates[sent].text == words else words,
    )
    policy, arm = logged.get("policy"), logged.get("experiment")
    return Decided(
        candidates=candidates,
        offered=bool(offers),
        features=logged.get("features") or None,
        choice=_choice(logged, len(candidates), where),
        index=logged.get("index"),
        sent=sent,
        shadow=bool(logged.get("shadow")),
        probability=logged.get("probability"),
        policy=PolicyRef(**policy) if policy else None,
        experiment=ArmRef(**arm) if arm else None,
        fallback=logged.get("fallback"),
        replaces=logged.get("replaces"),
        feedback=None if feedback == Feedback() else feedback,
    )


def _find(candidates: list[Candidate], words: str | None, source: str | None) -> int:
    """The candidate that was sent. A reply that is not among them is added to them."""
    matches = [n for n, each in enumerate(candidates) if words and each.text == words]
    matches = [n for n in matches if candidates[n].source == source] or matches
    if source and not matches:
        matches = [
            n
            for n, each in enumerate(candidates)
            if each.source == source and not (words and each.text)
        ]
    if not matches:
        candidates.append(Candidate(words, source))
    return matches[0] if matches else len(candidates) - 1


def _choice(logged: LoggedMessage, count: int, where: str) -> Choice | None:
    scores = logged.get("scores")
    if not scores:
        return None
    if len(scores) != count:
        raise Invalid.fields({f"{where}.scores": "must have one score for each candidate"})
    return Choice(
        [score["value"] for score in scores],
        [score["uncertainty"] for score in scores],
        [score["probability"] for score in scores],
        logged.get("abstract_state"),
    )


def _fingerprint(document: Document) -> str:
    return _digest(msgspec.json.encode(vars(document), order="sorted"))


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()
