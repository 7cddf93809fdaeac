import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from ace.core.errors import InputError
from ace.series.graphs import read_graph
from ace.series.settings import GraphSettings

NODES = ["30", "007", "20", "40"]
POSITIONS = list("0123")
WEIGHTS = np.array([[0, 0.5, 0, 0], [0.5, 0, 0.25, 0], [0, 0.25, 0, 0], [0, 0, 0, 0]])
NAMED = pd.DataFrame(WEIGHTS, NODES, NODES)
SHUFFLED = NAMED.iloc[[2, 0, 3, 1], [1, 3, 2, 0]]

SAVED = {
    "bare.csv": lambda path: np.savetxt(path, WEIGHTS + np.eye(4), delimiter=",", fmt="%g"),
    "one_way.csv": lambda path: np.savetxt(path, np.triu(WEIGHTS), delimiter=","),
    "european.csv": lambda path: NAMED.to_csv(path, sep=";", decimal=",", header=False, index=False),
    "header.csv": lambda path: NAMED.iloc[::-1, ::-1].to_csv(path, index=False),
    "both.csv": SHUFFLED.to_csv,
    "corner.csv": SHUFFLED.rename_axis("sensor").to_csv,
    "pandas.csv": pd.DataFrame(WEIGHTS).to_csv,
    "blanks.csv": SHUFFLED.replace(0, np.nan).to_csv,
    "named.parquet": SHUFFLED.to_parquet,
    "array.npy": lambda path: np.save(path, WEIGHTS),
    "links.csv": lambda path: path.write_text("Source,Target,Weight\n30,007,0.5\n20,007,0.25\n20,99,1\n20,20,1\n"),
    "by_position.csv": lambda path: path.write_text("from,to,weight\n0,1,0.5\n2,1,0.25\n"),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_graph(tmp_path, name):
    SAVED[name](tmp_path / name)
    np.testing.assert_array_equal(read_graph(tmp_path / name, NODES), WEIGHTS)


def test_frames_and_arrays():
    for graph in (SHUFFLED, pd.DataFrame(WEIGHTS), WEIGHTS):
        np.testing.assert_array_equal(read_graph(graph, NODES), WEIGHTS)


def test_a_row_like_the_first_is_kept(tmp_path):
    (tmp_path / "g.csv").write_text("0,0,1,1\n0,0,1,1\n1,1,0,0\n1,1,0,0\n")
    assert read_graph(tmp_path / "g.csv", POSITIONS).sum(axis=1).tolist() == [2, 2, 2, 2]


@pytest.mark.parametrize("unit", [1, 1000])
def test_the_gaussian_kernel_on_paper(unit):
    links = pd.DataFrame({"from": [0, 1, 2], "to": [1, 2, 3], "cost": np.array([1, 2, 3]) * unit})
    weights = read_graph(links, POSITIONS, GraphSettings(sigma_squared=0.5, epsilon=0.1))
    np.testing.assert_allclose(np.diag(weights, -1), [np.exp(-0.5), np.exp(-2), 0], rtol=1e-6)


def test_a_matrix_of_distances_is_not_taken_for_weights():
    distances = 100.0 * np.abs(np.arange(4)[:, None] - np.arange(4))
    with pytest.raises(InputError, match="matrix_holds"):
        read_graph(distances, NODES)
    weights = read_graph(distances, NODES, GraphSettings(matrix_holds="distances"))
    assert weights[0, 1] > weights[0, 2] > weights[0, 3] > 0


def test_zones_that_touch_are_linked(tmp_path):
    corners = {"40": (9, 9), "20": (2, 1), "007": (1, 0), "30": (0, 0), "other": (3, 1)}
    shapes = [shapely.box(500_000 + 99 * x, 99 * y, 500_099 + 99 * x, 99 * y + 99) for x, y in corners.values()]
    zones = gpd.GeoDataFrame({"name": list("abcde"), "code": list(corners)}, geometry=shapes, crs=32630)
    zones.to_file(tmp_path / "zones.gpkg")
    zones.to_parquet(tmp_path / "zones.parquet")
    for source in (zones, tmp_path / "zones.gpkg", tmp_path / "zones.parquet"):
        np.testing.assert_array_equal(read_graph(source, NODES), WEIGHTS > 0)
    with pytest.raises(InputError, match="every node id"):
        read_graph(zones, ["30", "31"])


@pytest.mark.parametrize(
    ("text", "nodes", "message"),
    [
        ("from,to,cost\n1,2,5\n3,4,5\n", POSITIONS, "names the node '4'"),
        ("from,to,cost\n0,1,5\n2,3,5\n", list("1234"), "names the node '0'"),
        ("from,to,cost\na,b,5\n", NODES, "names the node 'a'"),
        ("from,to,cost\n0,1,-5\n", POSITIONS, "0 or above"),
        ("from,to,cost\n0,,5\n0,1,2\n1,2,3\n", POSITIONS, "not a node id"),
        ("from,to,minutes\n0,1,5\n", POSITIONS, "Rename the one to use"),
        ("0,1,0\n1,0,1\n0,1,0\n", NODES, "series has 4 nodes"),
        ("a,b\n0,1\n1,0\n", ["a", "c"], "no column for the node 'c'"),
        ("1,0\n0,1\n", ["a", "b"], "links no two nodes"),
        ("0,-1\n1,0\n", ["a", "b"], "negative"),
        ("id,lat,lon\n1,2,3\n2,3,4\n3,4,5\n4,5,6\n", NODES, "neither a square matrix"),
    ],
)
def test_bad_graphs_are_refused_with_the_cause(tmp_path, text, nodes, message):
    (tmp_path / "g.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_graph(tmp_path / "g.csv", nodes)


def test_the_pems08_list(real_data):
    weights = read_graph(real_data / "pems08_distance.csv", [str(node) for node in range(170)])
    links = pd.read_csv(real_data / "pems08_distance.csv")
    near = links[links.cost < 4 * links.cost.mean()]
    assert (weights[near["to"], near["from"]] > 0).all()
    assert np.count_nonzero(weights) <= 2 * len(links)
