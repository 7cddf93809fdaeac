"""The map of how many roads share each token."""

import math

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure

from ace.core.reporting.style import INK, PAGE_INCHES, PALETTE, Picture, shortened, styled
from ace.roads.vocabulary.grid import NO_TOKEN, Vocabulary

MAX_BLOCKS = 400  # along a side: more would not show, and a huge sparse grid would not fit in memory
MAP_INCHES = 5.8


def density_map(vocabulary: Vocabulary, name: str) -> Figure:
    """Roads per cell, with a metre as long from east to west as from south to north."""
    occupied, counts = np.unique(vocabulary.tokens[vocabulary.tokens != NO_TOKEN], return_counts=True)
    size = np.array([vocabulary.width, vocabulary.height])
    block = math.ceil(size.max() / MAX_BLOCKS)
    densest = np.zeros(-(-size // block))
    np.maximum.at(densest, tuple((vocabulary.cells(occupied) // block).T), counts)
    x, y = (
        np.append(low + np.arange(blocks) * block * step, max(high, low + cells * step))
        for step in [vocabulary.cell_degrees]
        for low, high, blocks, cells in zip(*vocabulary.bounds, densest.shape, size, strict=True)
    )
    stretch = 1 / math.cos(math.radians(vocabulary.bounds[:, 1].mean()))
    height = np.clip(MAP_INCHES * stretch * np.ptp(y) / np.ptp(x), 1.5, MAP_INCHES)
    top = counts.max(initial=2)
    shades = LinearSegmentedColormap.from_list("roads", ["#b9dcf2", PALETTE[0], INK])
    with styled():
        figure = Picture(figsize=(PAGE_INCHES, height + 0.9), layout="compressed")
        axes = figure.add_subplot(xlabel="Longitude", ylabel="Latitude", aspect=stretch)
        mesh = axes.pcolormesh(x, y, np.ma.masked_equal(densest.T, 0), cmap=shades, norm=LogNorm(1, top))
        axes.ticklabel_format(useOffset=False)
        label = "Roads per cell" if block == 1 else f"Most roads per cell, in {block:,} x {block:,} cells"
        ticks = np.unique(np.geomspace(1, top, 6).round())
        figure.colorbar(mesh, label=label, ticks=ticks, format="{x:,.0f}").minorticks_off()
        grid = f"{len(occupied):,} of {vocabulary.height:,} x {vocabulary.width:,} cells"
        axes.set_title(f"{shortened(name, 30)}: {counts.sum():,} roads in {grid}", fontsize=10, weight="bold")
    return figure
