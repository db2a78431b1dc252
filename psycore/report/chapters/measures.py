"""The slides on whether the measures can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from psycore.analyses.inputs import Inputs
from psycore.report.contents import Slide
from psycore.report.slides import Telling, finding_slides, notes_on, section_slide, table_slides
from psycore.results import Bars, Chart, Heatmap, Section, Table
from psycore.validity.discriminant import STRAYS
from psycore.validity.scorecard import QUESTIONS

# A slide's chart may stand upright, so these lines name no direction.
_ON_A_SLIDE: dict[str, tuple[Telling, str]] = {
    "loadings": ("lowest", "Each item should follow the construct that it is meant to measure. Higher is better."),
    "reliability": ("lowest", "Items that measure the same thing should get similar answers. Higher is better."),
    "discriminant": ("highest", "Two constructs whose items get nearly the same answers are one, under two names."),
}


def measure_slides(inputs: Inputs, sections: Sequence[Section]) -> list[Slide]:
    """The verdicts, and then a picture for each panel."""
    overall, *panels = sections
    panels = [panel for panel in panels if panel.charts and panel.key in _ON_A_SLIDE]
    return [*_verdict_slides(overall), *(_panel_slide(panel) for panel in panels)]


def factor_measure_slides(inputs: Inputs, sections: Sequence[Section]) -> list[Slide]:
    """The verdicts, their reasons, and the overlap. The loadings and reliabilities are the factor analysis's."""
    overall, *panels = sections
    misses = [finding for finding in overall.findings if finding.status in ("fail", "caution")]
    overlap = (slide for panel in panels if panel.key == "discriminant" for slide in _overlap_slides(panel))
    return [*_verdict_slides(overall), *finding_slides("Where the measures fall short", misses)[:1], *overlap]


def _overlap_slides(panel: Section) -> Iterator[Slide]:
    """HTMT and any stray items."""
    if ratios := next((chart for chart in panel.charts if getattr(chart, "value_label", "") == "HTMT"), None):
        title = f"The constructs overlap by up to {np.nanmax(cast(Heatmap, ratios).data):.2f} (HTMT)"
        yield section_slide(replace(panel, headline=title, findings=(), charts=(ratios,)), telling="highest")
    for chart in panel.charts:
        if chart.title.endswith("(cross-loadings)"):
            yield _panel_slide(replace(panel, headline=STRAYS, findings=(), charts=(chart,)))


def _verdict_slides(overall: Section) -> list[Slide]:
    table = next((each for each in overall.tables if each.key == "verdicts"), None)
    if table is None or table.statuses is None:
        return [section_slide(overall)]
    if len(table.data) == 1:
        topics = list(table.statuses)
        rows = {
            "Check": topics,
            "What it asks": map(QUESTIONS.get, topics),
            "Result": table.data.iloc[0][topics].tolist(),
        }
        statuses = pd.DataFrame({"Result": table.statuses.iloc[0].tolist()})
        table = Table("", pd.DataFrame({name: list(cells) for name, cells in rows.items()}), statuses=statuses)
    return table_slides(overall.headline, replace(table, title=""), overall.meaning, notes_on(overall))


def _panel_slide(panel: Section) -> Slide:
    """A headline about a failure stands over the chart in which it shows."""
    telling, meaning = _ON_A_SLIDE[panel.key]
    shown = next(filter(_shows_a_failure, panel.charts), panel.charts[0])
    if panel.key == "discriminant" and isinstance(shown, Bars):
        telling, meaning = (
            "lowest",
            "Items and their own construct should go together most. A value below zero shows where they do not.",
        )
    return section_slide(replace(panel, charts=(shown,)), telling=telling, meaning=meaning)


def _shows_a_failure(chart: Chart) -> bool:
    statuses = chart.data.get("status") if isinstance(chart, Bars) else getattr(chart, "statuses", None)
    return statuses is not None and bool(statuses.eq("fail").any(axis=None))
