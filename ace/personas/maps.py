"""Maps of the segments: on the ground, and in the space of the vectors."""

import numpy as np
import shapely
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from ace.core.geo import metric_crs
from ace.core.reporting.disclosure import Disclosure, cross_count
from ace.core.reporting.style import BLANK, GREY, MUTED, PAGE_INCHES, canvas, paint, styled, tint
from ace.personas import panels
from ace.personas.analysis import Analysis, PersonaSet
from ace.stays.chains import DayType

MAP_DETAIL = 500  # the map's width over the smallest bend that is kept
DENSITY_GRIDS = (48, 36, 28, 22, 16, 12, 8)
ENOUGH_SHOWN = 0.8
TAG = {"boxstyle": "round,pad=0.15", "facecolor": "white", "linewidth": 0, "alpha": 0.85}


@styled()
def map_figure(analysis: Analysis, day_type: DayType) -> Figure:
    """Each segment's share of the people in each area. Half strength is its share of the whole study."""
    assert analysis.areas is not None
    one, table, shapes = analysis.sets[day_type], analysis.area_tables[day_type], analysis.areas.shapes.geometry
    shapes = shapes.to_crs(metric_crs(*shapes.bounds.to_numpy().T[:2]))
    west, south, east, north = shapes.total_bounds
    outlines = [_outline(shape) for shape in shapes.simplify(max(east - west, north - south) / MAP_DETAIL)]
    shown = [index for index in range(len(one.segments)) if (table.most[:, index] | (table.people[:, index] > 0)).any()]
    columns = 2 if len(shown) < 3 else 3 if len(shown) in (3, 5, 6, 9) else 4
    inches = min((PAGE_INCHES / columns - 0.25) / (east - west), min(2.8, PAGE_INCHES / columns) / (north - south))
    height = inches * (north - south)
    pitch = panels.TITLE_INCHES + height + 0.36
    foot = -(-len(shown) // columns) * pitch + 0.08
    figure, axes = canvas(foot + 0.2)
    for index, (left, top, width) in zip(shown, panels.grid(len(shown), columns, 0.15, 0, pitch), strict=True):
        persona, share, most = one.personas[index], table.share[:, index], table.most[:, index]
        usual = persona.people / analysis.rules.count(analysis.chains.n_people)
        full = min(1, max(2 * usual, np.nan_to_num(share).max(), float((most & np.isnan(share)).any())))
        colours = tint(persona.colour, np.where(np.isnan(share), 0.75, share) / full)
        blank = np.isnan(share) & ~most
        colours[blank] = to_rgb(BLANK)
        panels.title(axes, persona.label, persona.colour, left, top, width)
        top += panels.TITLE_INCHES + 0.05
        middle = left + (width - inches * (east - west)) / 2
        place = Affine2D().translate(-west, -north).scale(inches, -inches).translate(middle, top) + axes.transData
        style = {"facecolors": colours, "edgecolors": "white", "linewidths": 0.5 if len(outlines) < 100 else 0.1}
        axes.add_collection(PathCollection(outlines, transform=place, **style), autolim=False)  # type: ignore[arg-type]
        ramp = tint(persona.colour, np.linspace(0, 1, 21))
        panels.scale(axes, ramp, "0", f"{full:.0%}", left + width / 2 - 0.45, top + height + 0.08, 0.8)
    left_out = len(one.segments) - len(shown)
    note = f"; {left_out} more {'segment has' if left_out == 1 else 'segments have'} too few in every area" * bool(
        left_out
    )
    panels.scale(axes, np.array([to_rgb(BLANK)]), "", f"too few people to show{note}", 0.15, foot, 0.15)
    return figure


def _outline(shape: shapely.Geometry) -> Path:
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    return Path.make_compound_path(*(Path(shapely.get_coordinates(ring), closed=True) for ring in rings))


def density(one: PersonaSet, rules: Disclosure) -> np.ndarray:
    """(rows, columns, groups) people in each square of the 2-D layout, zero where they are too few.

    The grid is the finest that shows most people, and has no coordinates.
    """
    found, groups = one.clustering.found, len(one.groups)
    group = one.groups.of_person[one.clustering.person[found.fitted]]
    points, group = found.picture[group >= 0], group[group >= 0]
    if not len(points):
        return np.zeros((0, 0, groups))
    low, high = np.quantile(points, [0.01, 0.99], axis=0)
    for size in DENSITY_GRIDS:
        column, row = ((points - low) / (high - low).clip(min=1e-9) * size).clip(0, size - 1).astype(int).T
        counts = cross_count(row * size + column, group, size * size, groups).reshape(size, size, groups)
        counts = np.nan_to_num(rules.count(counts))
        if counts.sum() >= ENOUGH_SHOWN * len(points):
            break
    return counts


@styled()
def density_figure(analysis: Analysis) -> Figure:
    """Each set's vectors as a density, in the colour of the commonest segment. Nobody is drawn as a dot."""
    sets = [one for one in analysis.sets.values() if one.is_divided]
    side = min(PAGE_INCHES / max(len(sets), 2) - 0.25, 3)
    figure, axes = canvas(side + 0.55)
    for one, (left, top, _) in zip(sets, panels.grid(len(sets), max(len(sets), 2), 0.15, 0, 0), strict=True):
        counts, top = density(one, analysis.rules), top + panels.TITLE_INCHES
        panels.title(axes, f"{one.title} segments", GREY, left, top - panels.TITLE_INCHES, side)
        if not counts.any():
            axes.text(left + side / 2, top + side / 2, "Too few people to show", ha="center", color=MUTED)
            continue
        counts = np.pad(counts, ((2, 2), (2, 2), (0, 0)))
        strength = np.where(counts.any(axis=2), 0.3 + 0.7 * np.sqrt(counts.sum(axis=2) / counts.sum(axis=2).max()), 0)
        colours = np.array([to_rgb(persona.colour) for persona in one.personas])[counts.argmax(axis=2)]
        paint(axes, 1 + strength[..., None] * (colours - 1), left, top, side, side)
        for index, persona in enumerate(one.segments):
            if counts[..., index].any():
                row, column = np.unravel_index(counts[..., index].argmax(), counts.shape[:2])
                across, down = (column + 0.5) / len(counts) * side, (row - 0.15) / len(counts) * side
                axes.text(left + across, top + down, str(persona.segment), ha="center", va="bottom", size=7, bbox=TAG)
    return figure
