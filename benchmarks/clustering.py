"""The clustering beside the stock one, in one run: both UMAP fits and the scored grid."""

import argparse
import time
import warnings
from itertools import product

import numpy as np
from sklearn.metrics import adjusted_rand_score

from ace.core.arrays import unit_rows
from ace.segments.cluster import CLUSTER_SHARES, SAMPLES_SHARES
from ace.segments.find import find_segments
from ace.segments.settings import SegmentSettings


def random_vectors(people, seed, groups=10, width=256):
    """Groups of unequal size that vary along a dozen axes, as learned vectors do, and each person's group."""
    rng = np.random.default_rng(seed)
    group = rng.choice(groups, people, p=rng.dirichlet(np.full(groups, 6)))
    latent = rng.normal(size=(groups, 12))[group] + rng.normal(0, 0.35, (people, 12))
    vectors = latent @ rng.normal(size=(12, width)) + rng.normal(0, 0.3, (people, width))
    return unit_rows(vectors).astype(np.float32), group


def stock_stages(vectors):
    """Seconds for seeded umap-learn at its defaults, 14 fits of `hdbscan`, and their `validity_index`."""
    import hdbscan
    import umap
    from hdbscan.validity import validity_index

    seconds = dict.fromkeys(("umap", "hdbscan", "dbcv"), 0.0)

    def timed(stage, work, *arguments):
        started = time.perf_counter()
        result = work(*arguments)
        seconds[stage] += time.perf_counter() - started
        return result

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        options = {"n_neighbors": 30, "min_dist": 0.0, "metric": "cosine", "random_state": 0}
        layout = timed("umap", umap.UMAP(n_components=5, **options).fit_transform, vectors).astype(np.float64)
        timed("umap", umap.UMAP(n_components=2, **options).fit_transform, vectors)
        for shares in product(CLUSTER_SHARES, SAMPLES_SHARES):
            size, samples = (max(2, round(share * len(vectors))) for share in shares)
            labels = timed("hdbscan", hdbscan.HDBSCAN(size, samples).fit_predict, layout)
            if labels.max() > 0:
                timed("dbcv", validity_index, layout, labels)
    return seconds


def stock_seconds(vectors):
    return sum(stock_stages(vectors).values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=40_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    vectors, group = random_vectors(options.people, options.seed)
    # Both compile first, on enough people for umap-learn to take its approximate search.
    stock_stages(vectors[:4200])
    find_segments(vectors[:4200], SegmentSettings(resamples=1), options.seed)

    stock = stock_stages(vectors)
    print(f"stock    {sum(stock.values()):7.1f} s  (" + ", ".join(f"{k} {v:.1f}" for k, v in stock.items()) + ")")
    for name, settings in (("all fitted", {"max_fitted_people": options.people}), ("default", {})):
        started = time.perf_counter()
        found = find_segments(vectors, SegmentSettings(**settings), options.seed)
        seconds, ari = time.perf_counter() - started, adjusted_rand_score(group, found.labels)
        print(f"{name:10}{seconds:6.1f} s {sum(stock.values()) / seconds:5.1f}x, with stability; ARI {ari:.3f}")


if __name__ == "__main__":
    main()
