"""Where a study's people are: their zones, the areas that are mapped, and the census of their neighbourhoods."""

from dataclasses import dataclass
from functools import cached_property

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from ace.core.errors import InputError
from ace.core.geo import metric_crs
from ace.core.reporting.disclosure import CrossTable, Disclosure, cross_count
from ace.personas.areas import join_zones
from ace.personas.census import ZoneFigures, join_census
from ace.personas.context import Context
from ace.personas.groups import Groups
from ace.personas.indices import index_scores
from ace.personas.settings import PersonaSettings
from ace.personas.traits import column_named
from ace.personas.weights import population_weights
from ace.personas.zones import anchor_points, zone_of

FEWEST_AREAS = 6
OUTLYING_SHARE = 0.005


@dataclass(frozen=True, eq=False)
class Areas:
    shapes: gpd.GeoDataFrame  # area, zone_count, zones, people, geometry
    counted: np.ndarray  # (people,) each person's area, with len(shapes) for those in none

    def table(self, groups: Groups, rules: Disclosure) -> CrossTable:
        """(areas, groups). Shares are of all the area's people, with or without days of the groups' type."""
        counts = cross_count(self.counted, groups.counted, len(self.shapes) + 1, len(groups) + 1)
        return CrossTable(*(part[:-1, :-1] for part in rules.cross_table(counts)))


@dataclass(frozen=True, eq=False)
class Geography:
    anchor: str  # home or main_place
    zones: gpd.GeoSeries  # those of the study area, indexed by id
    zone: np.ndarray  # (people,) row of `zones`, -1 for none
    traits: pd.DataFrame | None  # a row a zone
    population: np.ndarray | None

    @cached_property
    def projected(self) -> gpd.GeoSeries:
        """The zones in metres."""
        return self.zones.to_crs(metric_crs(*self.zones.bounds.to_numpy().T[:2]))

    def areas(self, sizes: np.ndarray, rules: Disclosure) -> Areas | None:
        """Areas large enough to show most groups of these sizes, or None if the people cannot fill two."""
        located = self.zone >= 0
        small_share = np.quantile(sizes, 0.25) / sizes.sum()
        fewest = min(1.6 * rules.smallest / small_share, located.sum() / FEWEST_AREAS / 1.2)
        of_zone = self._joined(max(fewest, 3 * rules.smallest) if rules.smallest > 1 else 1)
        if not of_zone.any():
            return None
        counted = rules.dealt_out(np.append(of_zone, of_zone.max() + 1)[self.zone], ~located)
        members = pd.Series(of_zone).groupby(of_zone).indices.values()
        ids, shapes = self.zones.index.to_numpy(), self.zones.to_numpy()
        table = {
            "area": np.arange(len(members)),
            "zone_count": [len(rows) for rows in members],
            "zones": [" | ".join(dict.fromkeys(ids[rows])) for rows in members],
            "people": rules.count(np.bincount(counted)[: len(members)]),
        }
        outlines = [shapely.union_all(shapes[rows]) for rows in members]
        return Areas(gpd.GeoDataFrame(table, geometry=outlines, crs=self.zones.crs), counted)

    def weights(self, rules: Disclosure) -> np.ndarray:
        """Weights that match the census population, on areas large enough that nobody stands for a zone alone."""
        assert self.population is not None
        of_zone = self._joined(rules.smallest)
        residents = np.bincount(of_zone, np.nan_to_num(self.population))
        return population_weights(np.append(of_zone, -1)[self.zone], residents)

    def indices(self, groups: Groups, among: np.ndarray, rules: Disclosure) -> pd.DataFrame:
        assert self.traits is not None
        kept = among & (self.zone >= 0) & (groups.of_person >= 0)
        cells = (groups.of_person[kept], self.zone[kept])
        counts = sparse.csr_array((np.ones(kept.sum()), cells), shape=(len(groups), len(self.zones)))
        return index_scores(counts, self.traits, self.population, rules)

    def _joined(self, fewest: float) -> np.ndarray:
        centres = shapely.get_coordinates(shapely.point_on_surface(self.projected.to_numpy()))
        return join_zones(centres, np.bincount(self.zone[self.zone >= 0], minlength=len(self.zones)), fewest)


def locate_people(context: Context, places: pd.DataFrame, people: int, settings: PersonaSettings) -> Geography | None:
    """Join people, zones and census, and refuse what does not fit together. None without zones."""
    zones, figures = context.zones, None
    if zones is None:
        if context.census is not None or settings.weight_by_population:
            raise InputError("A census needs the zones that it describes. Add --zones.")
        return None
    anchor, points = anchor_points(places, people, settings.locate_by)
    zone = zone_of(points, zones.geometry.to_numpy())
    if (zone < 0).all() and np.isfinite(points).any():
        west, south, east, north = zones.total_bounds
        raise InputError(
            f"Nobody's {anchor.replace('_', ' ')} lies in the zones, which span longitude {west:.2f} to {east:.2f} and "
            f"latitude {south:.2f} to {north:.2f}. Give the study area's zones, or set zones_crs to their true CRS."
        )
    if context.census is not None:
        figures = join_census(zones, context.census, settings)
    if settings.weight_by_population:
        _require_population(context, figures, anchor)
    kept = _study_area(zones, points[zone >= 0], settings.min_cell_size)
    zone = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[zone]
    shapes = zones.geometry.set_axis(_ids(zones, figures, settings))[kept]
    if figures is None:
        return Geography(anchor, shapes, zone, None, None)
    population = None if figures.population is None else figures.population[kept]
    return Geography(anchor, shapes, zone, figures.traits[kept] if figures.traits.size else None, population)


def _require_population(context: Context, figures: ZoneFigures | None, anchor: str) -> None:
    if context.weights is not None:
        raise InputError("Both weights and weight_by_population are given. Set one of them to null or false.")
    if figures is None or figures.population is None:
        raise InputError("weight_by_population needs a census with residents. Add --census, or set population_column.")
    if anchor != "home":
        raise InputError("weight_by_population needs people's homes, and too few are known. Set home_table_path.")


def _study_area(zones: gpd.GeoDataFrame, points: np.ndarray, smallest: int) -> np.ndarray:
    """All the zones, unless most lie far from the people, as those of a whole country do from a city."""
    everywhere = np.ones(len(zones), dtype=bool)
    outlying = max(smallest, int(OUTLYING_SHARE * len(points)))
    if len(points) < 4 * outlying:
        return everywhere
    low, high = np.sort(points, axis=0)[[outlying, -outlying - 1]]
    margin = (high - low) / 4
    near = zones.intersects(shapely.box(*(low - margin), *(high + margin))).to_numpy()
    return near if 0 < near.mean() < 0.5 else everywhere


def _ids(zones: gpd.GeoDataFrame, figures: ZoneFigures | None, settings: PersonaSettings) -> pd.Series:
    """The census's id column, else the first that tells the zones apart, else their row numbers."""
    rows = pd.Series(np.arange(1, len(zones) + 1)).astype("str")
    if figures or settings.zone_id_column:
        name = figures.id_column if figures else column_named(zones, str(settings.zone_id_column), "zone_id_column")
        return zones[name].fillna("row " + rows)
    distinct = (zones[column] for column in zones if column != "geometry" and zones[column].nunique() == len(zones))
    return next(distinct, rows)
