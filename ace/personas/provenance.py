"""What the report says of its data and its method, without counts of few people and without file names."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ace.encoder.settings import TrainingSettings
from ace.personas.analysis import Analysis
from ace.personas.vocabulary import listed
from ace.stays.chains import Chains
from ace.stays.check import DataCheck
from ace.stays.cleaning import RULES

PLACE_VECTORS = {
    "aether": "a frozen vector read from a raster of place embeddings",
    "calliper": "a frozen CaLLiPer location vector",
    "labels": "its label",
    "pois": "the mix of points of interest around it",
}
SETTING_WORDS = {
    "min_stay_seconds": "the shortest stay allowed",
    "min_stays_per_chain": "the fewest stays allowed",
    "checkin_cap_seconds": "a fixed time",
}
FUNCTION_SOURCES = {
    "raster": "the likeliest class of a land-use raster at each place, with home apart",
    "labels": "the labels in the stay file",
    "pois": "the leading category of the points of interest near each place, with home apart",
    "roles": "each place's role: home, main place or elsewhere",
}


@dataclass(frozen=True)
class Provenance:
    city: str
    check: DataCheck
    training: TrainingSettings
    place_source: str
    place_radius_metres: float
    homes_inferred: bool
    epochs: int
    version: str


def period(chains: Chains, smallest: int) -> str:
    """From the day by which enough people had been seen to the last on which enough were still to be."""
    heads = np.flatnonzero(np.diff(chains.person, prepend=-1))
    firsts, lasts = np.sort(chains.day[heads]), np.sort(chains.day[np.append(heads[1:], len(chains)) - 1])
    first, last = (date(1970, 1, 1) + timedelta(int(day)) for day in sorted((firsts[smallest - 1], lasts[-smallest])))
    return " to ".join(dict.fromkeys(f"{day.day} {day:%B %Y}" for day in (first, last)))


def about(number: float) -> str:
    """Three significant figures, and tens at the finest.

    >>> about(47_405), about(344)
    ('47,400', '340')
    """
    return f"{round(int(number), min(-1, 3 - len(str(int(number))))):,}"


def data_rows(analysis: Analysis, check: DataCheck) -> list[tuple[str, str]]:
    """The data check. What cleaning removed is a share of all rows, since a count of rows could be one person's."""
    rules, zone = analysis.rules, check.timezone or "local clock time, as written"
    rows = [
        ("People", f"{rules.count(check.users):,.0f}"),
        ("Period", period(analysis.chains, rules.smallest)),
        ("Rows read", about(check.rows_read)),
        ("Stays after cleaning", about(check.stays)),
        ("Days described", about(check.chains)),
        ("Time zone", zone),
        ("Days begin at", f"{check.day_start_hour:02}:00"),
        ("Days a person (median)", f"{check.days_per_person['median']:,.0f}"),
        ("Stays a day (median)", f"{check.stays_per_chain['median']:,.0f}"),
        ("Share of a day observed (median)", f"{check.share_of_day_observed['median']:.0%}"),
        ("Home known for", _part(analysis, check.homes_found)),
    ]
    if analysis.geography:
        located = int((analysis.geography.zone >= 0).sum())
        if analysis.geography.anchor == "home" and check.homes_found - located < rules.smallest:
            located = check.homes_found
        rows.append(
            (f"{analysis.geography.anchor.replace('_', ' ').capitalize()} in a zone for", _part(analysis, located))
        )
    if analysis.weights is not None:
        rows.append(("Weight known for", _part(analysis, int(np.isfinite(analysis.weights).sum()))))
    if check.unknown_place_share:
        rows.append(("Stays at an unknown place", _percent(check.unknown_place_share)))
    changes = {f"Rows removed: {_plain(RULES[rule])}": loss["rows"] for rule, loss in check.lost.items()}
    changes["Rows trimmed where they overlap"] = check.overlaps_trimmed
    rows += [(words, _percent(count / check.rows_read)) for words, count in changes.items() if count]
    if check.ends_inferred:
        rows.append(("Stays given an end time", _percent(min(check.ends_inferred / check.stays, 1))))
    if (lost := check.people_read - check.users) >= rules.smallest:
        rows.append(("People with no usable stay", f"{rules.count(lost):,.0f}"))
    return rows


