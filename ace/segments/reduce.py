"""UMAP (McInnes, Healy and Melville, 2018), with one exact neighbour graph shared by every layout."""

import warnings

import numpy as np

from ace.segments.neighbours import neighbour_graph
from ace.segments.settings import SegmentSettings

EPOCHS = 200
# In a small sample, a wide neighbourhood would span several groups.
MOST_NEIGHBOUR_SHARE = 0.05
FEWEST_NEIGHBOURS = 5


class Reducer:
    def __init__(self, unit: np.ndarray, settings: SegmentSettings, seed: int) -> None:
        self.unit, self.settings, self.seed = unit, settings, seed
        self.k = min(settings.umap_neighbours, max(FEWEST_NEIGHBOURS, int(MOST_NEIGHBOUR_SHARE * len(unit))))
        self.graph = neighbour_graph(unit, self.k)

    def layout(self, dimensions: int) -> np.ndarray:
        """(people, dimensions) float32."""
        import umap

        reducer = umap.UMAP(
            n_neighbors=self.k,
            n_components=dimensions,
            metric="cosine",
            min_dist=self.settings.umap_min_dist,
            n_epochs=EPOCHS,
            precomputed_knn=tuple(part.copy() for part in self.graph),
            disconnection_distance=np.inf,
            compatibility_layout=False,
            random_state=self.seed,
        )
        with warnings.catch_warnings():
            # It warns that a given graph rules out `transform`, which ACE never uses.
            warnings.filterwarnings("ignore", "precomputed_knn")
            return reducer.fit_transform(self.unit)
