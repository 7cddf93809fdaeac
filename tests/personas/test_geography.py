import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ace.core.errors import InputError
from ace.core.reporting.disclosure import Disclosure
from ace.personas.areas import join_zones
from ace.personas.census import join_census, read_census
from ace.personas.context import Context
from ace.personas.indices import index_scores
from ace.personas.settings import PersonaSettings
from ace.personas.weights import read_weights
from ace.personas.zones import read_zones
from tests.personas.handmade import HOME_ALL_DAY, crowd, findings, out, prepare, strips

DEFAULTS = PersonaSettings()
CENSUS = pd.DataFrame({"zone": ["A", "B"], "population": [1000, 3000], "renters": [0.2, 0.6]})
LABELS = {"weekday": [0] * 100 + [1] * 100}


@pytest.fixture(scope="module")
def town():
    """Three quarters of the workers live in A, and three quarters of the others in B."""
    homes = np.repeat([0.5, 1.5, 0.5, 1.5], [75, 25, 25, 75])
    return prepare(crowd(100, out("work", 8, 17)) + crowd(100, HOME_ALL_DAY), homes=homes)


def context(census=CENSUS, zones=None, **others):
    return Context(read_zones(strips(["A", "B"]) if zones is None else zones, DEFAULTS), read_census(census), **others)


def joined(census, ids=("A", "B"), **settings):
    return join_census(read_zones(strips(list(ids)), DEFAULTS), read_census(census), PersonaSettings(**settings))


def test_indices_and_areas_worked_on_paper(town):
    found = findings(town, LABELS, context=context())
    census = found.table("census")
    # The workers' mean is 0.3; the sample's is 0.4, and the population's 0.5.
    assert census[["index_sample", "index_population"]].to_numpy().tolist() == [[75, 60], [125, 100]]
    assert census.stands_out.all()
    assert found.table("areas")[["zones", "people", "weekday_0_share"]].to_numpy().tolist() == [
        ["A", 100, 0.75],
        ["B", 100, 0.25],
    ]


def test_intervals_agree_with_a_bootstrap():
    rng = np.random.default_rng(0)
    trait, zone = rng.gamma(1, 1, 50), rng.integers(0, 50, 600)
    group = (np.arange(600) >= 250).astype(int)
    counts = sparse.csr_array((np.ones(600), (group, zone)))
    scores = index_scores(counts, pd.DataFrame({"t": trait}), None, Disclosure(16)).iloc[0]
    own, others = (rng.choice(trait[zone[group == g]], (4000, (group == g).sum())) for g in (0, 1))
    indices = 100 * own.mean(axis=1) / np.hstack([own, others]).mean(axis=1)
    assert [scores.index_sample_low, scores.index_sample_high] == pytest.approx(
        np.quantile(indices, [0.025, 0.975]), abs=1.2
    )


def test_chance_seldom_stands_out():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(60):
        counts = sparse.csr_array((np.ones(900), (rng.integers(0, 8, 900), rng.integers(0, 40, 900))))
        alarms += index_scores(counts, pd.DataFrame(rng.random((40, 6))), None, Disclosure(16)).stands_out.any()
    assert alarms <= 6


def test_a_trait_of_one_small_zone_does_not_count_its_people():
    counts = sparse.csr_array([[3.0, 100], [40, 100], [50, 100]])
    scores = index_scores(counts, pd.DataFrame({"t": [1.0, 0]}), None, Disclosure(16))
    assert scores.index_sample.isna().tolist() == [True, True, False]


def test_every_area_has_enough_people():
    rng = np.random.default_rng(0)
    people = rng.poisson(rng.gamma(0.5, 8, 400))
    sizes = np.bincount(join_zones(rng.random((400, 2)), people, 60), people)
    assert sizes.min() >= 60 and len(sizes) > people.sum() / 120


@pytest.mark.parametrize("name", ["z.gpkg", "z.geojson", "z.shp", "z.parquet", "z.feather"])
def test_zones_in_any_format_and_crs(tmp_path, name):
    zones = strips(["007", "NA"]).to_crs("EPSG:3035")
    {"z.parquet": zones.to_parquet, "z.feather": zones.to_feather}.get(name, zones.to_file)(tmp_path / name)
    read = read_zones(tmp_path / name, DEFAULTS)
    assert read.code.tolist() == ["007", "NA"]
    assert read.total_bounds == pytest.approx([0, 49.9, 2, 50.5], abs=1e-6)


@pytest.mark.parametrize("folder", ["", "wards"])
def test_a_zipped_shapefile(tmp_path, folder):
    (tmp_path / "in" / folder).mkdir(parents=True)
    strips(["A", "B"]).to_file(tmp_path / "in" / folder / "z.shp")
    assert read_zones(shutil.make_archive(tmp_path / "z", "zip", tmp_path / "in"), DEFAULTS).code.tolist() == ["A", "B"]


def test_zones_that_cannot_be_used(tmp_path, town):
    for layer in ("wards", "districts"):
        strips(["A"]).to_file(tmp_path / "two.gpkg", layer=layer)
    (tmp_path / "broken.gpkg").write_text("not a map")
    no_crs = strips(["A"]).to_crs("EPSG:3035").set_crs(None, allow_override=True)
    points = strips(["A"]).pipe(lambda zones: zones.set_geometry(zones.representative_point()))
    faults = [
        (tmp_path / "two.gpkg", "zones_layer"),
        (tmp_path / "broken.gpkg", "cannot be read"),
        (tmp_path / "absent.gpkg", "does not exist"),
        (no_crs, "zones_crs"),
        (points, "no polygons"),
        (CENSUS, "no geometry"),
    ]
    for source, words in faults:
        with pytest.raises(InputError, match=words):
            read_zones(source, DEFAULTS)
    elsewhere = strips(["A", "B"]).pipe(lambda zones: zones.set_geometry(zones.translate(20)))
    with pytest.raises(InputError, match="Nobody's home lies in the zones"):
        findings(town, LABELS, context=context(zones=elsewhere))
    with pytest.raises(InputError, match="Add --zones"):
        findings(town, LABELS, context=Context(census=read_census(CENSUS)))


