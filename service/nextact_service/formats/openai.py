"""OpenAI chat messages, as in fine-tuning files and logged requests."""

from collections.abc import Iterator

from nextact_service.formats.format import Format
from nextact_service.formats.messages import ABOUT, about, history
from nextact_service.logs.documents import Json


def convert(record: Json) -> Iterator[Json]:
    yield about(record) | {"messages": history(record)}


FORMAT = Format("openai", ({"messages"},), ABOUT | {"system"}, convert)
