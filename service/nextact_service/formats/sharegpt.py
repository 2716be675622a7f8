"""ShareGPT: `conversations` of `from` and `value`."""

from nextact_service.formats import openai

FORMAT = openai.FORMAT._replace(name="sharegpt", shapes=({"conversations"}, {"conversation"}))
