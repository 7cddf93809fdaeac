"""Presence: how many people of each segment are in each area, step by step."""

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from ace.core.errors import InputError
from ace.core.geo import metric_crs
from ace.core.reporting.disclosure import Disclosure
from ace.personas.areas import join_zones
from ace.personas.zones import zone_of
from ace.series.graphs import touching
from ace.series.timeline import refuse_too_large, regular, step_text
from ace.stays.chains import DAY_SECONDS, Chains
from ace.stays.timeuse import seconds_by_slot
from ace.traffic.settings import MOST_NODES

# Zones are joined until an average count is this many smallest cells, and the nodes are no more than this many.
CELLS_IN_A_COUNT = 1.5
MOST_JOINED_NODES = 1000
POINTS_PER_BLOCK = 500_000


@dataclass(frozen=True, eq=False)
class Presence:
    """Exact counts, which are personal data."""

    people: np.ndarray  # (steps, areas, segments); NaN on days when nobody was seen
    times: pd.Index
    areas: gpd.GeoDataFrame  # area, zones, geometry
    segments: np.ndarray  # their numbers
    sizes: np.ndarray  # their people

    def series(self) -> pd.DataFrame:
        """A node for each area and segment."""
        nodes = [f"{area}/{segment}" for area in self.areas["area"] for segment in self.segments]
        return pd.DataFrame(self.people.reshape(len(self.times), -1), self.times, pd.Index(nodes, name="node"))

    def weights(self) -> np.ndarray:
        """A segment is linked across touching areas, and more weakly to the other segments of its own area."""
        same_segment, same_area = np.eye(len(self.segments)), np.eye(len(self.areas))
        across = np.kron(touching(self.areas.geometry.to_numpy()), same_segment)
        return (across + np.kron(same_area, 1 - same_segment) / len(self.segments)).astype(np.float32)

    def shareable(self, rules: Disclosure) -> np.ndarray:
        """The counts, rounded, with NaN for small ones and for those that would give them away."""
        if rules.smallest == 1:
            return self.people.astype(float).round(3)
        by_segment = self.people.swapaxes(1, 2)
        # A segment's size is known. Unless enough of it is unseen or travelling, subtraction would find a small count.
        elsewhere = self.sizes - by_segment.sum(axis=2)
        exposed, hidden = elsewhere < rules.smallest, np.zeros(by_segment.shape, bool)
        hidden[exposed] = rules.withheld_parts(np.column_stack([by_segment[exposed], elsewhere[exposed]]))[:, :-1]
        return np.where(hidden.swapaxes(1, 2), np.nan, rules.count(self.people))

    def table(self, times: pd.Index, people: np.ndarray) -> pd.DataFrame:
        """`time`, `area`, `segment` and `people`, from values in the order of `self.people`."""
        index = pd.MultiIndex.from_product(
            [times, self.areas["area"], self.segments], names=["time", "area", "segment"]
        )
        return pd.DataFrame({"people": people.ravel()}, index).reset_index()


def count_presence(
    chains: Chains, places: pd.DataFrame, segment: np.ndarray, zones: gpd.GeoSeries, step: int, smallest: int
) -> Presence:
    """The mean number of people present in each step: the time that they spend there, over the step's length.

    `segment` has a number for each person. `zones` are indexed by id, and joined into areas unless `smallest` is 0.
    """
    if DAY_SECONDS % step:
        raise InputError(f"step is {step_text(step)}, which does not divide a day. Give one such as 30min or 1h.")
    segments, group, sizes = np.unique(segment, return_inverse=True, return_counts=True)
    zones = gpd.GeoDataFrame(geometry=zones).dissolve(level=0, sort=False).geometry
    points = places[["longitude", "latitude"]].to_numpy()
    blocks = np.split(points, range(POINTS_PER_BLOCK, len(points), POINTS_PER_BLOCK))
    zone = np.concatenate([zone_of(block, zones.to_numpy()) for block in blocks])[chains.place]
    inside = zone >= 0
    zone, chain, start, end = (column[inside] for column in (zone, chains.chain_of_stay, chains.start, chains.end))

    day = chains.day.astype(np.int64) - chains.day.min()
    seen, slots = np.bincount(day) > 0, DAY_SECONDS // step
    present = np.bincount(zone, end - start, len(zones)) / (seen.sum() * DAY_SECONDS)
    area = _joined(zones, present, len(segments), smallest) if smallest else np.arange(len(zones))
    nodes = (int(area.max()) + 1) * len(segments)
    refuse_too_large(len(seen) * slots, nodes, "Presence by zone and segment", MOST_NODES)

    cell = day[chain] * nodes + area[zone] * len(segments) + group[chains.person[chain]]
    seconds = seconds_by_slot(start, end, cell, len(seen) * nodes, slots).reshape(len(seen), nodes, slots)
    seconds[~seen] = np.nan
    people = (seconds / step).astype(np.float32).swapaxes(1, 2).reshape(len(seen) * slots, -1, len(segments))
    first = pd.Timestamp(int(chains.day.min()) * DAY_SECONDS + chains.day_start_hour * 3600, unit="s")
    return Presence(people, regular(first, step, len(people)), _outlines(zones, area), segments, sizes)


def _joined(zones: gpd.GeoSeries, present: np.ndarray, segments: int, smallest: int) -> np.ndarray:
    fewest = segments * max(CELLS_IN_A_COUNT * smallest, present.sum() / MOST_JOINED_NODES)
    projected = zones.to_crs(metric_crs(*zones.bounds.to_numpy().T[:2])).to_numpy()
    return join_zones(shapely.get_coordinates(shapely.point_on_surface(projected)), present, fewest)


def _outlines(zones: gpd.GeoSeries, area: np.ndarray) -> gpd.GeoDataFrame:
    """An area is named for its first zone, as in `E02 +3` for that zone and three more."""
    members = gpd.GeoDataFrame({"zones": zones.index}, geometry=zones.to_numpy(), crs=zones.crs)
    names = members.zones.groupby(area).agg(lambda ids: ids.iloc[0] + f" +{len(ids) - 1}" * (len(ids) > 1))
    return members.dissolve(area, " | ".join).assign(area=names)[["area", "zones", "geometry"]].reset_index(drop=True)
