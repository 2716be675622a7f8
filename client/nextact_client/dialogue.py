"""One conversation, which keeps its ids and its history for the caller."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Unpack

from nextact_client.answers import Decision, Receipt
from nextact_client.chat import to_reply
from nextact_client.requests import Id, TurnOptions, Verdict, new_id

if TYPE_CHECKING:
    from nextact_client.client import AsyncClient


class AsyncDialogue:
    def __init__(
        self, client: AsyncClient, id: Id | None, user_id: Id | None, messages: Iterable[object]
    ) -> None:
        self.id = new_id() if id is None else str(id)
        self.user_id = user_id
        self.messages: list[Any] = list(messages)
        """The history, in OpenAI's form. It is the caller's to read, add to and trim."""
        self.last: Decision[Any] | None = None
        self.client = client
        self._candidates: list[Any] = []
        self._reply: dict[str, Any] | None = None

    def user(self, content: object) -> None:
        """Adds what the user said: a string, or a list of parts."""
        self.messages.append({"role": "user", "content": content})

    async def select[Chosen](
        self,
        candidates: Iterable[Chosen],
        *,
        fallback: int | None = None,
        regenerate: bool = False,
        **options: Unpack[TurnOptions],
    ) -> Decision[Chosen]:
        """Picks the next reply and adds it to the history. `regenerate` replaces the last one."""
        given = candidates if isinstance(candidates, str) else list(candidates)
        history = self.messages
        if regenerate and self.last:
            options["replaces"] = self.last.decision_id
            history = [message for message in history if message is not self._reply]
        decision: Decision[Any] = await self.client.select(
            history, given, fallback=fallback, dialogue_id=self.id, user_id=self.user_id, **options
        )
        if not options.get("dry_run"):
            if not regenerate:
                self._reply = None
            self.last, self._candidates = decision, list(given)
            sent = options.get("sent")
            self._say(None)
            self._say(to_reply(self._candidates[decision.index if sent is None else sent]))
        return decision

    async def feedback(self, **verdict: Unpack[Verdict]) -> Receipt:
        """About the last reply, or the whole dialogue. `sent` and `text` also mend the history."""
        decision_id = self.last.decision_id if self.last else None
        receipt = await self.client.feedback(decision_id, dialogue_id=self.id, **verdict)
        if (text := verdict.get("text")) is not None:
            self._say({**(self._reply or {}), "role": "assistant", "content": text})
        elif "sent" in verdict and self.last:
            sent = verdict["sent"]
            self._say(None if sent is None else to_reply(self._candidates[sent]))
        return receipt

    def _say(self, reply: dict[str, Any] | None) -> None:
        """Puts a reply in the place of the last decision's, or else at the end."""
        places = (n for n, message in enumerate(self.messages) if message is self._reply)
        place = next(places, len(self.messages)) if self._reply else len(self.messages)
        self._reply = reply and dict(reply)
        self.messages[place : place + 1] = [self._reply] if self._reply else []
