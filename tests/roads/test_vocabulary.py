import json
import statistics
import subprocess
import sys
import tracemalloc
from collections import Counter
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from scipy.stats import spearmanr

from ace.cli.main import main
from ace.core.errors import InputError
from ace.roads.network import Network
from ace.roads.vocabulary import GridSettings, map_roads, validate, vocab
from ace.roads.vocabulary.density import density_map
from benchmarks.vocabulary import lattice, lines_of, road_by_road

CITY = lattice(12, vertices=3)


def network_of(lines, links=()):
    links = np.array(sorted(map(tuple, links)), int).reshape(-1, 2)
    vertices = np.array([point for line in lines for point in line], float)
    ids, counts = np.arange(len(lines)).astype(str), np.array([len(line) for line in lines])
    return Network(ids, links, np.ones(len(links)), np.zeros((len(lines), 0), int), None, vertices, counts)


def with_road(line):
    return network_of([*lines_of(CITY), line], CITY.links)


def report_of(network, **settings):
    return validate(network, map_roads(network, GridSettings(**settings)), "city")


def write_geo(path, network):
    coordinates = [json.dumps(line) for line in lines_of(network)]
    pd.DataFrame({"geo_id": network.ids, "type": "LineString", "coordinates": coordinates}).to_csv(path, index=False)
    return path


def command(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["roads", "vocab", *map(str, arguments)])
    return stop.value.code, *capsys.readouterr()


@pytest.mark.parametrize(("size", "downsample"), [(0.001, 1), (0.001, 4), (0.0003, 7), (0.001, 500)])
def test_the_mapping_and_its_counts_agree_with_a_loop(size, downsample):
    random = np.random.default_rng(downsample)
    starts = random.normal((-70.6, -33.4), 0.004, (400, 2))
    lines = [(start + random.normal(0, 0.001, (random.integers(1, 7), 2))).tolist() for start in starts]
    vocabulary = map_roads(network_of(lines), GridSettings(grid_size=size, downsample=downsample))
    tokens, height, width = road_by_road(lines, size, downsample)
    assert (vocabulary.tokens.tolist(), vocabulary.height, vocabulary.width) == (tokens, height, width)

    report, counts = validate(network_of(lines), vocabulary, "city"), Counter(tokens)
    mean, deviation = statistics.mean(counts.values()), statistics.pstdev(counts.values())
    dense = sorted(token for token, count in counts.items() if count > mean + 2 * deviation)
    expected = [len(counts), mean, deviation, min(counts.values()), max(counts.values())]
    assert list(report["token_distribution"].values()) == pytest.approx(expected)
    assert (report["high_density_cells"]["count"], report["high_density_cells"]["cell_ids"]) == (len(dense), dense[:10])
    assert report["grid_utilization"]["empty_cells"] == height * width - len(counts)


def test_a_junction_worked_out_on_paper():
    # Road 0 leads to 1 and 2, which share a cell, and to 3. Road 3 leads to 1 and 2 alone.
    ends = [(0, 0), (1.8, 0.8), (1.8, 0.2), (9.5, 2.5)]
    lines = [[(0.001 * x, 0.001 * y), (0.0012, 0.0004)] for x, y in ends]
    network = network_of(lines, [(0, 1), (0, 2), (0, 3), (3, 1), (3, 2)])
    assert map_roads(network, GridSettings()).tokens.tolist() == [0, 1, 1, 15]
    report = report_of(network)
    assert report["successors"] == {"branching_roads": 2, "shared_token_percent": 100, "single_token_percent": 50}
    assert list(report["connectivity"].values()) == [5, 0, 40, 4, 5, 5, 0]


def test_proximity_agrees_with_every_pair_measured_on_the_globe():
    points = np.random.default_rng(1).uniform((10, 60), (10.02, 60.01), (120, 2))
    network, globe = network_of(points[:, None].tolist()), pyproj.Geod(ellps="sphere")

    def distances(places):
        one, other = np.indices((120, 120)).reshape(2, -1)
        return globe.inv(*places[one].T, *places[other].T)[2].reshape(120, 120)

    cells, pairs = (points - points.min(axis=0)) // 0.004, np.triu_indices(120, 1)
    expected = spearmanr(distances(points)[pairs], distances(cells * 0.004 + (10, 60))[pairs]).statistic
    coarse = report_of(network, grid_size=0.004)["proximity"]
    assert coarse["distance_rank_correlation"] == pytest.approx(expected, abs=0.01)
    cells, nearest = (points - points.min(axis=0)) // 0.0005, distances(points).argsort(axis=1)[:, 1]
    beside = 100 * (np.abs(cells - cells[nearest]).max(axis=1) <= 1).mean()
    fine = report_of(network, grid_size=0.0005)["proximity"]
    assert fine["nearest_neighbour_adjacent_percent"] == pytest.approx(beside)


