"""Kinds of place: what the vectors say about a place once its address is taken out."""

import numpy as np
from sklearn.cluster import AgglomerativeClustering, KMeans

from ace.core.arrays import unit_rows
from ace.places.vectors import PlaceKinds, PlaceVectors
from ace.stays.chains import Chains, Role

MOST_KINDS = 24
MOST_LABELS = 32
SAME_KIND_COSINE = 0.55
FEWEST_HOMES = 30
SAMPLE = 20_000


def find_kinds(chains: Chains, places: PlaceVectors, seed: int) -> PlaceKinds:
    """Group the stays' places into a few kinds. Labels are kinds already, and keep their meaning at home too."""
    rng = np.random.default_rng(seed)
    size = max(places.size, 1)
    are_labels = bool(places.names) and bool((places.table.max(axis=1) == 1).all())
    at_home = (chains.role == Role.HOME) & (not are_labels)
    known = places.index >= 0
    away = _sample_vectors(chains, places, known & ~at_home, rng)
    centre, damping = np.zeros(size), np.eye(size)
    kind_of_row, signature = np.zeros(len(places.table), dtype=np.int32), np.zeros((0, 0))
    if len(away):
        if not places.names:
            damping = address_filter(_sample_vectors(chains, places, known & at_home, rng))
        centre = away.mean(axis=0)
        spread = ((away - centre) @ damping).std()
        damping = damping / (spread or 1)
        if are_labels:
            kind_of_row, signature = _commonest_labels(places)
        else:
            kind_of_row, signature = _cluster(places.table, away, centre, damping, seed)

    n_kinds, n_features = signature.shape
    signature = np.pad(signature, ((0, 2), (0, 1)))
    signature[n_kinds, n_features] = 1
    of_stay = np.where(at_home, n_kinds, np.append(kind_of_row, n_kinds + 1)[places.index]).astype(np.int32)
    return PlaceKinds(centre.astype(np.float32), damping.astype(np.float32), of_stay, signature)


def address_filter(homes: np.ndarray) -> np.ndarray:
    """A linear map that shrinks each direction in which homes differ more than usual.

    Homes are all one kind of place, so what sets their vectors apart is the neighbourhood.
    """
    if len(homes) < FEWEST_HOMES:
        return np.eye(homes.shape[1])
    variance, direction = np.linalg.eigh(np.atleast_2d(np.cov(homes, rowvar=False)))
    usual = max(float(np.median(variance)), 1e-3 * variance.max(), 1e-12)
    return direction * np.sqrt(usual / variance.clip(min=usual)) @ direction.T


def _sample_vectors(chains: Chains, places: PlaceVectors, among: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The vectors of a sample of significant places, each counted once however often it is visited."""
    stays = np.flatnonzero(among)
    one_stay = np.full(chains.place.max() + 1, -1)
    one_stay[chains.place[stays]] = stays
    return places.table[places.index[rng.permutation(one_stay[one_stay >= 0])[:SAMPLE]]].astype(np.float64)


def _commonest_labels(places: PlaceVectors) -> tuple[np.ndarray, np.ndarray]:
    visits = np.bincount(places.index[places.index >= 0], minlength=len(places.table))
    rank = np.argsort(np.argsort(-visits, kind="stable"))
    n_kinds = min(len(rank), MOST_LABELS)
    return rank.clip(max=n_kinds - 1), np.eye(n_kinds)


def _cluster(
    table: np.ndarray, sample: np.ndarray, centre: np.ndarray, damping: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    points = (sample - centre) @ damping
    n_groups = min(MOST_KINDS, len(np.unique(sample[:2000], axis=0)))
    if n_groups < 2:
        return np.zeros(len(table), dtype=np.int32), np.eye(1)
    groups = KMeans(n_groups, n_init=3, random_state=seed).fit(points)
    # k-means cuts a large kind into parts, and a model would tell people apart by the part that they work in.
    merge = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=1 - SAME_KIND_COSINE)
    kind = merge.fit_predict(groups.cluster_centers_)[groups.labels_]
    joined = np.array([points[kind == number].mean(axis=0) for number in np.unique(kind)])
    means = KMeans(len(joined), init=joined).fit(points).cluster_centers_
    direction = unit_rows(means)
    # Rows whose dot products are the kinds' cosines; unlike kinds are unrelated, not opposite.
    variance, axes = np.linalg.eigh((direction @ direction.T).clip(min=0) ** 2)
    signature = unit_rows(axes * np.sqrt(variance.clip(min=0)))

    # The nearest mean, with the filter folded into the means so that the table is never copied.
    weights = (damping @ means.T).astype(np.float32)
    nearest = (table @ weights - (centre @ weights + (means**2).sum(axis=1) / 2).astype(np.float32)).argmax(axis=1)
    return nearest, signature
