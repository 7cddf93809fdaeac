"""Keeping two runs from writing to one folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ace.core.errors import InputError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and hold it until the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield
    except Timeout:
        raise InputError(f"Another run is using {folder}. Wait for it, or choose another folder.") from None
