"""What the commands show while they work: notices and progress bars."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from ace.core.progress import Progress, silent

# Users' text is printed as it is, and paths stay on one line so that they can be copied.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
error_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class NoticeHandler(logging.Handler):
    """Prints the library's log above the progress bars; warnings go to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            error_console.print(record.getMessage(), style="yellow")
        else:
            console.print(record.getMessage())


@contextmanager
def notices(level: int = logging.INFO) -> Iterator[None]:
    """Print what ACE logs at `level` or above while the block runs, unless that is being done already."""
    logger, handler = logging.getLogger("ace"), NoticeHandler(level)
    before = logger.level
    if not any(isinstance(other, NoticeHandler) for other in logger.handlers):
        logger.addHandler(handler)
        logger.setLevel(min(level, logger.getEffectiveLevel()))
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(before)


@contextmanager
def progress_bars(enabled: bool = True) -> Iterator[Progress]:
    """Yield a progress callback that draws one bar a task, with the time left."""
    if not enabled or not console.is_terminal:
        yield silent
        return
    columns = (
        bars.TextColumn("{task.description:<24}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
    )
    with bars.Progress(*columns, console=console, refresh_per_second=4) as display:
        tasks: dict[str, bars.TaskID] = {}

        def report(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = display.add_task(task, total=total)
            display.update(tasks[task], completed=done, total=total)

        yield report
