from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from ace.stays.prepare import load_and_prepare_stays, load_stays
from ace.stays.settings import StaySettings

MONDAY = pd.Timestamp("2025-02-10")
DEGREES_PER_METRE = 1 / 111_250  # northwards, in London


@pytest.fixture
def diary():
    """A stay table in London from rows of (person, start, end, metres north[, label]), in hours from a Monday."""

    def diary(*rows):
        person, start, end, north, *label = zip(*rows, strict=True)
        start, end = (MONDAY + pd.to_timedelta(np.array(hours, float), "h").round("s") for hours in (start, end))
        latitude = 51.5 + np.array(north, float) * DEGREES_PER_METRE
        columns = {"user_id": person, "start_time": start, "end_time": end, "longitude": -0.125, "latitude": latitude}
        return pd.DataFrame(columns | ({"purpose": label[0]} if label else {}))

    return diary


@pytest.fixture
def messy(diary):
    """Seeded rows with every fault that cleaning mends, around the Sunday that ends the week starting `week`."""

    def messy(seed, week=MONDAY, rows=100):
        rng = np.random.default_rng(seed)
        start = (pd.Timestamp(week) - MONDAY).days * 24 + 96 + rng.integers(0, 4 * 96, rows) / 4
        hours = rng.choice(
            [-1, 0, 0.02, 0.25, 1, 3, 8, 30, np.nan], rows, p=[0.03, 0.03, 0.1, 0.2, 0.3, 0.2, 0.05, 0.01, 0.08]
        )
        person, north = rng.choice(["007", "7", "NA", "Zoë"], rows), rng.choice([0, 60, 120, 900], rows)
        frame = diary(*zip(person, start, start + hours, north, rng.choice(["home", "work", None], rows), strict=True))
        return pd.concat([frame, frame[:10], frame[10:20].assign(purpose="shop")], ignore_index=True)

    return messy


@pytest.fixture
def load():
    return lambda source, **settings: load_stays(source, StaySettings(**settings))


@pytest.fixture
def prepare():
    return lambda source, **settings: load_and_prepare_stays(source, StaySettings(**settings))


@pytest.fixture
def assert_same():
    def assert_same(one, other):
        for field in fields(one.chains):
            np.testing.assert_equal(getattr(one.chains, field.name), getattr(other.chains, field.name), field.name)
        pd.testing.assert_frame_equal(one.places, other.places)

    return assert_same
