"""Failures that a caller can act on. Each knows its HTTP status, and reads well on one line."""

from collections.abc import Mapping


class Problem(Exception):
    status = 400

    def __init__(self, detail: str, extensions: Mapping[str, object] | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.extensions = extensions or {}


class Invalid(Problem):
    status = 422

    @classmethod
    def fields(cls, causes: Mapping[str, str]) -> Invalid:
        detail = "; ".join(f"{field}: {cause}" for field, cause in causes.items())
        return cls(detail, {"errors": [{"field": f, "detail": c} for f, c in causes.items()]})


class Unauthorized(Problem):
    status = 401


class Forbidden(Problem):
    status = 403


class NotFound(Problem):
    status = 404


class Conflict(Problem):
    status = 409


class TooLarge(Problem):
    status = 413


class Busy(Problem):
    """Nothing was done, and the same call may work in a moment."""

    status = 503