def data_notes(check: DataCheck) -> list[str]:
    """What the data check found suspect, less its count of homes and its advice on settings."""
    findings = [_plain(advice).split(". ")[0].removesuffix(".") + "." for advice in check.advice]
    return [finding for finding in findings if not finding.startswith("Home is known")]


def _plain(words: str) -> str:
    for key, meaning in SETTING_WORDS.items():
        words = words.replace(key, meaning)
    return words


def _part(analysis: Analysis, people: int) -> str:
    rules, everyone = analysis.rules, analysis.chains.n_people
    if people < rules.smallest:
        return "few people or none"
    if everyone - people < rules.smallest:
        return "everyone, or nearly"
    return f"{_percent(float(rules.share(people / everyone, everyone)))} of people"


def _percent(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def methods(analysis: Analysis, run: Provenance) -> str:
    """A paragraph for a paper, from the settings of this run."""
    return " ".join(_sentences(analysis, run))


def _sentences(analysis: Analysis, run: Provenance) -> Iterator[str]:
    check, training, model = run.check, run.training, run.training.model
    yield (
        f"We analysed some {about(check.stays)} stays of about {analysis.rules.count(check.users):,.0f} people "
        f"({period(analysis.chains, analysis.rules.smallest)}) with ACE {run.version}, the Activity Chain Encoder. "
        f"Each person's stays were grouped into places (linked within {run.place_radius_metres:g} m unless places were "
        f"supplied) and cut into daily chains at {check.day_start_hour:02}:00 local time."
    )
    parts = ["its start time and duration", PLACE_VECTORS.get(run.place_source, "")]
    parts.append("its role (home, main place or elsewhere)" * model.use_roles)
    losses = {
        "a supervised contrastive loss (Khosla et al., 2020) over each person's days": training.supcon_weight,
        "masked activity modelling": training.mam_weight,
        "a time-use loss": training.time_use_weight,
    }
    yield (
        f"A stay was represented by {listed([part for part in parts if part])}. A Transformer encoder "
        f"({model.num_encoder_layers} layers, {model.nhead} heads, width {model.d_input}) was trained for {run.epochs} "
        f"epoch{'s' * (run.epochs != 1)} with {listed([name for name, weight in losses.items() if weight])} "
        f"(the “{training.recipe}” recipe, seed {training.seed}), and each person's day vectors were averaged."
    )
    found = [one for one in analysis.sets.values() if one.clustering.quality["settings"]]
    if found:
        asked = found[0].clustering.quality["requested"]
        results = [
            f"{one.title.lower()}: min_cluster_size {quality['settings']['min_cluster_size']}, min_samples "
            f"{quality['settings']['min_samples']}, {quality['segments']} segment{'s' * (quality['segments'] != 1)}"
            + " as requested" * bool(quality["requested"]["segments"])
            + " before the analyst's merges" * any(persona.merged for persona in one.personas)
            for one in found
            for quality in [one.clustering.quality]
        ]
        yield (
            f"The vectors were reduced to {asked['umap_dimensions']} dimensions with UMAP (McInnes et al., 2018; "
            f"{asked['umap_neighbours']} neighbours, cosine distance) and clustered with HDBSCAN (Campello et al., "
            f"2013), and similar clusters were joined ({'; '.join(results)}). Segments were judged by their Jaccard "
            f"stability over {asked['resamples']} resamples (Hennig, 2007), by DBCV (Moulavi et al., 2014), by the "
            "share of variation in time use that they explain, and by their adjusted mutual information (AMI) with "
            "home area and sampling density."
        )
    yield (
        "Profiles give the share of observed time in each quarter hour by place function, from the exact overlap of "
        f"stays and with each person weighted alike; functions are {FUNCTION_SOURCES[analysis.functions.source]}."
    )
    if run.homes_inferred:
        yield (
            "Home is the place with most time between 22:00 and 07:00, where there was evidence of nights; for night "
            "workers, it is the place where they spend far more time and their nights off."
        )
    if analysis.indices and analysis.geography:
        yield (
            f"Each person took the census values of the zone of their {analysis.geography.anchor.replace('_', ' ')}; "
            "an index is 100 times a segment's mean over the baseline's, with a 95% normal interval."
        )
    if analysis.weights is not None:
        source = "each area's residents over its sampled people" if analysis.given_weights is None else "as supplied"
        yield f"Weights ({source}) apply to segment shares only."
    yield f"Figures that rest on fewer than {analysis.rules.smallest} people were withheld."
