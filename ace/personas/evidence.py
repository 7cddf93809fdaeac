"""The evidence for the segments and the comparison with other methods, as tables that are fit to publish."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ace.core.reporting.disclosure import Disclosure
from ace.personas.analysis import TITLES, Analysis
from ace.personas.groups import UNASSIGNED
from ace.segments.find import FEWEST_PEOPLE
from ace.stays.chains import DayType

# Key, words, and format.
MEASURES = (
    ("people", "People", "{:,.0f}"),
    ("segments", "Segments", "{:.0f}"),
    ("unassigned_share", "Unassigned", "{:.0%}"),
    ("time_use_explained", "Variation in time use explained", "{:.0%}"),
    ("hours_apart", "Hours a day by which segments differ", "{:.1f}"),
    ("consistency", "Recurs from day to day (correlation)", "{:z.2f}"),
    ("stability", "Stability under resampling (Jaccard)", "{:.2f}"),
    ("dbcv", "Separation (DBCV)", "{:z.2f}"),
    ("home_area", "Follows home area (AMI)", "{:z.2f}"),
    ("main_place_area", "Follows main place's area (AMI)", "{:z.2f}"),
    ("days_seen", "Follows days seen (AMI)", "{:z.2f}"),
    ("share_of_day_seen", "Follows share of day seen (AMI)", "{:z.2f}"),
)
COMPARED = (
    ("segments", "Segments", "{:.0f}"),
    ("unassigned_share", "Unassigned", "{:.0%}"),
    ("ari", "ARI", "{:z.2f}"),
    ("ami", "AMI", "{:z.2f}"),
    ("neighbour_accuracy", "Neighbour accuracy", "{:.2f}"),
    ("time_use_explained", "Time use explained", "{:.0%}"),
    ("stability", "Stability", "{:.2f}"),
    ("dbcv", "DBCV", "{:z.2f}"),
    ("home_area", "Follows home area", "{:z.2f}"),
    ("seconds", "Seconds", "{:,.0f}"),
)
METHOD_WORDS = {
    "ace": "ACE's default recipe",
    "ace_published": "ACE as first published",
    "lda_tba": "topics of the places visited",
    "se_act_chain": "Word2Vec on half hours",
    "se_multimodal_trip": "BERT on days as sentences",
    "time_use": "shares of time, no learning",
    "sequence": "sequence analysis",
}
DECIMALS = 6  # with few, the page's own rounding would make a table differ from the verdict beside it
SENTENCE_ON_UNASSIGNED = re.compile(r" \d+% of people fit none[^.]*\.")


@dataclass(frozen=True, eq=False)
class Comparison:
    summary: pd.DataFrame  # comparison/summary.csv
    about: dict[str, Any]  # comparison/summary.json


def explanation(analysis: Analysis, day_type: DayType) -> str:
    """The verdict in words, without any count of few people."""
    quality, days = analysis.clusterings[day_type].quality, f"{day_type} " * (day_type != "overall")
    if not quality["people"]:
        return quality["explanation"]
    if quality["people"] < FEWEST_PEOPLE:
        return f"Too few people were seen for {days}segments: it takes {FEWEST_PEOPLE}."
    one = analysis.sets.get(day_type)
    if one is None or (quality["segments"] > 1 and not one.segments):
        return f"No {days}segment has the {analysis.rules.smallest:,} people that it takes to be shown."
    if one.personas[-1].segment == UNASSIGNED and not one.groups.pools_small_segments:
        return quality["explanation"]
    return SENTENCE_ON_UNASSIGNED.sub("", quality["explanation"])


def evidence_table(analysis: Analysis) -> pd.DataFrame:
    """A row a day type. Its counts are those of the personas, so that no difference between the two tells anything."""
    rows = []
    for day_type, one in analysis.sets.items():
        quality = one.clustering.quality
        figures = quality | quality["confounds"] | {"people": float(analysis.rules.count(one.groups.sizes.sum()))}
        figures["unassigned_share"] = one.personas[-1].share if one.personas[-1].segment == UNASSIGNED else None
        heading = {"day_type": day_type, "verdict": one.verdict, "explanation": explanation(analysis, day_type)}
        rows.append(heading | {key: np.nan if figures.get(key) is None else figures[key] for key, *_ in MEASURES})
    return pd.DataFrame(rows).round(DECIMALS)


def stability_table(analysis: Analysis) -> pd.DataFrame:
    """Each shown segment's Jaccard stability, unless the user has merged it."""
    rows = [
        (day_type, persona.segment, persona.name, round(jaccard[persona.segment], 2))
        for day_type, one in analysis.sets.items()
        for persona in one.segments
        if persona.segment < len(jaccard := one.clustering.quality["segment_stability"]) and not persona.merged
    ]
    return pd.DataFrame(rows, columns=["day_type", "segment", "name", "stability"])


def comparison_table(comparison: Comparison, analysis: Analysis) -> pd.DataFrame:
    """The known columns only. Why a method was skipped is left out, as the reason may name a file."""
    people, summary, rules = comparison.about["people"], comparison.summary, analysis.rules
    if people < rules.smallest:
        return pd.DataFrame()
    table = summary.filter(["method", *(key for key, *_ in COMPARED)]).dropna(axis="columns", how="all")
    if (comparison.about.get("scored_people") or people) < rules.smallest:
        table = table.drop(columns=["ari", "ami", "neighbour_accuracy"], errors="ignore")
    if "unassigned_share" in table:
        unassigned = np.round(summary.unassigned_share.to_numpy(float) * people)
        shown = np.minimum(unassigned, people - unassigned) >= rules.smallest
        # Beside the report's own figure, which includes the small segments, it would give their size.
        shown &= not any(groups.pools_small_segments for groups in analysis.groups.values())
        table["unassigned_share"] = np.where(shown, rules.share(unassigned / people, people), np.nan)
    return table.round(DECIMALS).assign(skipped=summary.reindex(columns=["skipped"]).skipped.notna())


def comparison_words(comparison: Comparison, rules: Disclosure) -> str:
    about = comparison.about
    days = TITLES[about["day_type"]].lower()
    words = f"Each method's {days} vectors went through the same clustering and the same checks, on the same people."
    if about.get("left_out", 0) >= rules.smallest:
        words += f" About {rules.count(about['left_out']):,.0f} people whom some method cannot describe are left out."
    if about.get("truth_column"):
        words += f" ARI, AMI and neighbour accuracy measure agreement with “{about['truth_column']}”."
    if epochs := about.get("settings", {}).get("other_recipe_epochs"):
        words += f" The ACE recipe that this study did not use was given at most {epochs} epoch{'s' * (epochs > 1)}."
    return words + " Time use explained favours ace, which is trained on time use, and time_use, which consists of it."
