"""Short digests of content, by which a saved model recognises its place source wherever the files have moved."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

SAMPLES = 256
SAMPLE_BYTES = 16_384


def digest(*parts: object) -> str:
    """A digest of bytes, arrays and plain values."""
    state = hashlib.sha256()
    for part in parts:
        content = part.tobytes() if isinstance(part, np.ndarray) else part
        state.update(hashlib.sha256(content if isinstance(content, bytes) else repr(content).encode()).digest())
    return state.hexdigest()[:16]


def sampled_bytes(path: Path) -> Iterator[bytes]:
    """All of a file of up to 4 MB, and evenly spaced pieces of a larger one, its two ends included."""
    last = path.stat().st_size - SAMPLE_BYTES
    with path.open("rb") as file:
        for sample in range(SAMPLES):
            file.seek(max(last, 0) * sample // (SAMPLES - 1))
            yield file.read(SAMPLE_BYTES)