def shuffled(network):
    return network_of(lines_of(network), np.random.default_rng(0).permutation(len(network))[network.links])


@pytest.mark.parametrize(
    ("network", "settings", "failed"),
    [
        (CITY, {}, []),
        (CITY, {"grid_shape": road_by_road(lines_of(CITY))[1:]}, []),
        (CITY, {"grid_size": 0.0001, "downsample": 23}, []),
        (CITY, {"grid_shape": (205, 252)}, ["shape"]),
        (CITY, {"grid_bounds": (116.2, 39.8, 116.215, 39.9)}, ["bounds", "coverage"]),
        (CITY, {"grid_bounds": (0, 0, 1, 1)}, ["bounds", "coverage"]),
        (CITY, {"downsample": 12}, ["proximity", "successors"]),
        (lattice(45, vertices=2, spacing=0.0001), {"grid_size": 0.0009}, ["successors"]),
        (lattice(3), {"downsample": 2}, ["proximity"]),
        (shuffled(CITY), {}, ["links"]),
        (with_road([]), {}, ["geometry"]),
        (with_road([(116.21, np.nan), (116.21, 39.81)]), {}, ["geometry"]),
        (with_road([(np.inf, 39.81), (-np.inf, 39.81)]), {}, ["geometry"]),
        (with_road([(39.81, 116.21), (39.82, 116.21)]), {}, ["bounds"]),
        (with_road([(431_000, 4_406_000), (431_100, 4_406_000)]), {}, ["bounds"]),
        (with_road([(116.21, 39.81), (0, 0)]), {}, ["extent"]),
    ],
)
def test_each_check_fails_on_its_own_fault(network, settings, failed):
    report = report_of(network, **settings)
    status = json.loads(json.dumps(report, allow_nan=False))["validation_status"]
    assert (status["passed"], status["failed_checks"]) == (not failed, failed)
    assert len(status["warnings"]) >= len(failed)


@pytest.mark.parametrize(
    ("size", "words"),
    [(0.0001, "of cells hold"), (0.0001, "nearest neighbour"), (0.003, "cannot rank"), (0.02, "One cell holds")],
)
def test_each_warning_can_be_raised(size, words):
    assert words in " ".join(report_of(CITY, grid_size=size)["validation_status"]["warnings"])


def test_roads_outside_a_given_grid_are_counted_and_get_no_token():
    outside = [statistics.mean(x for x, _ in line) > 116.215 for line in lines_of(CITY)]
    vocabulary = map_roads(CITY, GridSettings(grid_bounds=(116.2, 39.8, 116.215, 39.9), downsample=3))
    report = validate(CITY, vocabulary, "city")
    assert (vocabulary.tokens == -1).tolist() == outside
    assert report["centroids"]["out_of_bounds"] == report["mapping_coverage"]["invalid_mappings"] == sum(outside) > 0


def test_a_road_along_the_edge_is_inside_despite_rounding():
    assert sum([0.1] * 3) / 3 > 0.1
    network = network_of([[(0.098, 0.1), (0.099, 0.1), (0.0995, 0.1)]])
    assert report_of(network)["validation_status"]["passed"]


def test_the_hash_follows_geometry_and_links():
    networks = [CITY, network_of(lines_of(CITY), CITY.links), shuffled(CITY), replace(CITY, vertices=CITY.vertices / 2)]
    first, *others = (report_of(network)["input_hash"] for network in networks)
    assert [first == other for other in others] == [True, False, False]


@pytest.mark.parametrize(
    ("network", "settings", "words"),
    [
        (replace(CITY, vertices=CITY.vertices[:, ::-1]), {}, "longitude first"),
        (replace(CITY, vertices=None), {}, "no coordinates"),
        (CITY, {"grid_bounds": (117, 39, 116, 40)}, "west, south, east and north"),
        (CITY, {"grid_shape": (46,)}, "height and the width"),
    ],
)
def test_what_gives_no_grid_is_refused(network, settings, words):
    with pytest.raises(InputError, match=words):
        map_roads(network, GridSettings(**settings))


