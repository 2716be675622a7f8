"""KTO: a conversation, and whether its last reply is a good one."""

from collections.abc import Iterator

from nextact_service.errors import Invalid
from nextact_service.formats.format import Format
from nextact_service.formats.messages import ABOUT, HISTORIES, about, history, to_messages
from nextact_service.logs.documents import Json

_VERDICTS = ("label", "kto_tag")
_THUMBS = {"true": "up", "false": "down", "up": "up", "down": "down"}


def convert(record: Json) -> Iterator[Json]:
    name = next(name for name in _VERDICTS if name in record)
    # A 1 is refused: it is the best of 0 and 1, and the worst of 1 to 5.
    thumb = _THUMBS.get(str(record[name]).strip().lower())
    if thumb is None:
        cause = 'must be true or false; a score from 1 to 5 is a "label" on the reply\'s message'
        raise Invalid.fields({name: cause})
    messages = history(record)
    for key in ("completion", "output"):
        if record.get(key) is not None:
            messages += to_messages(record[key], "assistant", key)
    if not messages or messages[-1]["role"] != "assistant":
        raise Invalid.fields({name: "is about the last message, which must be the assistant's"})
    messages[-1]["label"] = thumb
    yield about(record) | {"messages": messages}


FORMAT = Format(
    "kto",
    tuple(
        {said, verdict} for said in (*HISTORIES, "completion", "output") for verdict in _VERDICTS
    ),
    ABOUT | {"system", "prompt", "question", "instruction", "input"},
    convert,
)
