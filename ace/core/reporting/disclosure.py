"""Disclosure control: no figure rests on few people, and none that does can be had by subtraction.

Two ways of grouping the same people form a graph: a node for each group, and an edge for the people whom two groups
have in common. Whatever adding and subtracting the groups' totals can isolate is a cut of that graph (Gusfield, 1988),
so both tables of counts and overlapping groups are made safe by leaving no small cut.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, maximum_flow

ROUNDING_BASE = 5
SHARE_STEPS = np.array([0.001, 0.005, 0.01, 0.02, 0.05])


class CrossTable(NamedTuple):
    """(rows, columns) each; NaN where withheld."""

    people: np.ndarray
    share: np.ndarray  # of the row
    most: np.ndarray  # True where a cell is most of its row, which is told even if its size is not


@dataclass(frozen=True)
class Disclosure:
    """The rules for one smallest cell. With `smallest=1` nothing is rounded or withheld."""

    smallest: int

    @property
    def base(self) -> int:
        return min(ROUNDING_BASE, self.smallest)

    def count(self, people: ArrayLike) -> np.ndarray:
        """Rounded, but never to below the smallest cell; NaN if too few.

        >>> Disclosure(16).count([15, 16, 123]).tolist()
        [nan, 20.0, 125.0]
        """
        people, base = np.asarray(people), self.base
        rounded = np.maximum(np.round(people / base), np.ceil(self.smallest / base)) * base
        return np.where(people < self.smallest, np.nan, rounded)

    def share(self, share: ArrayLike, people: ArrayLike) -> np.ndarray:
        """Shares of that many people, in steps of about five people, and of 5% at most; NaN if too few."""
        share, people = np.asarray(share), np.asarray(people)
        if self.smallest > 1:
            step = SHARE_STEPS[np.searchsorted(SHARE_STEPS[:-1], self.base / people.clip(min=1))]
            share = (np.round(share / step) * step).round(3)
        return np.where(people < self.smallest, np.nan, share)

    def dealt_out(self, group: np.ndarray, strays: np.ndarray) -> np.ndarray:
        """If the strays are too few to show, they join the others' groups in proportion, so no total betrays them."""
        few, others = int(strays.sum()), np.sort(group[~strays])
        if not 0 < few < self.smallest or not len(others):
            return group
        group = group.copy()
        group[strays] = others[((np.arange(few) + 0.5) * len(others) / few).astype(int)]
        return group

    def isolated(self, first: np.ndarray, second: np.ndarray, among: np.ndarray) -> np.ndarray:
        """The people to leave out so that no sum or difference of the two groupings' figures is of too few."""
        row, column = first + 1, second + 1
        counts = cross_count(row[among], column[among], row.max() + 1, column.max() + 1)
        while (cut := _small_cut(counts, self.smallest)) is not None:
            counts[cut] = 0
        return among & (counts[row, column] == 0)

    def withheld(self, counts: np.ndarray) -> np.ndarray:
        """The cells to withhold from a table whose row and column totals are known: the small ones and their cover."""
        hidden = counts < self.smallest
        if self.smallest == 1:
            return np.zeros_like(hidden)
        while self._cover_rows(counts, hidden) | self._cover_rows(counts.T, hidden.T):
            pass
        unknown = counts * hidden
        while (cut := _small_cut(unknown, self.smallest)) is not None:
            if (cut & ~hidden).any():
                cell = np.unravel_index(np.where(cut & ~hidden, counts, np.inf).argmin(), counts.shape)
                hidden[cell], unknown[cell] = True, counts[cell]
            else:  # nothing that crosses this cut is shown
                unknown[cut] = self.smallest
        return hidden

    def withheld_parts(self, counts: np.ndarray) -> np.ndarray:
        """The same for (rows, parts) counts of which only each row's total is known."""
        hidden = counts < self.smallest
        self._cover_rows(counts, hidden)
        return hidden

    def cross_table(self, counts: np.ndarray) -> CrossTable:
        used = np.ix_(counts.any(axis=1), counts.any(axis=0))
        hidden = np.ones(counts.shape, dtype=bool)
        hidden[used] = self.withheld(counts[used])
        totals = counts.sum(axis=1, keepdims=True)
        people = np.where(hidden, np.nan, np.where(counts > 0, self.count(counts), 0))
        most = (2 * counts > totals) & (totals >= 2 * self.smallest)
        return CrossTable(people, (people / self.count(totals)).round(3), most)

    def _cover_rows(self, counts: np.ndarray, hidden: np.ndarray) -> bool:
        """Hide the smallest shown cell of each row whose hidden cells add up to too few. True if there was one."""
        exposed = hidden.any(axis=1) & ~hidden.all(axis=1) & ((counts * hidden).sum(axis=1) < self.smallest)
        hidden[exposed, np.where(hidden, np.inf, counts)[exposed].argmin(axis=1)] = True
        return bool(exposed.any())


def cross_count(row: np.ndarray, column: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return np.bincount(row.astype(np.int64) * columns + column, minlength=rows * columns).reshape(rows, columns)


def _small_cut(counts: np.ndarray, smallest: int) -> np.ndarray | None:
    """The cells that cross a cut of 1 to `smallest` - 1 people, if there is one."""
    rows = len(counts)
    totals = counts.sum(axis=1)
    if (small := (totals > 0) & (totals < smallest)).any():
        return np.broadcast_to(small[:, None], counts.shape)
    # Any other small cut has columns on both sides.
    edges = sparse.csr_array(counts.clip(max=smallest).astype(np.int32))
    graph = sparse.block_array([[None, edges], [edges.T, None]], format="csr")
    component = connected_components(graph, directed=False)[1]
    for sink in range(rows, len(component)):
        source = rows + int((component[rows:] == component[sink]).argmax())
        if source != sink and (result := maximum_flow(graph, source, sink)).flow_value < smallest:
            side = np.zeros(len(component), dtype=bool)
            side[breadth_first_order((graph - result.flow) > 0, source, return_predecessors=False)] = True
            return side[:rows, None] != side[rows:]
    return None
