"""The timings in docs/road_vocabulary.md: `python -m benchmarks.vocabulary [ROADS]`. Times are process CPU time."""

import argparse
import math
import statistics
import time
import timeit

import numpy as np

from ace.roads.network import Network
from ace.roads.vocabulary import GridSettings, map_roads, validate


def lattice(side, vertices=8, spacing=0.0023, seed=0):
    """Two-way streets between side x side junctions, each moved a little: 4 side (side - 1) roads."""
    numbers = np.arange(side * side).reshape(side, side)
    junctions = np.indices((side, side)).reshape(2, -1).T + np.random.default_rng(seed).uniform(0, 0.6, (side**2, 2))
    junctions = junctions * spacing + (116.2, 39.8)
    ends = np.concatenate([np.stack([each[:-1].ravel(), each[1:].ravel()], axis=1) for each in (numbers, numbers.T)])
    ends = np.concatenate([ends, ends[:, ::-1]])
    leaving = {}
    for road, start in enumerate(ends[:, 0]):
        leaving.setdefault(start, []).append(road)
    links = np.array([(road, onward) for road, end in enumerate(ends[:, 1]) for onward in leaving[end]])
    lines = np.linspace(junctions[ends[:, 0]], junctions[ends[:, 1]], vertices, axis=1)
    ids, counts = np.arange(len(ends)).astype(str), np.full(len(ends), vertices)
    return Network(ids, links, np.ones(len(links)), np.zeros((len(ends), 0), int), None, lines.reshape(-1, 2), counts)


def road_by_road(lines, size=0.001, downsample=1):
    """The rule as it is written, on lists of [longitude, latitude]: the tokens, the height and the width."""
    longitudes, latitudes = [x for line in lines for x, _ in line], [y for line in lines for _, y in line]
    west, south = min(longitudes), min(latitudes)
    height = max(1, (math.floor((max(latitudes) - south) / size) + 1) // downsample)
    width = max(1, (math.floor((max(longitudes) - west) / size) + 1) // downsample)
    tokens = []
    for line in lines:
        row = math.floor((sum(y for _, y in line) / len(line) - south) / size) // downsample
        column = math.floor((sum(x for x, _ in line) / len(line) - west) / size) // downsample
        tokens.append(min(max(row, 0), height - 1) * width + min(max(column, 0), width - 1))
    return tokens, height, width


def lines_of(network):
    return [line.tolist() for line in np.split(network.vertices, np.cumsum(network.vertex_counts)[:-1])]


def seconds(job):
    return statistics.median(timeit.repeat(job, timer=time.process_time, number=1, repeat=5))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roads", nargs="?", type=int, default=40_000)
    network = lattice(math.ceil(math.sqrt(parser.parse_args().roads / 4) + 0.5))
    lines, vocabulary = lines_of(network), map_roads(network, GridSettings())
    assert vocabulary.tokens.tolist() == road_by_road(lines)[0]
    mapping, loop = seconds(lambda: map_roads(network, GridSettings())), seconds(lambda: road_by_road(lines))
    report = seconds(lambda: validate(network, map_roads(network, GridSettings()), "lattice"))
    print(f"{len(network):,} roads, {len(network.vertices):,} vertices, {len(network.links):,} links; median of 5")
    print(f"mapping             {mapping:.3f} s")
    print(f"mapping and report  {report:.3f} s")
    print(f"road by road        {loop:.3f} s, {loop / mapping:.1f} times the mapping")


if __name__ == "__main__":
    main()
