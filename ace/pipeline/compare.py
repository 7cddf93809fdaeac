"""The comparison stage: every method on the same people, through the same clustering."""

import logging
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ace.baselines.diaries import Diaries, Unavailable
from ace.baselines.methods import BASELINES, Baselines, Representation
from ace.baselines.settings import BaselineSettings
from ace.baselines.truth import SCORES, Truth, read_truth, score
from ace.config import Config
from ace.core.devices import resolve_device
from ace.core.errors import InputError
from ace.core.files import write_csv, write_json
from ace.core.progress import Progress, renamed, silent
from ace.core.tables import Source
from ace.core.validation import keys_of
from ace.experiment.folder import Folder
from ace.experiment.prepared import load_panel, load_pois
from ace.pipeline.cluster import checked_day_type
from ace.pipeline.recipes import RECIPES, represent_by_recipe
from ace.segments.clustering import Clustering, cluster_people
from ace.segments.evidence import Panel
from ace.segments.find import FEWEST_PEOPLE
from ace.segments.settings import SegmentSettings
from ace.stays.chains import Chains, DayType

log = logging.getLogger(__name__)

METHODS = (*RECIPES, *BASELINES)
QUALITY = ("segments", "unassigned_share", "dbcv", "stability", "time_use_explained")
CHANGEABLE = (*keys_of(BaselineSettings, SegmentSettings), "poi_radius", "seed", "device")


def compare_methods(
    folder: Folder,
    truth: Source | None,
    truth_column: str | None,
    day_type: DayType | None,
    methods: Sequence[str] | None,
    settings: Mapping[str, Any],
    progress: Progress = silent,
) -> pd.DataFrame:
    """Write `comparison/` and return its summary. An earlier comparison stands until this one is complete."""
    config, names = folder.config.changed(settings, CHANGEABLE, "comparing"), checked_methods(methods)
    if truth is None and truth_column:
        raise InputError(f"The truth column {truth_column!r} was named without its table. Give that with --truth.")
    panel = load_panel(folder)
    known = None if truth is None else read_truth(truth, truth_column, panel.chains.user_ids)
    day_type = day_type or usual_day_type(panel.chains)
    diaries = _diaries(folder, panel, day_type, config)
    _require_people(diaries.person, known, f"have {day_type} days", "Choose another --day-type, or use more data.")

    found, skipped = _represent(names, folder, panel, diaries, config, progress)
    person = reduce(np.intersect1d, (one.person for one in found.values()), diaries.person)
    _require_people(person, known, "can be represented by every method", "Leave some out with --methods.")
    rows, segments = {}, {}
    for name, one in found.items():
        vectors, named = one.of(person), renamed(progress, f"{name} segments")
        try:
            clustering = cluster_people(
                vectors, person, panel, day_type, config.part(SegmentSettings), config.seed, named
            )
        except InputError as error:  # it cannot find as many segments as were asked for
            skipped[name] = str(error)
            continue
        segments[name], quality = clustering.segments, clustering.quality
        rows[name] = {key: quality[key] for key in QUALITY}
        rows[name] |= {"home_area": quality["confounds"].get("home_area"), "seconds": one.seconds}
        if known:
            rows[name] |= score(known.group[person], clustering.found.labels, vectors, config.seed)
    if not rows:
        raise InputError(" ".join(["No method could run.", *(f"{name}: {why}" for name, why in skipped.items())]))

    columns = [*QUALITY, "home_area", "seconds", *(SCORES if known else ())]
    summary = pd.DataFrame([rows.get(name, {}) for name in names], columns=columns, dtype=float)
    summary.insert(0, "method", names)
    summary = summary.astype({"segments": "Int64"}).assign(skipped=[skipped.get(name, "") for name in names])
    about = {
        "day_type": day_type,
        "people": len(person),
        "left_out": len(diaries.person) - len(person),
        "left_out_by": {name: n for name, one in found.items() if (n := len(diaries.person) - len(one.person))},
        "truth_column": known.column if known else None,
        "scored_people": int((known.group[person] >= 0).sum()) if known else None,
        "settings": {key: getattr(config, key) for key in CHANGEABLE},
    }
    _save(folder, summary, about, segments)
    return summary


