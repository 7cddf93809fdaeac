from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ace.places.kinds import find_kinds
from ace.places.sources import NoSource
from ace.segments.assign import Assigner
from ace.segments.evidence import Panel, weigh_evidence
from ace.segments.find import Segmentation
from ace.stays.prepare import load_and_prepare_stays
from ace.stays.settings import StaySettings

PEOPLE = np.arange(320)
WORKS, DISTRICT, DAYS = PEOPLE % 2, PEOPLE // 2 % 16, 1 + 2 * (PEOPLE // 32 % 2)


@pytest.fixture(scope="module")
def panel():
    """Odd people work from 09:00 to 17:00. District and days seen are independent of that."""
    return panel_of(np.tile(WORKS[:, None], 3))


def panel_of(works):
    rows = []
    for person in PEOPLE:
        for day in range(DAYS[person]):
            stays = [(0, 9, 0), (9, 17, 0.01 * works[person, day]), (17, 24, 0)]
            for start, end, away in stays:
                times = pd.Timestamp("2025-02-10") + pd.to_timedelta([24 * day + start, 24 * day + end], "h")
                rows.append((f"{person:03}", *times, DISTRICT[person] % 4 / 10, 51 + DISTRICT[person] // 4 / 10 + away))
    frame = pd.DataFrame(rows, columns=["user_id", "start_time", "end_time", "longitude", "latitude"])
    prepared = load_and_prepare_stays(frame, StaySettings())
    return Panel(prepared.chains, prepared.places, find_kinds(prepared.chains, NoSource().vectors(prepared.chains), 0))


def judged(panel, labels, **changes):
    grid = {"min_cluster_size": 5, "min_samples": 5, "selection": "eom", "clusters": 2, "outlier_share": 0, "dbcv": 0.5}
    jaccard, assigner = np.ones(labels.max() + 1), Assigner(np.eye(1), np.zeros(1, int), np.ones(1))
    found = Segmentation(labels, PEOPLE, assigner, jaccard, pd.DataFrame([grid | {"chosen": True}]))
    return weigh_evidence(replace(found, **changes), panel, PEOPLE, "weekday")


def test_true_routines_are_clear(panel):
    quality = judged(panel, WORKS)
    assert quality["verdict"] == "clear"
    assert quality["hours_apart"] == pytest.approx(8 / 2)  # half of all pairs differ, by eight hours
    assert quality["time_use_explained"] > 0.99
    assert quality["consistency"] > 0.99
    assert max(map(abs, quality["confounds"].values())) < 0.05


@pytest.mark.parametrize(
    ("labels", "confound", "words"),
    [(DISTRICT, "home_area", "follow home area"), (DAYS // 2, "days_seen", "follow the number of days")],
)
def test_a_confound_is_named(panel, labels, confound, words):
    quality = judged(panel, labels)
    assert quality["verdict"] == "none"
    assert quality["confounds"][confound] == pytest.approx(1)
    assert words in quality["explanation"]


def test_the_luck_of_a_few_days_is_no_routine():
    works = np.random.default_rng(0).integers(2, size=(len(PEOPLE), 3))
    quality = judged(panel_of(works), np.where(DAYS == 1, works[:, 0], works.sum(axis=1) > 1))
    assert quality["time_use_explained"] > 0.5
    assert quality["verdict"] == "none"
    assert "hardly recurs" in quality["explanation"]


def test_glimpses_of_a_day_are_not_clear(panel):
    chains = replace(panel.chains, start=panel.chains.start // 6, end=panel.chains.end // 6)
    quality = judged(replace(panel, chains=chains), WORKS)
    assert quality["verdict"] == "weak"
    assert "of an average day was observed" in quality["explanation"]


@pytest.mark.parametrize(("jaccard", "verdict"), [(0.7, "weak"), (0.4, "none")])
def test_unstable_segments_are_not_clear(panel, jaccard, verdict):
    assert judged(panel, WORKS, jaccard=np.full(2, jaccard))["verdict"] == verdict


@pytest.mark.parametrize("label", [-1, 0])
def test_all_noise_or_one_group_is_none(panel, label):
    quality = judged(panel, np.full(len(PEOPLE), label))
    assert quality["verdict"] == "none"
    assert "do not fall into separate groups" in quality["explanation"]