def test_memory_does_not_follow_the_number_of_cells():
    network = with_road([(-116.2, -39.8), (-116.21, -39.8)])
    density_map(map_roads(CITY, GridSettings()), "warm-up")
    tracemalloc.start()
    vocabulary = map_roads(network, GridSettings())
    cells = validate(network, vocabulary, "city")["total_grid_cells"]
    density_map(vocabulary, "city")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cells > 10**10 and peak < 50e6


def test_the_map_shows_each_count_in_its_cell_and_in_true_shape():
    vocabulary = map_roads(CITY, GridSettings())
    axes = density_map(vocabulary, "city").axes[0]
    counts = np.bincount(vocabulary.tokens, minlength=vocabulary.height * vocabulary.width)
    assert axes.collections[0].get_array().filled(0).ravel().tolist() == counts.tolist()
    assert axes.get_aspect() == pytest.approx(1.302, abs=0.001)


def test_the_command_prints_and_writes_one_report(tmp_path, capsys):
    status, printed, _ = command(capsys, write_geo(tmp_path / "town.geo", CITY), "--json", "--out", tmp_path / "out")
    report = json.loads(printed)
    assert (status, report["dataset"], report["connectivity"]) == (0, "town", report_of(CITY)["connectivity"])
    assert report == json.loads((tmp_path / "out/vocabulary.json").read_text())
    assert pd.read_csv(tmp_path / "out/road_tokens.csv")["token"].tolist() == road_by_road(lines_of(CITY))[0]
    assert (tmp_path / "out/road_density.png").read_bytes().startswith(b"\x89PNG")
    status, printed, logged = command(capsys, tmp_path / "town.geo", "--out", tmp_path / "out")
    assert status == 0 and "Road features" not in printed + logged


def test_a_failed_check_exits_with_1_and_keeps_its_report(tmp_path, capsys):
    roads = write_geo(tmp_path / "town.geo", with_road([]))
    status, printed, _ = command(capsys, roads, "--grid-bounds", "-1,-1,0,0", "--out", tmp_path)
    assert status == 1 and "FAILED" in printed and "528 outside, 1 not finite" in printed
    assert not json.loads((tmp_path / "vocabulary.json").read_text())["validation_status"]["passed"]


@pytest.mark.parametrize("bad", ["--grid-size=0", "--grid-shape=a,b", "--set=downsample_factor=2", "--links=none.rel"])
def test_bad_input_exits_with_2(tmp_path, capsys, bad):
    status, printed, message = command(capsys, write_geo(tmp_path / "town.geo", CITY), "--json", bad)
    assert (status, printed) == (2, "") and message.startswith("Error: ")


@pytest.mark.parametrize("name", ["vocabulary.json", "road_tokens.csv", "road_density.png"])
def test_only_its_own_outputs_are_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} was not written by"):
        vocab(write_geo(tmp_path / "town.geo", CITY), out=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {name, "town.geo"}
    assert (tmp_path / name).read_text() == "mine"


def test_a_projected_layer_gives_the_same_tokens():
    layer = gpd.GeoDataFrame(geometry=list(map(shapely.LineString, lines_of(CITY))), crs=4326).to_crs(32650)
    mapping, (tokens, _, width) = vocab(layer).mapping, road_by_road(lines_of(CITY))
    assert mapping["token"].tolist() == (mapping["row"] * width + mapping["column"]).tolist() == tokens


@pytest.mark.slow
def test_the_mapping_needs_neither_matplotlib_nor_torch():
    code = "import sys, ace.roads.vocabulary; sys.exit(bool({'matplotlib', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow
def test_porto_and_chengdu(real_data):
    porto, chengdu = vocab(real_data / "porto/roadmap.geo").report, vocab(real_data / "chengdu").report
    assert porto["grid_dimensions"] == {"height": 46, "width": 134}
    assert list(porto["token_distribution"].values()) == pytest.approx([2878, 3.86, 3.55, 1, 48], abs=0.005)
    assert (porto["dataset"], porto["high_density_cells"]["count"]) == ("porto", 143)
    assert chengdu["successors"]["branching_roads"] == 1692
    assert chengdu["successors"]["shared_token_percent"] == pytest.approx(7.6, abs=0.05)
    assert porto["validation_status"]["passed"] and chengdu["validation_status"]["passed"]
