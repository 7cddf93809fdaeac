"""Settings for turning vectors into segments."""

from dataclasses import dataclass

from ace.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class SegmentSettings:
    segments: int | None = setting(None, "The number of segments; by default it is chosen.", ge=2, le=100)
    min_cluster_size: int | None = setting(None, "HDBSCAN's smallest cluster, in people. Default: searched.", ge=2)
    min_samples: int | None = setting(None, "HDBSCAN's min_samples, in people. Default: searched.", ge=1)
    segment_cost: float = setting(
        0.0035, "How much each further segment must add. Lower gives more segments.", ge=0, le=1
    )
    umap_neighbours: int = setting(30, "Neighbours in UMAP's graph.", ge=2, le=500)
    umap_min_dist: float = setting(0.0, "UMAP's min_dist.", ge=0, le=1)
    umap_dimensions: int = setting(5, "Dimensions of the layout that is clustered.", ge=2, le=30)
    max_fitted_people: int = setting(20_000, "Clusters are found in a sample this large; the rest are assigned.", ge=50)
    resamples: int = setting(5, "Resamples that stability is measured on.", ge=1, le=200)
