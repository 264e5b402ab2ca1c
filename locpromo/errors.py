from typing import NamedTuple


class Link(NamedTuple):
    text: str
    url: str


class Refusal(Exception):
    """An expected failure. Its message names the cause in the user's terms, and is shown as it is.

    A page also offers `next_step`, where there is somewhere better to go.
    """

    def __init__(self, message: str, *, next_step: Link | None = None) -> None:
        super().__init__(message)
        self.next_step = next_step


class TryAgain(Refusal):
    """Nothing is wrong with the request, and the same one may work in some `seconds`."""

    status = 409  # over HTTP

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds
