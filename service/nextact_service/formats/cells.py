"""The columns of a CSV file, and cells that stay text in a spreadsheet."""

import re

REQUIRED = ("dialogue_id", "role", "content")
OPTIONAL = ("label", "reward", "rating", "user_id")
ON_REQUEST = ("source", "time")
"""Others use these names for other things, so they are read from our own files, or when mapped."""
REST = "nextact"
"""Everything else about a message, as JSON. It marks a file as our own export."""
COLUMNS = (*REQUIRED, *OPTIONAL, *ON_REQUEST, REST)

_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def escape(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
