"""The colours and the look of every figure."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from ace.core.files import atomic

# From the colour-blind-safe sets of Okabe and Ito and of Paul Tol, without those that fade on white.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#aa4499", "#e69f00", "#56b4e9"),
    *("#882255", "#999933", "#332288", "#cc6677", "#44aa99", "#663333"),
)
INK, MUTED, GREY, RULE, BLANK = "#1c2430", "#5b6573", "#8a929c", "#d5d9df", "#e4e6ea"
PAGE_INCHES = 7.5
DPI = 170
# For users' labels in scripts that DejaVu lacks.
WIDE_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Microsoft YaHei", "Yu Gothic")


def segment_colour(segment: int, day_type: str = "overall") -> str:
    """A segment's colour. Weekends take the palette from its other end; past its length it returns in other shades."""
    if segment < 0:
        return GREY
    lap, position = divmod(segment, len(PALETTE))
    colour = np.array(to_rgb(PALETTE[-1 - position if day_type == "weekend" else position]))
    towards, amount = lap % 2 == 0, 0.5 * lap / (lap + 1)
    return to_hex(tuple(colour + amount * (towards - colour)))


def tint(colour: str, strength: np.ndarray) -> np.ndarray:
    """(..., 3) from white at strength 0 to the colour at 1."""
    return 1 + np.clip(strength, 0, 1)[..., None] * (np.array(to_rgb(colour)) - 1)


def ink_on(colour: str) -> str:
    """The colour for text on this background."""
    return INK if np.dot(np.array(to_rgb(colour)) ** 2.2, (0.2126, 0.7152, 0.0722)) > 0.29 else "#ffffff"


def shortened(text: str, length: int) -> str:
    """
    >>> shortened("Arts and entertainment", 12)
    'Arts and en…'
    """
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


@contextmanager
def styled() -> Iterator[None]:
    """Build or save a figure in the house style. Dollar signs in users' text are not read as formulas."""
    installed = set(fontManager.get_font_names())
    style = {
        "font.family": ["DejaVu Sans", *(font for font in WIDE_FONTS if font in installed)],
        "font.size": 8,
        "text.color": INK,
        "text.parse_math": False,
        "text.usetex": False,
        "axes.edgecolor": GREY,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "pdf.fonttype": 42,
        "savefig.bbox": None,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


class Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        with styled():
            self.savefig(buffer := BytesIO(), format="png", dpi=120)
        return buffer.getvalue()


def canvas(height: float, width: float = PAGE_INCHES) -> tuple[Figure, Axes]:
    """One bare pair of axes, in inches from the top left. Panels drawn on it cost far less than axes of their own."""
    figure = Picture(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0), autoscale_on=False)
    axes.set_axis_off()
    return figure, axes


def paint(axes: Axes, pixels: np.ndarray, left: float, top: float, width: float, height: float) -> None:
    """Draw (rows, columns, 3) colours as a framed block on a canvas."""
    right, bottom = left + width, top + height
    axes.imshow(pixels, extent=(left, right, bottom, top), interpolation="none", aspect="auto", origin="upper")
    axes.plot([left, right, right, left, left], [top, top, bottom, bottom, top], color=RULE, linewidth=0.5)


def save_figure(figure: Figure, path: Path) -> None:
    """In the format of the path's suffix. The same figure gives the same bytes."""
    with styled(), atomic(path) as scratch:
        figure.savefig(scratch, dpi=DPI, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)
