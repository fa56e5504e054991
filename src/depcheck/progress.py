"""How long-running work tells the user where it is."""

from collections.abc import Callable

# Called with what is being done, how much of it is done, and the total where that is known.
Progress = Callable[[str, int, int | None], None]


def silent(activity: str, done: int, total: int | None) -> None:
    """The progress of a caller that does not watch."""
