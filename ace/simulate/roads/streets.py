"""A town's streets: a bent grid with arterials, a ring road and a river that few streets cross."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

BLOCK_METRES = 250.0
CLASSES = pd.DataFrame(
    [("residential", 1, 30, 0.3), ("secondary", 2, 50, 0.5), ("primary", 2, 60, 0.62), ("trunk", 3, 70, 0.5)],
    columns=["highway", "lanes", "maxspeed", "rush_loss"],
)
RESIDENTIAL, SECONDARY, PRIMARY, TRUNK = range(4)


@dataclass(frozen=True)
class Streets:
    junctions: np.ndarray  # [junctions, 2], metres from the centre
    u: np.ndarray  # [roads], the junction that each road leaves
    v: np.ndarray  # [roads], the junction that it reaches
    kind: np.ndarray  # [roads], its row in CLASSES
    street: np.ndarray  # [roads], the line of the grid that it lies on
    length: np.ndarray  # [roads], metres
    heading: np.ndarray  # [roads, 2], a unit vector
    middle: np.ndarray  # [roads, 2]
    links: csr_array  # [roads, roads], the turns that are allowed

    def of_class(self, column: str) -> np.ndarray:
        return CLASSES[column].to_numpy()[self.kind]


def draw_streets(roads: int, rng: np.random.Generator) -> Streets:
    rows = round(np.sqrt(roads / 5.3) + 0.5)
    columns = round((roads / 1.66 + rows) / (2 * rows - 1))
    x, y = (np.cumsum(rng.uniform(0.6, 1.4, count)) for count in (columns, rows))
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    grid += 0.5 * np.sin(grid[:, ::-1] / 3 + rng.uniform(0, 7, 2)) + rng.normal(0, 0.09, grid.shape)

    # The grid's lines are numbered rows first. The river runs between two columns.
    index = np.arange(rows * columns).reshape(rows, columns)
    u, v = np.append(index[:, :-1], index[:-1]), np.append(index[:, 1:], index[1:])
    street = np.append(index[:, :-1] // columns, rows + index[:-1] % columns)
    kind = np.append(_line_classes(rows, rng), _line_classes(columns, rng))[street]
    in_river = (street < rows) & (u % columns == int(columns * rng.uniform(0.3, 0.45)))
    built = (kind > RESIDENTIAL) | ~(in_river | (rng.random(len(u)) < 0.14))
    one_way = (kind == RESIDENTIAL) & (rng.random(rows + columns) < 0.25)[street]
    both = np.concatenate([np.column_stack([u, v, kind, street]), np.column_stack([v, u, kind, street])])
    table = both[np.append(built & ~(one_way & (street % 2 == 0)), built & ~(one_way & (street % 2 == 1)))]

    _, part = connected_components(_links(table[:, 0], table[:, 1]), connection="strong")
    table = table[part == np.bincount(part).argmax()]
    used, ends = np.unique(table[:, :2], return_inverse=True)
    u, v = ends.T
    junctions = (grid[used] - grid.mean(axis=0)) * BLOCK_METRES
    span = junctions[v] - junctions[u]
    length = np.hypot(*span.T)
    middle = junctions[u] + span / 2
    return Streets(junctions, u, v, table[:, 2], table[:, 3], length, span / length[:, None], middle, _links(u, v))


def patches(points: np.ndarray, metres: float, rng: np.random.Generator, waves: int = 8) -> np.ndarray:
    """A smooth random field of unit variance, alike over about `metres`."""
    phases = points @ rng.normal(0, 1 / metres, (2, waves)) + rng.uniform(0, 2 * np.pi, waves)
    return np.cos(phases).sum(axis=1) * np.sqrt(2 / waves)


def _line_classes(count: int, rng: np.random.Generator) -> np.ndarray:
    """The classes of parallel streets: the ring at both edges, a high street in the middle, arterials between."""
    from_middle = np.arange(count) - count // 2 + rng.integers(0, 2)
    kind = np.select([from_middle % 8 == 0, from_middle % 4 == 0], [PRIMARY, SECONDARY], RESIDENTIAL)
    kind[[1, -2]] = RESIDENTIAL
    kind[[0, -1]] = TRUNK
    return kind


def _links(u: np.ndarray, v: np.ndarray) -> csr_array:
    """Each road leads to those that leave its end, and back the way it came only at a dead end."""
    roads = pd.DataFrame({"road": np.arange(len(u)), "u": u, "v": v})
    pairs = roads.merge(roads, left_on="v", right_on="u", suffixes=("", "_next"))
    pairs = pairs[(pairs.v_next != pairs.u) | ~pairs.road.duplicated(keep=False)]
    ends = pairs[["road", "road_next"]].to_numpy(np.int32).T
    return csr_array((np.ones(len(pairs)), tuple(ends)), shape=(len(u), len(u)))
