"""The Validity page: the scorecard, the four panels, and one checklist."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from psycore.analyses.inputs import Inputs, study_inputs
from psycore.analyses.validity import ENTRIES, REVIEW_ENTRIES
from psycore.figures.diagram import diagram_svg
from psycore.figures.naming import named, titled_diagram
from psycore.results import Diagram, Section
from psycore.results.formatting import csv_text
from psycore.study.store import Study
from psycore.ui.cached_work import computed, progress_bar
from psycore.ui.frame import empty, errors_shown, heading, require_samples, require_study
from psycore.ui.kept_widgets import kept
from psycore.ui.navigation import link, open_tab, show_next
from psycore.ui.sections import Selection, definitions, download, show_chart, show_findings, show_section, show_tables
from psycore.ui.text import literal
from psycore.ui.validity import choices
from psycore.ui.validity.checklist import show_checklist
from psycore.ui.validity.scorecard import show_matrix, show_reasons
from psycore.ui.validity.selection import current_selection, show_selection
from psycore.validity.analysis import Analysis, Fitted, analyse
from psycore.validity.discriminant import MOST_MATRICES, htmt_matrix
from psycore.validity.findings import method, sample_sizes
from psycore.validity.measurement import construct_scores
from psycore.validity.measures import measures
from psycore.validity.per_sample import merged
from psycore.validity.reviewer.checklist import checklist
from psycore.validity.scorecard import scorecard
from psycore.validity.structure import judged_diagram

_STYLE = """<style>
@media (min-width: 1100px) {
  .st-key-validity-choices { margin-bottom: -4rem; position: relative; z-index: 2; pointer-events: none; }
  .st-key-validity-choices button { pointer-events: auto; }
}
.st-key-validity-selection {
  position: fixed; right: 1rem; bottom: 0.5rem; z-index: 90; width: min(46rem, 90vw); padding: 0 0.8rem 0.3rem;
  background: Canvas; box-shadow: 0 2px 12px #0003;
}
.st-key-validity-selection [data-testid="stMarkdownContainer"] { margin-bottom: 0; }
.st-key-validity-selection p { margin: 0 0 0.15rem; font-size: 0.88rem; }
.st-key-checklist summary { opacity: 1; color: inherit; }
.js-plotly-plot .textpoint text { fill: currentColor !important; }
</style>"""
_ENTRIES = {entry.key: entry for entry in (*ENTRIES, *REVIEW_ENTRIES)}
_WITH_THE_PATHS = ("hypotheses", "paths", "mediation", "moderation", "controls", "importance")
_WITH_THE_CHECKLIST = ("checklist", "prediction", "consistent", "method-bias", "sample-size", "items")
_OPTIONS = {"prediction": choices.prediction_settings, "importance": choices.importance_target}


@dataclass(frozen=True)
class _View:
    """What every tab draws from."""

    study: Study
    inputs: Inputs
    analysis: Analysis
    selection: Selection

    def applies(self, key: str) -> bool:
        return bool(_ENTRIES[key].applies(self.inputs))

    def section(self, key: str) -> Section:
        (section,) = computed(f"Working on {_ENTRIES[key].title}", _ENTRIES[key].run, self.inputs)
        return named(section, self.inputs.naming)

    def show(self, key: str) -> None:
        if key == "checklist":
            with progress_bar("Applying every criterion") as progress:
                result = checklist(self.analysis, progress=progress)
            return show_checklist(result)
        if key in _OPTIONS:
            _OPTIONS[key](self.study, self.analysis)
        return show_section(self.section(key), dict(self.inputs.colours), selection=self.selection)

    def show_one_of(self, keys: tuple[str, ...], name: str) -> None:
        """A row of choices between these analyses, and the chosen one."""
        offered = [key for key in keys if self.applies(key)]
        options: dict[str, Any] = {"start": offered[0], "required": True, "label_visibility": "collapsed"}
        key = f"validity-{self.study.id}-{name}-{'-'.join(offered)}"
        chosen = kept(st.pills, "Show", offered, format_func=lambda each: _ENTRIES[each].title, key=key, **options)
        self.show(chosen if chosen in offered else offered[0])

    def sample(self, name: str) -> Fitted:
        """The sample that the user chooses, the reference at first."""
        samples = {sample.label: sample for sample in self.analysis.reference_first}
        key = f"validity-{self.study.id}-{name}"
        label = kept(st.selectbox, "Sample", list(samples), key=key, width=520) if len(samples) > 1 else None
        return samples.get(label or "", self.analysis.reference_first[0])


def show() -> None:
    """The page."""
    study = require_study(heading("Validity", "Does the survey measure what it should, in each sample?"))
    samples, inputs = require_samples(study), study_inputs(study)
    if not inputs.instrument.constructs:
        empty("The questionnaire has no construct yet. Put the items that belong together in one.", "model")
    st.html(_STYLE)
    with st.container(horizontal=True, horizontal_alignment="right", key="validity-choices"):
        choices.item_ticks(study)
        choices.estimation_settings(study, samples, inputs.settings)
    with progress_bar("Estimating the model") as progress:
        analysis = analyse(inputs.samples, inputs.settings, progress=progress)
    if not analysis.fitted:
        st.subheader("The model cannot be estimated", anchor=False)
        show_findings(merged(sample.finding for sample in analysis.failed))
        show_next("model", "screening")
        st.stop()
    with st.spinner("Estimating the measures"):
        measures(analysis)
    view = _View(study, inputs, analysis, current_selection(study, analysis))
    offered = {title: draw for title, (key, draw) in _TABS.items() if view.applies(key)}
    title, tab = open_tab(offered)
    with tab, errors_shown():
        offered[title](view)
        st.caption(literal(f"{sample_sizes(analysis)} {method(analysis)}"))
        if offered[title] not in (_scorecard, _checklist):
            show_selection(study, analysis, view.selection)


def _scorecard(view: _View) -> None:
    analysis = view.analysis
    with progress_bar("Judging each sample") as progress:
        card = scorecard(analysis, progress=progress)
    st.subheader(literal(card.headline), anchor=False)
    st.markdown(f"{literal(card.meaning)} Click a verdict for its reason.", help=definitions(card.topics))
    show_matrix(card)
    if len(analysis.samples) == 1:
        show_reasons(card, view.inputs.naming)
    show_findings(merged(sample.finding for sample in analysis.failed))
    sample = view.sample("diagram")
    diagram = titled_diagram(judged_diagram(analysis, sample), view.inputs.naming.titles)
    diagram = replace(diagram, positions={name: (x, y) for name, x, y in view.inputs.layout})
    show_chart(diagram, key="scorecard-diagram")
    _downloads(analysis, diagram, sample.label)
    show_tables(card.section().tables, key="scorecard")
    show_next("model", "compare" if len(analysis.samples) > 1 else "collect", "factors", "export")


def _downloads(analysis: Analysis, diagram: Diagram, label: str) -> None:
    def scores() -> bytes:
        return csv_text(construct_scores(analysis)).encode("utf-8-sig")

    with st.container(horizontal=True):
        svg = partial(diagram_svg, diagram, titled=True)
        download("Diagram as SVG", svg, f"Path diagram {label}", ".svg", key="validity-diagram-svg")
        download("Construct scores", scores, "Construct scores", ".csv", key="validity-scores")


def _loadings(view: _View) -> None:
    view.show("loadings")
    if view.applies("higher-order"):
        view.show("higher-order")


def _discriminant(view: _View) -> None:
    view.show("discriminant")
    if len(view.analysis.fitted) > MOST_MATRICES:
        sample = view.sample("htmt")
        if (matrix := htmt_matrix(sample, view.analysis.naming(sample))).data.size:
            show_chart(matrix, key="htmt-matrix", selection=view.selection)


def _paths(view: _View) -> None:
    view.show_one_of(_WITH_THE_PATHS, "effects")
    link("model", "Add a control, a moderator or a hypothesis")


def _checklist(view: _View) -> None:
    view.show_one_of(_WITH_THE_CHECKLIST, "checks")


# By title: the analysis that must apply, and what draws the tab.
_TABS: dict[str, tuple[str, Callable[[_View], None]]] = {
    "Scorecard": ("scorecard", _scorecard),
    "Loadings": ("loadings", _loadings),
    "Reliability": ("reliability", lambda view: view.show("reliability")),
    "Discriminant validity": ("discriminant", _discriminant),
    "Path coefficients": ("paths", _paths),
    "Checklist": ("checklist", _checklist),
}
