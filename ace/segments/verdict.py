"""The verdict on a clustering, in plain words."""

from collections.abc import Iterator
from typing import Any, Literal

from ace.segments.find import FEWEST_PEOPLE

Verdict = Literal["clear", "weak", "none"]

# Below the first value there is no finding; from the second on it is clear. Those of stability are Hennig's (2007).
STABILITY = (0.5, 0.75)
TIME_USE_EXPLAINED = (0.05, 0.25)
HOURS_APART = (1.0, 2.5)
CONSISTENCY = (0.15, 0.4)
MOST_DEPENDENCE = 0.15
MOST_UNASSIGNED = 0.25
LEAST_OBSERVED = 0.25

CONFOUNDS = {
    "home_area": "They follow home area",
    "days_seen": "They follow the number of days on which people were seen",
    "share_of_day_seen": "They follow how much of the day was seen",
}
OPENINGS = {
    "weak": "The {} segments are weak evidence of different routines; treat them as a rough sorting.",
    "none": "The {} segments do not describe different routines; do not present them as personas.",
}


def judge(quality: dict[str, Any]) -> tuple[Verdict, str]:
    """The verdict and its explanation, from the figures of `weigh_evidence`."""
    days = "" if quality["day_type"] == "overall" else f"{quality['day_type']} "
    people = quality["people"]
    if not people:
        kind = {"weekday": "weekdays", "weekend": "weekend days"}.get(quality["day_type"], "days")
        return "none", f"The data hold no {kind}, so there are no {days}segments."
    if people < FEWEST_PEOPLE:
        return "none", f"Too few people for {days}segments: it takes {FEWEST_PEOPLE}, and the data hold {people}."
    if 2 * (size := quality["settings"]["min_cluster_size"]) > people:
        return "none", f"No two {days}segments can each have min_cluster_size={size} people. Lower it."
    if quality["segments"] < 2:
        return "none", f"People's {days}routines do not fall into separate groups."
    doubts = list(_doubts(quality))
    if not doubts:
        return "clear", (
            f"The {quality['segments']} segments describe different routines. They explain "
            f"{quality['time_use_explained']:.0%} of the variation in time use, come back when people are resampled "
            f"(Jaccard {quality['stability']:.2f}), and owe little to where people live or how often they were seen."
        )
    verdict: Verdict = "none" if any(fatal for fatal, _ in doubts) else "weak"
    return verdict, " ".join([OPENINGS[verdict].format(quality["segments"]), *(words for _, words in doubts)])


def _doubts(quality: dict[str, Any]) -> Iterator[tuple[bool, str]]:
    """Each reason for doubt, and whether it alone rules out a finding."""
    confounds = quality["confounds"]
    for name, words in CONFOUNDS.items():
        if confounds[name] > MOST_DEPENDENCE:
            yield False, f"{words} (AMI {confounds[name]:.2f})."
    # Neighbourhoods can pass for kinds of place, but not for different hours.
    if quality["clock_hours_apart"] < HOURS_APART[1] and (value := confounds["main_place_area"]) > MOST_DEPENDENCE:
        yield False, f"They keep much the same hours, and follow the area of people's main place (AMI {value:.2f})."
    if (value := quality["time_use_explained"]) < TIME_USE_EXPLAINED[1]:
        yield value < TIME_USE_EXPLAINED[0], f"They explain only {value:.0%} of the variation in time use."
    if (value := quality["hours_apart"]) < HOURS_APART[1]:
        yield value < HOURS_APART[0], f"Their typical days differ by only {value:.1f} hours."
    if (value := quality["consistency"]) is not None and value < CONSISTENCY[1]:
        yield value < CONSISTENCY[0], f"What sets them apart hardly recurs from day to day (correlation {value:z.2f})."
    if (value := quality["stability"]) < STABILITY[1]:
        yield value < STABILITY[0], f"They change when people are resampled (Jaccard {value:.2f})."
    if (value := quality["day_observed"]) < LEAST_OBSERVED:
        yield False, f"Only {value:.0%} of an average day was observed."
    if (value := quality["unassigned_share"]) > MOST_UNASSIGNED:
        yield False, f"{value:.0%} of people fit none of them."
