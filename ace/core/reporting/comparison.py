"""The figure of ACE beside the baselines."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ace.core.reporting.style import GREY, MUTED, PAGE_INCHES, PALETTE, RULE, canvas, shortened, styled

# Column, title, and which way is better.
MEASURES = (
    ("ari", "Agreement with\nthe truth (ARI)", "higher"),
    ("neighbour_accuracy", "Neighbours'\naccuracy", "higher"),
    ("time_use_explained", "Time use\nexplained", "higher"),
    ("stability", "Stability\n(Jaccard)", "higher"),
    ("home_area", "Follows home\narea (AMI)", "lower"),
)
LEFT, TOP, ROW = 1.65, 0.62, 0.26


@styled()
def comparison_figure(summary: pd.DataFrame) -> Figure:
    """One panel a measure and one bar a method, from the rows of `comparison/summary.csv`. Bars run from 0 to 1."""
    measures = [measure for measure in MEASURES if measure[0] in summary and summary[measure[0]].notna().any()]
    figure, axes = canvas(TOP + ROW * len(summary) + 0.1)
    middles = TOP + ROW * (np.arange(len(summary)) + 0.5)
    methods = summary["method"].astype(str)
    colours = np.where(methods.str.lower().str.match(r"ace(\b|_)"), PALETTE[0], GREY)
    for middle, method in zip(middles, methods, strict=True):
        axes.text(LEFT - 0.1, middle, shortened(method, 24), ha="right", va="center")
    pitch = (PAGE_INCHES - LEFT) / max(len(measures), 1)
    for position, (column, title, better) in enumerate(measures):
        left, values = LEFT + position * pitch, summary[column].to_numpy(float, na_value=np.nan)
        lengths = np.nan_to_num(values).clip(0, 1) * (pitch - 0.42)
        axes.text(left, 0.08, title, va="top", weight="bold", size=7.5)
        axes.text(left, TOP - 0.1, f"{better} is better", color=MUTED, size=7)
        axes.barh(middles, lengths, 0.62 * ROW, left, color=colours)
        axes.plot([left, left], [TOP, TOP + ROW * len(summary)], color=RULE, linewidth=0.8)
        for middle, length, value in zip(middles, lengths, values, strict=True):
            words = "n/a" if np.isnan(value) else f"{value:z.2f}"
            axes.text(left + length + 0.04, middle, words, va="center", size=7, color=MUTED)
    return figure
