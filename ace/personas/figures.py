"""Figures of how segments spend their days. They are drawn from published values alone."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from ace.core.reporting.style import (
    GREY,
    INK,
    MUTED,
    PAGE_INCHES,
    RULE,
    canvas,
    ink_on,
    paint,
    shortened,
    styled,
    tint,
)
from ace.personas import panels
from ace.personas.analysis import Analysis, PersonaSet
from ace.personas.profiles import SLOTS
from ace.personas.routines import Routine
from ace.stays.chains import DayType

ROW_INCHES, LABEL_INCHES = 0.125, 1.35
DAY_NAMES = {"weekday": "Weekdays", "weekend": "Weekend days"}
STRIPES = np.array([[to_rgb(RULE)], [(1, 1, 1)]] * 2)  # no shade of any colour, so never taken for a small share
STEPS = np.linspace(0, 1, 41)


def drawn(routine: Routine, thin: bool) -> np.ndarray:
    """(functions, SLOTS) what to draw. Thin records are scaled by how much is seen, or night would look busy."""
    return routine.profile.filled * (_activity(routine) if thin else 1)


def drawn_difference(routine: Routine, everyone: Routine, thin: bool) -> np.ndarray:
    """Pooled time is shared among the pooled functions as everyone's is, so that withheld does not read as less."""
    own, usual = routine.profile.filled, np.nan_to_num(everyone.profile.share)
    pooled = usual * np.isnan(routine.profile.share)
    pooled[-1] = usual[-1]
    remainder, own[-1] = own[-1].copy(), 0 * own[-1]
    own += remainder * pooled / pooled.sum(axis=0).clip(min=1e-9)
    return own * _activity(routine) - drawn(everyone, thin) if thin else own - usual


def _activity(routine: Routine) -> np.ndarray:
    """(SLOTS,) how much is observed, where the busiest time is 1."""
    return routine.profile.observed / (np.nan_to_num(routine.profile.observed).max() or 1)


def is_thin(analysis: Analysis) -> bool:
    return all(routine.away is None for routine in analysis.everyone.values())


@styled()
def everyone_figure(analysis: Analysis) -> Figure:
    """Everyone's profile, weekdays beside weekend days."""
    thin = is_thin(analysis)
    days = [(DAY_NAMES[kind], INK, drawn(routine, thin)) for kind, routine in analysis.everyone.items()]
    return _heatmaps(analysis, days, difference=False, row=1.5 * ROW_INCHES)


@styled()
def profile_figure(analysis: Analysis, day_type: DayType, difference: bool = False) -> Figure:
    """A heatmap a segment: its profile, or that less everyone's. Overall segments have weekdays beside weekends."""
    one, thin, days = analysis.sets[day_type], is_thin(analysis), []
    paired = day_type == "overall" and len(analysis.everyone) > 1
    for persona in one.personas:
        routines = {routine.days: routine for routine in persona.routines}
        for kind in analysis.everyone if paired else routines:
            values = np.full((len(analysis.functions.names), SLOTS), np.nan)
            if kind in routines:
                routine, everyone = routines[kind], analysis.everyone[kind]
                values = drawn_difference(routine, everyone, thin) if difference else drawn(routine, thin)
            days.append((f"{DAY_NAMES[kind]}: " * paired + persona.label, persona.colour, values))
    return _heatmaps(analysis, days, difference, columns=2 if paired else None)


