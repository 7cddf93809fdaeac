"""Figures of a forecaster's errors and filters, and of a graph's homophily."""

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ace.core.reporting.style import GREY, MUTED, PAGE_INCHES, PALETTE, Picture, shortened, styled
from ace.series.timeline import step_text

METHOD_NAMES = {"stsgnn": "STSGNN", "last_value": "Last value", "historical_average": "Historical average"}
INDICATOR_NAMES = {"intra": "At the same step", "inter": "One step apart", "continuity": "Still, a step later"}
MOST_PANELS_A_ROW = 4


def _page(height: float, title: str) -> Figure:
    figure = Picture(figsize=(PAGE_INCHES, height), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
    return figure


@styled()
def error_figure(scores: pd.DataFrame, step: int | None) -> Figure:
    figure = _page(2.8, "Errors on the test part")
    by_step = scores[scores.step != "all"].astype({"step": int})
    for axes, measure in zip(figure.subplots(1, 2), ("mae", "rmse"), strict=True):
        for (method, name), colour in zip(METHOD_NAMES.items(), (PALETTE[0], GREY, PALETTE[4]), strict=True):
            rows = by_step[by_step.method == method]
            axes.plot(rows.step, rows[measure], ".-", color=colour, label=name)
        axes.set(xlabel=f"Steps of {step_text(step)} ahead" if step else "Steps ahead", ylabel=measure.upper())
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


@styled()
def response_figure(response: pd.DataFrame) -> Figure:
    layers = response.layer.max()
    rows = -(-layers // MOST_PANELS_A_ROW)
    figure = _page(0.6 + 2.5 * rows, "Frequency response: what each layer's filter lets through")
    colours = LinearSegmentedColormap.from_list("gain", ["white", PALETTE[0], PALETTE[8]])
    levels = MaxNLocator(10).tick_values(0, max(response.gain.max(), 1e-6))
    for layer, cells in response.groupby("layer"):
        axes = figure.add_subplot(rows, min(layers, MOST_PANELS_A_ROW), layer)
        gain = cells.pivot(index="temporal", columns="spatial", values="gain")
        image = axes.contourf(gain.columns, gain.index, gain, levels, cmap=colours)
        axes.set(title=f"Layer {layer}", xlabel="Spatial frequency", ylabel="Temporal frequency")
        axes.set_xticks([0, 1, 2], ["0\nsmooth", "1", "2\nrough"])
        axes.set_yticks([0, 1, 2], ["slow 0", "1", "fast 2"])
    figure.colorbar(image, ax=figure.axes, label="Gain")
    return figure


@styled()
def homophily_figure(table: pd.DataFrame, tolerance: float) -> Figure:
    figure = _page(2.8, f"How often the two ends of a link read within {tolerance:.3g} of each other")
    axes, position = figure.subplots(), np.arange(len(table))
    for index, (indicator, name) in enumerate(INDICATOR_NAMES.items()):
        bars = axes.bar(position + 0.27 * (index - 1), table[indicator], 0.25, color=PALETTE[index], label=name)
        axes.bar_label(bars, fmt="{:.0%}", color=MUTED, padding=2)
    axes.set_xticks(position, table.graph.str.replace("_", " ").str.capitalize())
    axes.set(ylim=(0, 1.08), yticks=[])
    axes.spines.left.set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


@styled()
def pairs_figure(series: pd.DataFrame, subgraphs: dict[str, pd.DataFrame]) -> Figure:
    figure = _page(4.5, "One linked pair from each sub-graph")
    panels = figure.subplots(len(subgraphs), sharex=True, sharey=True)
    for axes, (name, links) in zip(panels, subgraphs.items(), strict=True):
        lines = [
            axes.plot(series.index, series[node].to_numpy(), color=colour, linewidth=0.8)[0]
            for node, colour in zip(links.iloc[0], PALETTE, strict=False)
        ]
        axes.set_title(name.capitalize(), loc="left")
        labels = [shortened(node, 20) for node in links.iloc[0]]
        axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure
