"""Plots for choosing a clustering. They show single people, so they are for the analyst and never for `share/`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ace.core.reporting.style import GREY, MUTED, Picture, segment_colour, styled
from ace.segments.clustering import Clustering

TOO_FEW = "Too few people to cluster"


@styled()
def plot_umap(clustering: Clustering) -> Figure:
    """A dot for each person that the clusters were fitted to, in two dimensions."""
    found, figure = clustering.found, Picture(figsize=(6.5, 5.5), layout="constrained")
    axes = figure.subplots()
    axes.set(xticks=[], yticks=[], title=f"{clustering.day_type.capitalize()} vectors (UMAP); grey is unassigned")
    if not len(found.fitted):
        axes.set_title(TOO_FEW)
        return figure
    labels = found.labels[found.fitted]
    colours = np.array([segment_colour(label, clustering.day_type) for label in range(-1, labels.max() + 1)])
    axes.scatter(
        found.picture[:, 0],
        found.picture[:, 1],
        c=colours[labels + 1],
        s=np.clip(8000 / len(labels), 1, 12),
        linewidths=0,
    )
    for label, (x, y) in pd.DataFrame(found.picture).groupby(labels).median().drop(-1, errors="ignore").iterrows():
        axes.annotate(str(label), (x, y), (0, 9), textcoords="offset points", ha="center", size=11, weight="bold")
    return figure


@styled()
def plot_condensed_tree(clustering: Clustering) -> Figure:
    """HDBSCAN's hierarchy as icicles: width is people, and depth is density. Colour marks a branch of one segment."""
    found, figure = clustering.found, Picture(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.set(xticks=[], title="Condensed tree: long icicles are firm clusters", ylabel="Density (lambda)")
    if not len(found.tree):
        axes.set_title(TOO_FEW)
        return figure
    people, labels = len(found.fitted), found.labels[found.fitted]
    rows_of = dict(iter(pd.DataFrame(found.tree).groupby("parent")))
    finite = found.tree["lambda_val"][np.isfinite(found.tree["lambda_val"])]
    deepest = float(np.quantile(finite, 0.99)) if len(finite) else 1.0
    gap = people / 50

    def draw(cluster: int, born: float, left: float) -> tuple[float, float, np.ndarray]:
        """Draw a branch from `left`, and return its middle, its right edge and its people."""
        rows = rows_of[cluster].sort_values("lambda_val")
        depths, members = rows.lambda_val.clip(upper=deepest).to_numpy(), [rows.child[rows.child < people].to_numpy()]
        size, right, middles = rows.child_size.sum(), left, list[float]()
        for child in rows.child[rows.child >= people]:
            middle, right, theirs = draw(child, depths[-1], right + gap * bool(middles))
            middles.append(middle)
            members.append(theirs)
        right = max(right, left + size)
        middle, everyone = (left + right) / 2, np.concatenate(members)
        half = np.append(size, size - rows.child_size.cumsum().to_numpy()) / 2
        commonest = int(np.bincount(labels[everyone] + 1).argmax()) - 1
        pure = np.mean(labels[everyone] == commonest) > 0.9
        colour = segment_colour(commonest, clustering.day_type) if pure else GREY
        axes.fill_betweenx(np.append(born, depths), middle - half, middle + half, step="post", color=colour, lw=0)
        if middles:
            axes.hlines(depths[-1], min(middle, *middles), max(middle, *middles), color=MUTED, linewidth=0.6)
        return middle, right, everyone

    draw(min(rows_of), 0.0, 0.0)
    axes.set_yscale("symlog", linthresh=max(float(finite.min(initial=deepest)), 1e-6))
    axes.set_ylim(deepest, 0)
    axes.yaxis.set_major_formatter("{x:g}")
    return figure
