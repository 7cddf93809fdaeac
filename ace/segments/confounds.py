"""What segments might follow instead of behaviour: where people live, and how densely they were sampled."""

import warnings

import numpy as np
import pandas as pd

from ace.stays.chains import Chains, Role

AREAS = 16
BANDS = 4
# Past this, what is missing from a day is mostly travel, which is behaviour.
WELL_OBSERVED = 0.75


def confound_groups(chains: Chains, places: pd.DataFrame, person: np.ndarray) -> dict[str, np.ndarray]:
    """For each confound, the group of each of `person`; -1 where it does not apply. `chains` holds their days."""
    theirs = places[np.isin(places.person, person)]

    def position(role: Role) -> pd.DataFrame:
        return theirs[theirs.role == role].groupby("person")[["cluster_x", "cluster_y"]].first().reindex(person)

    at_stays = places[["cluster_x", "cluster_y"]].take(chains.place)
    median = at_stays.groupby(chains.person[chains.chain_of_stay]).median().reindex(person)
    days = np.bincount(chains.person, minlength=chains.n_people)[person]
    seen = np.bincount(chains.person, chains.coverage, chains.n_people)[person] / days
    return {
        "home_area": areas(position(Role.HOME).fillna(median).to_numpy()),
        "main_place_area": areas(position(Role.MAIN).to_numpy()),
        "days_seen": _bands(days),
        "share_of_day_seen": _bands(seen.clip(max=WELL_OBSERVED)),
    }


def areas(points: np.ndarray) -> np.ndarray:
    """Sixteen k-means areas of (n, 2) points; -1 for a missing point."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    known = np.isfinite(points).all(axis=1)
    area = np.full(len(points), -1)
    if known.sum() > AREAS:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct points than areas
            area[known] = KMeans(AREAS, n_init=3, random_state=0).fit_predict(points[known])
    return area


def dependence(labels: np.ndarray, groups: np.ndarray) -> float:
    """The adjusted mutual information of segments and groups, among people who have both: 0 by chance, 1 at most."""
    from sklearn.metrics import adjusted_mutual_info_score

    both = (labels >= 0) & (groups >= 0)
    if min(len(np.unique(labels[both])), len(np.unique(groups[both]))) < 2:
        return 0.0
    return float(adjusted_mutual_info_score(groups[both], labels[both]))


def _bands(values: np.ndarray) -> np.ndarray:
    edges = np.unique(np.quantile(values, np.linspace(0, 1, BANDS + 1)[1:-1], method="lower"))
    # A value that many people share is a band of its own.
    shared = edges[[np.mean(values == edge) >= 1 / BANDS for edge in edges]]
    return np.where(np.isin(values, shared), BANDS + np.searchsorted(shared, values), np.searchsorted(edges, values))
