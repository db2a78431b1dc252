"""The Compare page: one tab for each question that a researcher asks of several samples."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from psycore.analyses.comparison import GROUP_ENTRIES, REALISM, SAMPLE_ENTRIES, worth_showing
from psycore.analyses.entry import Entry
from psycore.analyses.inputs import Inputs, study_inputs
from psycore.analyses.twins import EXPERIMENT_ENTRIES, SUBGROUP_ENTRIES, TWIN_ENTRIES, models_in, twins_in
from psycore.figures.naming import named
from psycore.study.store import Study
from psycore.ui import compare_choices as choices
from psycore.ui.analyses import show_analysis
from psycore.ui.cached_work import computed
from psycore.ui.collect.probes import show_probes
from psycore.ui.frame import empty, errors_shown, heading, require_samples, require_study
from psycore.ui.kept_widgets import kept
from psycore.ui.navigation import link, open_tab
from psycore.ui.sections import show_section
from psycore.validity.comparison.groups import MAX_GROUPS, grouping_variables

_REALISM_VIEWS = {
    "realism": "Verdict",
    "patterns": "Variety",
    "dependence": "Order of the questions",
    "probes": "Probes",
}


def show() -> None:
    """Only the questions that the study can answer get a tab, and only the open one is worked out."""
    study = require_study(heading("Compare", "Does a model answer like people, like one person, or like a group?"))
    require_samples(study)
    inputs = study_inputs(study)
    questions: dict[str, tuple[object, Callable[[Study, Inputs], None]]] = {
        "Samples": (worth_showing(SAMPLE_ENTRIES, inputs), _samples),
        "Experiment": (worth_showing(EXPERIMENT_ENTRIES, inputs), _experiment),
        "Twins": (inputs.has_people and models_in(inputs), _twins),
        "Is it real?": (REALISM.applies(inputs), _realism),
        "Groups": (any(map(grouping_variables, inputs.samples)), _groups),
    }
    views = {title: view for title, (offered, view) in questions.items() if offered}
    if not views:
        empty(
            "There is nothing to compare yet. Have LLMs answer the questionnaire, upload a second sample, or upload "
            f"this one again with a variable of 2 to {MAX_GROUPS} groups, such as gender.",
            "collect",
            "upload",
        )
    title, tab = open_tab(views)
    with tab, errors_shown():
        views[title](study, inputs)


def _choose(study: Study, name: str, titles: dict[str, str]) -> str:
    """A row of views, of which one is always chosen."""
    first = next(iter(titles))
    if len(titles) == 1:
        return first
    key = f"compare-{study.id}-{name}-{len(titles)}"
    options: dict[str, Any] = {"format_func": titles.get, "required": True, "label_visibility": "collapsed"}
    return str(kept(st.segmented_control, "Show", list(titles), start=first, key=key, **options) or first)


def _choose_entry(study: Study, name: str, entries: Sequence[Entry]) -> Entry:
    chosen = _choose(study, name, {entry.key: entry.title.removesuffix(" by group") for entry in entries})
    return next(entry for entry in entries if entry.key == chosen)


def _bar() -> st.delta_generator.DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute")


def _samples(study: Study, inputs: Inputs) -> None:
    with _bar():
        entry = _choose_entry(study, "samples", worth_showing(SAMPLE_ENTRIES, inputs))
        with st.container(horizontal=True, width="content"):
            choices.reference(study, inputs)
            choices.margin(study, inputs)
    show_analysis(entry, inputs)


def _experiment(study: Study, inputs: Inputs) -> None:
    with _bar():
        entry = _choose_entry(study, "experiment", worth_showing(EXPERIMENT_ENTRIES, inputs))
        choices.condition(study, inputs)
    show_analysis(entry, inputs)


def _twins(study: Study, inputs: Inputs) -> None:
    if not twins_in(inputs):
        st.info(
            "A twin is a model that answers as one particular person. Twins show whether a model can tell people "
            "apart, and how many people it is worth. Make some from your sample, or upload twins and people that "
            "share an id column."
        )
        link("collect")
        link("upload")
        return
    with _bar():
        entry = _choose_entry(study, "twins", worth_showing(TWIN_ENTRIES, inputs))
        choices.twins(study, inputs)
    if entry.key == "twin_worth":
        choices.planner(study, inputs)
    show_analysis(entry, inputs)


def _realism(study: Study, inputs: Inputs) -> None:
    bar = st.container()
    sections = {each.key: each for each in computed("Comparing with null respondents", REALISM.run, inputs)}
    with bar:
        key = _choose(study, "realism", {k: title for k, title in _REALISM_VIEWS.items() if k in (*sections, "probes")})
    if key in sections:
        show_section(named(sections[key], inputs.naming), dict(inputs.colours))
    if key == "realism" and "probes" not in sections:
        st.caption("To settle it, open Probes above. They ask again in ways that a copier cannot follow.")
    if key == "probes":
        show_probes(study, first="probes" not in sections)


def _groups(study: Study, inputs: Inputs) -> None:
    choices.groups(study, inputs)
    if not (entries := worth_showing((*SUBGROUP_ENTRIES, *GROUP_ENTRIES), inputs)):
        st.info("Choose a variable to split by. Its groups are then compared, here and in reports.")
        return
    show_analysis(_choose_entry(study, "groups", entries), inputs)
