"""Draw the README's pictures: `python figs/draw.py [EXPERIMENT]`, by default from the last run, such as the demo's."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

import ace
from ace.core.reporting.style import GREY, MUTED, PALETTE, canvas, save_figure, styled

STAGES = (
    ("Stays", "who was where,\nfrom when to when", "ace check"),
    ("Daily chains", "places, home, and\neach day's stays\nin order", "ace check"),
    ("Encoder", "a Transformer over\nplace and time,\nwith no labels", "01_ace.py"),
    ("Vectors", "for each person:\noverall, weekday\nand weekend", "01_ace.py"),
    ("Segments", "UMAP, HDBSCAN,\nand the evidence\nfor a verdict", "02_clustering"),
    ("Personas", "profiles, names,\nmaps and census\nin one report", "03_analysis"),
)
SIDE_INPUTS = {2: "Frozen place vectors\nraster, CaLLiPer, POIs or labels", 5: "Context\nzones, census, weights"}
PITCH, WIDTH, TOP, HEIGHT = 1.5, 1.26, 0.95, 0.95


@styled()
def framework() -> Figure:
    figure, axes = canvas(2.6, PITCH * len(STAGES))
    arrow = {"arrowstyle": "-|>", "color": MUTED, "shrinkA": 0, "shrinkB": 0}
    for index, (name, words, command) in enumerate(STAGES):
        middle, colour = PITCH * (index + 0.5), PALETTE[2 if name == "Personas" else 0]
        box = FancyBboxPatch((middle - WIDTH / 2, TOP), WIDTH, HEIGHT, "round,pad=0,rounding_size=0.07")
        axes.add_patch(box).set(facecolor=(colour, 0.1), edgecolor=colour)
        axes.text(middle, TOP + 0.24, name, ha="center", size=10, weight="bold")
        axes.text(middle, TOP + 0.36, words, ha="center", va="top")
        axes.text(middle, TOP + HEIGHT + 0.18, command, ha="center", family="monospace", color=MUTED)
        if index:
            level = TOP + HEIGHT / 2
            axes.annotate("", (middle - WIDTH / 2, level), (middle - PITCH + WIDTH / 2, level), arrowprops=arrow)
        if index in SIDE_INPUTS:
            frame = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": GREY}
            axes.annotate(SIDE_INPUTS[index], (middle, TOP), (middle, 0.5), ha="center", bbox=frame, arrowprops=arrow)
    for first, last, words in ((0, 5, "personal data"), (5, 6, "aggregates only")):
        axes.plot([PITCH * first + 0.12, PITCH * last - 0.12], [2.27, 2.27], color=GREY, linewidth=1)
        axes.text(PITCH * (first + last) / 2, 2.45, words, ha="center", color=MUTED, style="italic")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", nargs="?", help="an experiment's folder")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    arguments = parser.parse_args()
    personas = ace.open(arguments.experiment).findings().figure("personas")
    if personas is None:
        raise SystemExit("The experiment has no personas to draw.")
    for name, figure in (("framework", framework()), ("personas", personas)):
        save_figure(figure, arguments.out / f"{name}.png")


if __name__ == "__main__":
    main()
