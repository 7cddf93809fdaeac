"""Packing chains of different lengths into rows of one width, with almost no padding."""

import numpy as np

ROW_WIDTH = 16


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def pack(lengths: np.ndarray) -> tuple[np.ndarray, int, int]:
    """Return each chain's first slot (row x width + column), the number of rows, and their width.

    Each row takes the longest chain that still fits, again and again. Chains of one length are interchangeable, so a
    row's pattern is repeated while they last and the loop runs once a pattern, not once a chain.

    >>> first, rows, width = pack(np.array([6, 9, 10, 7]))
    >>> first.tolist(), rows, width
    ([10, 16, 0, 25], 2, 16)
    """
    width = round_up(int(lengths.max()), ROW_WIDTH)
    left = np.bincount(lengths, minlength=width + 1).tolist()
    slots: list[list[int]] = [[] for _ in left]
    rows = 0
    while any(left):
        pattern, room = {}, width
        for length in range(width, 0, -1):
            if copies := min(left[length], room // length):
                pattern[length] = copies
                room -= copies * length
        repeats = min(left[length] // copies for length, copies in pattern.items())
        slot, stop = rows * width, (rows + repeats) * width
        for length, copies in pattern.items():
            left[length] -= copies * repeats
            for _ in range(copies):
                slots[length].extend(range(slot, stop, width))
                slot += length
        rows += repeats
    first = np.empty(len(lengths), dtype=np.int64)
    first[np.argsort(lengths, kind="stable")] = [slot for of_length in slots for slot in of_length]
    return first, rows, width
