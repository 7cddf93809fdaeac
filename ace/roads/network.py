"""A road network as arrays. Roads are the nodes, numbered from 0, and a link says that one leads on to another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ace.core.arrays import ragged_range


@dataclass(frozen=True, eq=False)
class Network:
    ids: np.ndarray  # (roads,) the user's ids, as text; the two directions of a street drawn once share theirs
    links: np.ndarray  # (links, 2) origin and destination: distinct, sorted, and none from a road to itself
    weights: np.ndarray  # (links,) from 0 to 1, larger for a closer tie; ones if none were given
    features: np.ndarray  # (roads, features) categories numbered from 0; there may be no feature
    lengths: np.ndarray | None = None  # (roads,) metres, above zero
    vertices: np.ndarray | None = None  # (vertices, 2) longitude and latitude, road after road
    vertex_counts: np.ndarray | None = None  # (roads,)
    originals: np.ndarray | None = None  # (copies,) the last roads are reversed copies of these two-way ones
    rival_ids: np.ndarray | None = None  # (rivals, drawn roads) numbers that trips may have used in place of the ids

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def drawn_ids(self) -> np.ndarray:
        """The ids of the user's own roads, which come first. They are all different, so look ids up here."""
        return self.ids if self.originals is None else self.ids[: len(self) - len(self.originals)]

    @cached_property
    def drawn(self) -> np.ndarray:
        """(roads,) the road that each is a reversed copy of, or else itself."""
        own = np.arange(len(self.drawn_ids))
        return own if self.originals is None else np.append(own, self.originals)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(roads,) the lengths, or ones where there are none."""
        return np.ones(len(self)) if self.lengths is None else self.lengths

    @cached_property
    def first_link(self) -> np.ndarray:
        """(roads + 1,) where each road's links begin."""
        return np.searchsorted(self.links[:, 0], np.arange(len(self) + 1))

    def turns(self, roads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every link out of the given roads: its road's place in `roads`, its rank among that road's, and itself."""
        owner, rank = ragged_range(self.first_link[roads + 1] - self.first_link[roads])
        return owner, rank, self.first_link[roads][owner] + rank

    def link_between(self, origins: np.ndarray, destinations: np.ndarray) -> np.ndarray:
        """The number of each link, or -1 where there is none."""
        wanted = origins.astype(np.int64) * len(self) + destinations
        found = np.searchsorted(self._link_keys, wanted)
        return np.where(self._link_keys[found] == wanted, found, -1)

    @cached_property
    def _link_keys(self) -> np.ndarray:
        return np.append(self.links[:, 0].astype(np.int64) * len(self) + self.links[:, 1], np.iinfo(np.int64).max)