def checked_methods(methods: Sequence[str] | None) -> list[str]:
    """Those named, in the table's order."""
    if methods is None:
        return list(METHODS)
    named = [name.strip() for name in (methods.split(",") if isinstance(methods, str) else methods) if name.strip()]
    for name in named or [""]:
        if name not in METHODS:
            raise InputError(f"{name!r} is not a method. Choose among {', '.join(METHODS)}.")
    return [name for name in METHODS if name in named]


def usual_day_type(chains: Chains) -> DayType:
    """Weekdays if most people have one. All days together would part people by which days they were seen on."""
    return "weekday" if 2 * len(np.unique(chains.person[~chains.weekend])) >= chains.n_people else "overall"


def load_diaries(folder: Folder, day_type: str | None = None, **settings: Any) -> Diaries:
    """What the baselines read, for a look inside one of them."""
    panel, config = load_panel(folder), folder.config.changed(settings, CHANGEABLE, "comparing")
    return _diaries(folder, panel, checked_day_type(day_type or usual_day_type(panel.chains)), config)


def cluster_baseline(folder: Folder, diaries: Diaries, vectors: np.ndarray) -> Clustering:
    """The segments of one baseline's vectors, under the run's settings. Nothing is saved."""
    found, settings = Representation.of_finite(diaries.person, vectors, 0), folder.config.part(SegmentSettings)
    return cluster_people(found.vectors, found.person, load_panel(folder), diaries.day_type, settings, diaries.seed)


def _diaries(folder: Folder, panel: Panel, day_type: DayType, config: Config) -> Diaries:
    chains, device = panel.chains.select(panel.chains.of_type(day_type)), resolve_device(config.device)
    return Diaries(day_type, chains, panel.places, load_pois(folder), config.poi_radius, config, config.seed, device)


def _require_people(person: np.ndarray, truth: Truth | None, who: str, way_out: str) -> None:
    if len(person) < FEWEST_PEOPLE:
        raise InputError(f"A comparison needs {FEWEST_PEOPLE} people, but only {len(person)} {who}. {way_out}")
    if truth and (truth.group[person] >= 0).sum() < 2:
        raise InputError(f"Of the people who {who}, fewer than two have a {truth.column!r}. Check the truth table.")


def _represent(
    names: list[str], folder: Folder, panel: Panel, diaries: Diaries, config: Config, progress: Progress
) -> tuple[dict[str, Representation], dict[str, str]]:
    """The methods that ran, and why each of the others did not."""
    baselines, found, skipped = Baselines(diaries), {}, {}
    for name in names:
        named = renamed(progress, f"{name} vectors")
        try:
            if name in RECIPES:
                one = represent_by_recipe(RECIPES[name], folder, panel, diaries.day_type, config, named)
            else:
                one = baselines.represent(name, named)
            if len(one.person) < FEWEST_PEOPLE:
                raise Unavailable(f"It can represent only {len(one.person)} people, and {FEWEST_PEOPLE} are needed.")
            found[name] = one
            log.info("%s: vectors for %s people.", name, f"{len(one.person):,}")
        except Unavailable as reason:
            skipped[name] = str(reason)
    return found, skipped


def _save(folder: Folder, summary: pd.DataFrame, about: dict[str, Any], segments: dict[str, pd.DataFrame]) -> None:
    home = folder / "comparison"
    # summary.csv goes first and comes last, and so vouches for the others.
    for old in (home / "summary.csv", home / "summary.json", *home.glob("segments_*.csv")):
        old.unlink(missing_ok=True)
    for name, table in segments.items():
        write_csv(home / f"segments_{name}.csv", table)
    write_json(home / "summary.json", about)
    write_csv(home / "summary.csv", summary)
