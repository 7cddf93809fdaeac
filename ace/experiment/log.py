"""The experiment's log file."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported once, by the write that matters, and not for each line of the log."""


@contextmanager
def configure_experiment_logging(path: Path) -> Iterator[None]:
    """Append everything that ACE logs to `path` while the block runs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    logger, handler = logging.getLogger("ace"), _LogFile(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        with suppress(OSError):
            handler.close()
