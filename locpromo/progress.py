from collections.abc import Callable

# Called with the share that is done, from 0 to 1, and what is happening now. It may raise, to cancel the work.
Progress = Callable[[float, str], None]


def silent(done: float, step: str) -> None:
    """Report to nobody."""


def sub_progress(progress: Progress, start: float, end: float) -> Progress:
    """Make the callback for one stage, whose own 0 to 1 covers `start` to `end` of the whole."""
    return lambda done, step: progress(start + done * (end - start), step)
