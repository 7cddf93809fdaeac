"""Holding on disk what would crowd memory.

Scratch holds personal data, so its files have no name: no other user can open them, and the system frees them when
the process ends, however it ends.
"""

import mmap
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, TypeVar

import numpy as np
import pyarrow as pa

from ace.core.errors import AceError

Item = TypeVar("Item")

CELL_BYTES_IN_MEMORY = 32 * 2**20  # of each file that is read

_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


class Scratch:
    """A file that is written from start to end, and then read. It lasts as long as anything refers to it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._size = 0
        weakref.finalize(self, _discard, self._file)

    def add(self, content: np.ndarray | pa.Buffer) -> slice:
        """Append an array's or a buffer's bytes, and tell where they are."""
        start = self._file.seek(self._size)
        try:
            self._size += self._file.write(np.ascontiguousarray(content).data)
            self._file.flush()
        except OSError as error:
            raise AceError(
                f"Scratch files cannot be written in {tempfile.gettempdir()}: {error.strerror}. "
                "Free some space there, or set TMPDIR to a folder on a larger disk."
            ) from error
        return slice(start, self._size)

    def read(self, where: slice, dtype: np.dtype) -> np.ndarray:
        self._file.seek(where.start)
        return np.fromfile(self._file, dtype, (where.stop - where.start) // dtype.itemsize)

    def mapped(self) -> memoryview:
        """The whole file. The system loads the pages that are used, and takes them back if memory runs short."""
        mapping = mmap.mmap(self._file.fileno(), 0)
        _mappings.add(mapping)
        return memoryview(mapping)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries the failed write again
        file.close()


def one_by_one(items: Iterable[Item]) -> Iterator[Item]:
    """The items, giving back after each the pages of scratch files that were loaded for it."""
    for item in items:
        yield item
        if hasattr(mmap, "MADV_DONTNEED"):  # Windows has no such call
            for mapping in list(_mappings):
                mapping.madvise(mmap.MADV_DONTNEED)


def gather(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
    """One table, of which all but the first `CELL_BYTES_IN_MEMORY` lie in a scratch file."""
    batches, held, size = iter(batches), [], 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.nbytes) > CELL_BYTES_IN_MEMORY:
            held += _on_disk(batches)
    return pa.Table.from_batches(held, schema)


def _on_disk(batches: Iterator[pa.RecordBatch]) -> list[pa.RecordBatch]:
    scratch, places = Scratch(), []
    for batch in batches:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as writer:
            writer.write_batch(batch)
        places.append(scratch.add(sink.getvalue()))
    if not places:
        return []
    content = pa.py_buffer(scratch.mapped())
    return [pa.ipc.open_stream(content[where]).read_next_batch() for where in one_by_one(places)]
