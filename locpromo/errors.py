from collections.abc import Sequence
from typing import NamedTuple


class Link(NamedTuple):
    """A link's words and its address."""

    text: str
    url: str


class Refusal(Exception):
    """An expected failure. Its message names the cause in the user's terms, and is shown as it is.

    A page also offers `next_step`, where there is somewhere better to go. `options` names the inputs that would
    settle it, as the API spells them, and each interface words them in its own way.
    """

    def __init__(self, message: str, *, next_step: Link | None = None, options: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.next_step = next_step
        self.options = list(options)


class TryAgain(Refusal):
    """Nothing is wrong with the request, and the same one may work in some `seconds`."""

    status = 409  # over HTTP

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds
