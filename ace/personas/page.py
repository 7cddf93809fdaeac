"""The report as one HTML page that needs no script and no network."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.colors import to_hex

from ace.core.reporting.style import ink_on, tint
from ace.personas import evidence, provenance
from ace.personas.analysis import TITLES
from ace.personas.cards import cards, day_panel
from ace.personas.figures import is_thin
from ace.personas.findings import Findings
from ace.personas.panels import hour_marks

MOST_TRAIT_ROWS = 16
MORE, LESS = "#d6604d", "#4393c3"


def render_page(findings: Findings, pictures: Mapping[str, bytes]) -> str:
    """`pictures` are the PNG files that lie beside the page, by name."""
    analysis, run, comparison = findings.analysis, findings.run, findings.comparison
    environment = Environment(
        loader=PackageLoader("ace.personas"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": _figure, "percent": _percent, "ink": ink_on, "shade": _shade}
    environment.tests["known"] = pd.notna
    rules = analysis.rules
    values: dict[str, Any] = {"city": "" if run.city == "city" else run.city, "rules": rules, "version": run.version}
    if findings.is_withheld:
        return environment.get_template("too_few.html").render(values)
    return environment.get_template("report.html").render(
        values,
        analysis=analysis,
        sets=list(analysis.sets.values()),
        people=float(rules.count(analysis.chains.n_people)),
        period=provenance.period(analysis.chains, rules.smallest),
        explanations={
            key: evidence.explanation(analysis, key) for key in analysis.clusterings if analysis.original(key) == key
        },
        titles=TITLES,
        cards={key: cards(analysis, one) for key, one in analysis.sets.items() if one.has_personas},
        everyone=[day_panel(analysis, routine) for routine in analysis.everyone.values()],
        thin=is_thin(analysis),
        hours=hour_marks(analysis.chains.day_start_hour),
        function_source=provenance.FUNCTION_SOURCES[analysis.functions.source],
        traits={key: _trait_rows(scores) for key, scores in analysis.indices.items()},
        tables=findings.tables,
        pictures={name: b64encode(png).decode() for name, png in pictures.items()},
        measures=evidence.MEASURES,
        compared=evidence.COMPARED,
        method_words=evidence.METHOD_WORDS,
        comparison_words=comparison and evidence.comparison_words(comparison, rules),
        data_rows=provenance.data_rows(analysis, run.check),
        data_notes=provenance.data_notes(run.check),
        methods=provenance.methods(analysis, run),
    )


def _trait_rows(scores: pd.DataFrame) -> dict[str, list[Any]]:
    """The traits on which segments differ most, in the census's order, each with its scores by group."""
    gap = (scores.index_sample - 100).abs() + 1000 * scores.stands_out
    telling = gap.groupby(scores.trait.to_numpy()).max().dropna().nlargest(MOST_TRAIT_ROWS).index
    by_trait = scores[scores.trait.isin(telling).to_numpy()].groupby("trait", sort=False)
    return {str(trait): list(rows.itertuples()) for trait, rows in by_trait}


def _figure(value: float, form: str) -> str:
    return "\u2013" if pd.isna(value) else form.format(value)


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else _figure(share, "{:.0%}")


def _shade(strength: float, colour: str | None = None) -> str:
    """A pale background. Without a colour, the sign picks red or blue."""
    return to_hex(tuple(tint(colour or (MORE if strength > 0 else LESS), np.array(0.55 * min(abs(strength), 1)))))
