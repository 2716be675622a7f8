"""What a call can raise."""


class NextactError(Exception):
    pass


class Refused(NextactError):
    """The service says that the request is wrong, so sending it again would not help."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail)
        self.status, self.detail = status, detail

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}"


class Unreachable(NextactError):
    """No usable answer came in time. Select and feedback never raise it."""
