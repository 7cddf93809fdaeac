"""Small multiples: the layout and the labels that the report's figures share."""

import textwrap
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from ace.core.reporting.style import MUTED, PAGE_INCHES, paint

TITLE_INCHES = 0.36
LETTERS_PER_INCH = 14.5


def columns_for(panels: int) -> int:
    return min(panels, 2 if panels == 4 else 3)


def grid(panels: int, columns: int, left: float, top: float, height: float) -> Iterator[tuple[float, float, float]]:
    """The left, top and width of each panel, in inches."""
    pitch = (PAGE_INCHES - left) / columns
    for panel in range(panels):
        row, column = divmod(panel, columns)
        yield left + column * pitch, top + row * height, pitch - 0.2


def title(axes: Axes, text: str, colour: str, left: float, top: float, width: float) -> None:
    """Up to two lines that end just above `top + TITLE_INCHES`, over a rule in the group's colour."""
    lines = textwrap.wrap(text, int(width * LETTERS_PER_INCH), max_lines=2, placeholder="…", break_on_hyphens=False)
    foot = top + TITLE_INCHES
    axes.text(left, foot - 0.07, "\n".join(lines), weight="bold", size=7.2, va="bottom")
    axes.plot([left, left + width], [foot - 0.03] * 2, color=colour, linewidth=2.2, solid_capstyle="butt")


def hour_marks(day_start_hour: int) -> list[tuple[float, str]]:
    """The place of each sixth clock hour along a day, from 0 to 1, and its label.

    >>> hour_marks(4)[:2]
    [(0.08333333333333333, '06:00'), (0.3333333333333333, '12:00')]
    """
    hours = (hour for hour in range(day_start_hour + 1, day_start_hour + 24) if hour % 6 == 0)
    return [((hour - day_start_hour) / 24, f"{hour % 24:02}:00") for hour in hours]


def clock_axis(axes: Axes, day_start_hour: int, left: float, top: float, width: float, height: float) -> None:
    marks = hour_marks(day_start_hour)
    across = np.repeat([left + place * width for place, _ in marks], 3)
    axes.plot(across, [top, top + height + 0.03, np.nan] * len(marks), color=MUTED, linewidth=0.4, alpha=0.35)
    for place, label in marks:
        axes.text(left + place * width, top + height + 0.05, label, ha="center", va="top", size=6.5, color=MUTED)


def scale(axes: Axes, colours: np.ndarray, low: str, high: str, left: float, top: float, width: float) -> None:
    """A strip of (steps, 3) colours between two labels."""
    paint(axes, colours[None], left, top, width, 0.08)
    axes.text(left - 0.05, top + 0.04, low, ha="right", va="center", size=6.5, color=MUTED)
    axes.text(left + width + 0.05, top + 0.04, high, va="center", size=6.5, color=MUTED)
