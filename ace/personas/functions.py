"""Place functions: what each stay's place is for, from a raster, labels or POIs, or else from its role."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ace.core.errors import InputError
from ace.core.progress import Progress, silent
from ace.places.pois import Pois, sum_nearby
from ace.places.raster import read_pixels
from ace.stays.chains import Chains, Role

MOST_FUNCTIONS = 13
ON_TOP_METRES = 8
HOME, UNKNOWN, POOLED = "Home", "Unknown place", "All else"
ROLE_NAMES = (HOME, "Main place", "Elsewhere")


@dataclass(frozen=True, eq=False)
class PlaceClasses:
    names: tuple[str, ...]
    of_place: np.ndarray  # (places,) index into `names`, -1 where unknown


@dataclass(frozen=True, eq=False)
class Functions:
    """The functions that enough people visit: home first, then by time. The last, `POOLED`, stands for the others."""

    source: str  # raster, labels, pois or roles
    names: tuple[str, ...]
    of_stay: np.ndarray  # (stays,) index into `names`
    has_home: bool


def raster_classes(path: str, places: pd.DataFrame, progress: Progress = silent) -> PlaceClasses:
    """The likeliest class at the centre of each significant place."""
    longitude, latitude = places.longitude.to_numpy(), places.latitude.to_numpy()
    pixels = read_pixels(path, longitude, latitude, embedding=False, progress=progress)
    if (pixels.index < 0).all():
        raise InputError(f"The function raster {path} has no data where the stays are. Check its extent and its CRS.")
    if pixels.size < 2 or (pixels.table < 0).any():
        raise InputError(
            f"The function raster {path} must hold a band of probabilities for each function, but has "
            f"{'one band' if pixels.size < 2 else 'negative values'}. An embedding raster goes in --raster."
        )
    likeliest = np.where(pixels.table.any(axis=1), pixels.table.argmax(axis=1), -1)
    return PlaceClasses(pixels.names, np.append(likeliest, -1)[pixels.index].astype(np.int32))


def poi_classes(pois: Pois, places: pd.DataFrame, radius: float) -> PlaceClasses:
    """The category with most weight around each place. Near POIs weigh more, and so do those of rare categories."""

    def nearness(metres: np.ndarray) -> np.ndarray:
        # A place on top of a POI, as a check-in is, is that POI; a GPS position only tells the block.
        return np.exp(-((metres / (0.6 * radius)) ** 2)) + 10 * np.exp(-((metres / ON_TOP_METRES) ** 2))

    rarity = np.bincount(pois.category, minlength=len(pois.names)).clip(min=1) ** -0.25
    points = pois.in_metres(places.longitude.to_numpy(), places.latitude.to_numpy())
    of_place = np.full(len(places), -1, np.int32)
    for members, totals in sum_nearby(pois, points, radius, nearness):
        of_place[members] = (totals * rarity).argmax(axis=1)
    return PlaceClasses(pois.names, of_place)


def stay_functions(chains: Chains, source: str, classes: PlaceClasses | None, fewest_people: int) -> Functions:
    """`classes` are those of the raster or the POIs. A name that few people's stays bear is never kept."""
    at_home, seconds = chains.role == Role.HOME, chains.end - chains.start
    if classes is not None:
        names, code = classes.names, classes.of_place[chains.place]
    elif source == "labels":
        names, code = chains.label_names, chains.label
    else:
        names, code = ROLE_NAMES, chains.role
    # Names that differ only in case are one function, so a user's own "home" is ours too.
    spellings = pd.Series([*names, HOME, POOLED, UNKNOWN])
    same = pd.factorize(spellings.str.casefold())[0]
    names, home, pooled = tuple(spellings.groupby(same).first()), same[-3], same[-2]
    code = same.astype(np.int32)[code]
    if source == "labels" and (own := _home_label(code, seconds, at_home, unknown=same[-1])) is not None:
        home = own
    else:
        code[at_home] = home

    person = chains.person[chains.chain_of_stay].astype(np.int64)
    visitors = np.bincount(pd.unique(person * len(names) + code) % len(names), minlength=len(names))
    time = np.bincount(code, seconds, len(names))
    time[home] = np.inf
    by_time = np.argsort(-time, kind="stable")
    kept = by_time[(visitors[by_time] >= fewest_people) & (by_time != pooled)][:MOST_FUNCTIONS]
    position = np.full(len(names), len(kept), np.int8)
    position[kept] = np.arange(len(kept))
    return Functions(source, (*(names[index] for index in kept), POOLED), position[code], bool(home in kept))


def _home_label(code: np.ndarray, seconds: np.ndarray, at_home: np.ndarray, unknown: int) -> int | None:
    """The user's own label for home, in whatever language: it covers most time at home, and little else."""
    home_time = np.bincount(code[at_home], seconds[at_home], minlength=1)
    label = int(home_time.argmax())
    fits = 2 * home_time[label] > max(home_time.sum(), seconds[code == label].sum())
    return label if fits and label != unknown else None
