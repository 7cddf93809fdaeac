"""Long work reports progress through a callback, so that no stage depends on a terminal library."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the task's name, the units done and the units in all."""


def silent(task: str, done: int, total: int) -> None:
    """Show no progress."""


def renamed(progress: Progress, name: str) -> Progress:
    """The same callback, reporting every task under one name."""
    return lambda task, done, total: progress(name, done, total)