def test_a_census_as_people_save_it(tmp_path):
    text = "GEOID;Name;Total population;Renters;Median income;pct_old;OBJECTID\n6002;b;3000;1800;900;12,5;1\n"
    (tmp_path / "c.csv").write_text(text + "6001;a;1000;200;-666666666;20,25;2\n6003;c;2000;5;950;1;3\n")
    figures = joined(tmp_path / "c.csv", ids=("06001", "06002", "06003"))
    assert figures.population.tolist() == [1000, 3000, 2000]
    assert list(figures.traits) == ["Renters (per resident)", "Median income", "% old"]
    assert figures.traits[:2].to_numpy().ravel() == pytest.approx([0.2, np.nan, 20.25, 0.6, 900, 12.5], nan_ok=True)


@pytest.mark.parametrize("form", ["1400000US0{}", "{}.0"])
def test_ids_as_offices_and_programs_write_them(form):
    census = CENSUS.assign(zone=[form.format(code) for code in (6002, 6001)])
    assert joined(census, ids=("06001", "06002")).population.tolist() == [3000, 1000]


@pytest.mark.parametrize("total", ["Total", "Age: Total", "Sex: All persons; measures: Value", "B01003_001E", "popE"])
def test_counts_become_shares_whatever_their_total_is_called(total):
    figures = joined(pd.DataFrame({"zone": ["A", "B"], total: [1000, 3000], "oldE": [200, 300], "oldM": [9, 12]}))
    assert figures.traits.to_dict("list") == {"oldE (per resident)": [0.2, 0.1]}


def test_counts_of_something_else_than_residents_need_a_word_from_the_user():
    census = pd.DataFrame({"zone": ["A", "B"], "Total households": [1000, 3000], "rented": [200, 300]})
    with pytest.raises(InputError, match="parts of 'Total households', set population_column"):
        joined(census)
    assert joined(census, census_columns=("rented",)).traits.rented.tolist() == [200, 300]


def test_small_estimated_and_perturbed_counts_are_told_from_percentages():
    rng, ids = np.random.default_rng(0), [f"Z{number}" for number in range(100)]
    people = rng.integers(500, 5000, 100)
    counts = {"small": people // 60, "estimated": people * 0.31, "perturbed": np.append(people[0] + 1, people[1:] // 2)}
    others = {"old": rng.integers(5, 30, 100), "metres_to_bus": rng.uniform(50, 450, 100)}
    traits = joined(pd.DataFrame({"zone": ids, "population": people, **counts, **others}), ids).traits
    assert list(traits) == [*(f"{name} (per resident)" for name in counts), "old", "metres to bus"]
    assert traits.median()[:3].tolist() == pytest.approx([1 / 60, 0.31, 0.5], abs=0.001)


def test_a_census_that_cannot_be_joined():
    with pytest.raises(InputError, match="zone_id_column and census_id_column"):
        joined(CENSUS.assign(zone=["X", "Y"]))
    with pytest.raises(InputError, match="several rows for zone 'A'"):
        joined(pd.concat([CENSUS, CENSUS]))
    with pytest.raises(InputError, match="census_columns names 'age'"):
        joined(CENSUS, census_columns=("age",))
    numbered = CENSUS.assign(zone=[1, 2])
    with pytest.raises(InputError, match="clearly"):
        joined(numbered, ids=(1, 2))
    assert joined(numbered, ids=(2, 1), census_id_column="zone").traits.renters.tolist() == [0.6, 0.2]


def test_weighted_shares(town):
    table = pd.DataFrame({"user_id": town.chains.user_ids, "Weight": [3] * 100 + [1] * 100})[::-1]
    given = Context(weights=read_weights(table, town.chains.user_ids, DEFAULTS))
    shares = findings(town, LABELS, context=given).table("personas")
    assert shares[["share", "weighted_share"]].to_numpy().tolist() == [[0.5, 0.75], [0.5, 0.25]]
    # Each person in A stands for 10 residents and each in B for 30: (750 + 750) / 4000.
    by_population = findings(town, LABELS, context=context(), weight_by_population=True, min_cell_size=1)
    assert by_population.table("personas").weighted_share.tolist() == [0.375, 0.625]


@pytest.mark.parametrize(
    ("ids", "weights", "words"),
    [("ab", [1, -1], "negative"), ("aab", [1, 2, 1], "two different"), ("xy", [1, 1], "only 0 of the 2")],
)
def test_weights_that_cannot_be_used(ids, weights, words):
    with pytest.raises(InputError, match=words):
        read_weights(pd.DataFrame({"user_id": list(ids), "weight": weights}), np.array(["a", "b"], object), DEFAULTS)


def test_weights_whose_ids_lost_their_zeros():
    table = pd.DataFrame({"user_id": [100, 99], "weight": [2, 3]})
    assert read_weights(table, np.array(["099", "100"], object), DEFAULTS).tolist() == [3, 2]
    namesakes = read_weights(table, np.array(["099", "100", "99"], object), DEFAULTS)
    assert namesakes.tolist() == pytest.approx([np.nan, 2, 3], nan_ok=True)
