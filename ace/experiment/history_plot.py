"""The figure of the losses."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ace.core.files import atomic

TITLES = {"loss": "Total loss", "supcon": "SupCon", "mam": "Masked activity modelling", "time_use": "Time use"}


def plot_training_history(history: pd.DataFrame, path: Path | None = None) -> Figure:
    """One panel a loss, from the rows of `logs/training_history.csv`."""
    names = [name for name in TITLES if f"train_{name}" in history]
    figure = Figure(figsize=(3.2 * len(names), 3), layout="constrained")
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        for prefix, label in (("train", "training"), ("val", "validation")):
            if f"{prefix}_{name}" in history:
                axes.plot(history["epoch"], history[f"{prefix}_{name}"], marker=".", label=label)
        axes.set(title=TITLES[name], xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False)
    if path:
        with atomic(path) as scratch:
            figure.savefig(scratch, dpi=110)
    return figure
