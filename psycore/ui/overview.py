"""The Overview page: where a study stands, on one screen."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from psycore.analyses.inputs import study_inputs
from psycore.errors import counted, listed
from psycore.figures.diagram import diagram_svg
from psycore.figures.naming import titled_diagram
from psycore.results import Diagram, Finding
from psycore.results.glossary import define
from psycore.study.steps import pages_done
from psycore.study.store import Study
from psycore.survey.responses import Responses
from psycore.ui.cached_work import computed
from psycore.ui.frame import heading, require_samples, require_study
from psycore.ui.navigation import link, show_next
from psycore.ui.sections import show_findings
from psycore.ui.text import literal
from psycore.ui.validity.scorecard import show_matrix
from psycore.validity.analysis import Fitted, analyse
from psycore.validity.measures import LIMITS, Measures, measures
from psycore.validity.per_sample import merged
from psycore.validity.scorecard import Scorecard, scorecard
from psycore.validity.structure import judged_diagram

_STYLE = """<style>
.st-key-picture img { height: clamp(15rem, 44vh, 36rem); width: 100% !important; object-fit: contain; }
.st-key-figures [data-testid="stMetricValue"] { font-size: 1.7rem; }
.st-key-figures [data-testid="stMetricLabel"] p { white-space: normal; }
</style>"""


def show() -> None:
    """The model, the figures that matter, each sample's verdicts, and the next step."""
    study = require_study(heading("Overview", "Where this study stands, and what to do next."))
    st.html(_STYLE)
    if not study.labels() and study.instrument.constructs:
        _picture(study.instrument.diagram(), study)
    samples = require_samples(study)
    if not study.instrument.constructs:
        _single_questions(study, samples)
        return
    inputs = study_inputs(study)
    analysis = computed("Estimating the model", analyse, inputs.samples, inputs.settings)
    if not analysis.fitted:
        show_findings(merged(sample.finding for sample in analysis.failed))
        link("model", "Change the model")
        return
    main = analysis.reference_first[0]
    own = computed("Estimating the measures", measures, analysis)[main.label]
    headline = st.empty()
    left, right = st.columns([5, 3])
    with left:
        _picture(titled_diagram(judged_diagram(analysis, main), inputs.naming.titles), study)
    with right:
        _figures(main, own)
    card = computed("Judging each sample", scorecard, analysis)
    headline.subheader(literal(card.headline), anchor=False)
    with right, st.container(border=True, gap=None):
        page, label, why = next_step(study, card)
        st.markdown(f"**Next.** {why}")
        link(page, label)
    show_matrix(card, key="overview")
    reworded = [sample for sample in inputs.samples if sample.provenance.reworded]
    show_findings(Finding("It answered an earlier wording of some items.", "caution", each.label) for each in reworded)


def next_step(study: Study, card: Scorecard) -> tuple[str, str, str]:
    """The page that would help most now, with a label for its link and the reason."""
    done, main = pages_done(study), card.analysis.reference_first[0].label
    failed = any(cell.status == "fail" for (label, _), cell in card.cells.items() if label == main)
    if not done & {"model", "adaptive", "field"} and len(study.instrument.constructs) > 1:
        return "model", "Draw the model", "Say which constructs you expect to drive which."
    if "validity" not in done:
        why = "Some checks failed. See which items are the cause." if failed else "See how well each item measures."
        return "validity", "Look at the validity", why
    if len(card.analysis.samples) > 1 and "compare" not in done:
        return "compare", "Compare the samples", "Find out whether the samples answer alike."
    if "export" in done and "collect" not in done:
        return "collect", "Have a model answer", "See whether a language model answers as these people do."
    return "export", "Export a report", "Take the results to a manuscript or to slides."


def _single_questions(study: Study, samples: Sequence[Responses]) -> None:
    """An experiment's outcomes are often single questions, which leave no model to estimate."""
    st.subheader(f"{counted(len(study.instrument.items), 'question')}, each analysed by itself", anchor=False)
    st.markdown("\n".join(f"- **{literal(each.label)}**: {counted(len(each), 'respondent')}" for each in samples))
    st.caption("Reliability, validity and paths need constructs: sets of questions that measure the same thing.")
    link("model", "Put questions together in a construct")
    show_next("compare" if len(samples) > 1 else "collect", "screening", "export")


def _picture(diagram: Diagram, study: Study) -> None:
    placed = replace(diagram.without_controls(), positions=study.setting("layout", {}), projected=True)
    picture = diagram_svg(placed, items=not diagram.paths and len(diagram.outer) <= 30, themed=True)
    st.container(key="picture").image(picture, width="stretch", alt=diagram.title)


def _figures(sample: Fitted, own: Measures) -> None:
    fit, judged, model = sample.fit, own.verdicts, sample.responses.instrument.model
    figures: list[tuple[str, str, str | None]] = [("Respondents", f"{fit.n:,}", None)]
    if len(reliability := own.reliability.drop(columns="ave")):
        lowest, kinds = reliability.min(axis=None), listed((LIMITS[name].noun for name in reliability), last="or")
        figures.append(
            (
                "Lowest reliability",
                f"{lowest:.2f}",
                f"The lowest {kinds} of any construct. 0.70 is the usual minimum.",
            )
        )
    if model.outcome and model.outcome in fit.r2:
        figures.append(
            ("Outcome explained", f"{fit.r2[model.outcome]:.0%}", f"R² of {model.names[model.outcome]}. {define('R²')}")
        )
    paths = [verdict for verdict in judged.paths.values() if verdict.status != "info"]
    if tested := list(judged.hypotheses.values()) or paths:
        label = "Hypotheses supported" if judged.hypotheses else "Paths significant"
        figures.append((label, f"{sum(each.status == 'pass' for each in tested)} of {len(tested)}", None))
    with st.container(key="figures", gap="xsmall"):
        st.markdown(f"**{literal(sample.label)}**")
        for row in (figures[:2], figures[2:]):
            for column, (label, value, tip) in zip(st.columns(2), row, strict=False):
                column.metric(literal(label), value, help=tip and literal(tip))