def _heatmaps(
    analysis: Analysis,
    days: Sequence[tuple[str, str, np.ndarray]],
    difference: bool,
    row: float = ROW_INCHES,
    columns: int | None = None,
) -> Figure:
    used = np.any([np.nan_to_num(values).any(axis=1) for *_, values in days], axis=0)
    used[-1] &= not difference
    used[0] |= not used.any()
    names = [shortened(name, 22) for name, keep in zip(analysis.functions.names, used, strict=True) if keep]
    columns, height = columns or panels.columns_for(len(days)), row * len(names)
    pitch = panels.TITLE_INCHES + height + 0.24
    foot = -(-len(days) // columns) * pitch + 0.1
    figure, axes = canvas(foot + 0.25)
    for index, (left, top, width) in enumerate(panels.grid(len(days), columns, LABEL_INCHES, 0, pitch)):
        label, colour, values = days[index]
        known = np.nan_to_num(values[used])
        pixels = _diverging(known) if difference else tint(colour, np.sqrt(known))
        pixels = np.where(
            np.isnan(values[used]).repeat(len(STRIPES), 0)[..., None],
            np.tile(STRIPES, (len(names), 1, 1)),
            pixels.repeat(len(STRIPES), 0),
        )
        panels.title(axes, label, colour, left, top, width)
        top += panels.TITLE_INCHES
        paint(axes, pixels, left, top, width, height)
        panels.clock_axis(axes, analysis.chains.day_start_hour, left, top, width, height)
        for line, name in enumerate(names * (index % columns == 0)):
            axes.text(left - 0.06, top + (line + 0.5) * row, name, ha="right", va="center", size=6.8)
    if difference:
        ends, colours = ("100 points less", "100 points more than everyone"), _diverging(2 * STEPS - 1)
    else:
        whole = "as much as at the busiest time" if is_thin(analysis) else "100% of observed time"
        ends, colours = ("0", whole), tint(INK, np.sqrt(STEPS))
    panels.scale(axes, colours, *ends, LABEL_INCHES + 0.8 * difference, foot, 1.4)
    if any(np.isnan(values).any() for *_, values in days):
        paint(axes, STRIPES, PAGE_INCHES - 1.2, foot - 0.02, 0.15, 0.12)
        axes.text(PAGE_INCHES - 1, foot + 0.04, "too few people", va="center", size=6.5, color=MUTED)
    return figure


def _diverging(difference: np.ndarray) -> np.ndarray:
    """The square root keeps small differences visible beside large ones."""
    strength = np.sqrt(np.abs(difference))
    ends = colormaps["RdBu"]([0.05, 0.95])[:, :3]
    return 1 + strength[..., None].clip(max=1) * (ends[(difference < 0).astype(int)] - 1)


@styled()
def persona_figure(analysis: Analysis, day_type: DayType) -> Figure:
    """The segments at a glance: a row each, with its name, its share and the hours at which its people are out."""
    one, thin = analysis.sets[day_type], is_thin(analysis)
    personas = [persona for persona in one.segments if persona.routines]
    left, width, pitch, top = 3.95, 3.4, 0.44, 0.34
    figure, axes = canvas(top + pitch * len(personas) + 0.25)
    kind = personas[0].routines[0].days if personas else day_type
    axes.text(0.1, 0.2, _heading(one), color=MUTED)
    axes.text(left, 0.2, f"{'When they are seen' if thin else 'Share away from home'}, {kind}s", color=MUTED)
    across = left + width * (np.arange(SLOTS) + 0.5) / SLOTS
    for row, persona in enumerate(personas):
        foot, routine = top + (row + 1) * pitch - 0.05, persona.routines[0]
        badge = {"boxstyle": "round,pad=0.35", "facecolor": persona.colour, "linewidth": 0}
        axes.text(0.22, foot - 0.16, str(persona.segment), ha="center", color=ink_on(persona.colour), bbox=badge)
        axes.text(0.44, foot - 0.21, shortened(persona.name, 50), weight="bold", size=8.2)
        chain = " \u203a ".join(routine.chains[0].steps) if routine.chains else ""
        words = " · ".join(filter(None, (f"{persona.share:.0%} of people", chain)))
        axes.text(0.44, foot - 0.05, shortened(words, 62), color=MUTED, size=7.3)
        out = np.nan_to_num(drawn(routine, thin))[0 if thin else 1 :].sum(axis=0)
        axes.fill_between(across, foot, foot - (pitch - 0.1) * out.clip(max=1), color=persona.colour, linewidth=0)
        axes.plot([left, left + width], [foot, foot], color=GREY, linewidth=0.5)
    panels.clock_axis(axes, analysis.chains.day_start_hour, left, top, width, pitch * len(personas) - 0.05)
    return figure


def _heading(one: PersonaSet) -> str:
    caution = {"clear": "personas", "weak": "personas (weak evidence)", "none": "groups (not personas)"}
    return f"{one.title} {caution[one.verdict]}"
