"""What was clicked on a chart, with all that the four panels say of it."""

from functools import partial

import streamlit as st

from psycore.errors import listed
from psycore.results import Finding
from psycore.results.charts import Subject
from psycore.study.store import Study
from psycore.ui.frame import guarded
from psycore.ui.sections import Selection, show_findings
from psycore.ui.text import literal
from psycore.validity.analysis import Analysis
from psycore.validity.criteria import row_name
from psycore.validity.findings import among
from psycore.validity.measures import measures
from psycore.validity.sample_tables import construct_names
from psycore.validity.verdicts import Verdict, Verdicts

_MOST_TOLD = 2


def current_selection(study: Study, analysis: Analysis) -> Selection:
    """This tab's selection in this study. It is cleared once the model no longer has what was selected."""
    selection = st.session_state.setdefault(f"validity-{study.id}-selection", Selection())
    if subject := selection.subject:
        nodes = {node for sample in analysis.fitted for node in sample.fit.model.nodes}
        gone = subject.kind == "item" and subject.name not in analysis.fitted[0].fit.weights
        if gone or not nodes.issuperset(subject.constructs):
            selection.toggle(None)
    return selection


def show_selection(study: Study, analysis: Analysis, selection: Selection) -> None:
    """A card on what is selected. It stays at the foot of the window, so that no chart moves under the pointer."""
    if (subject := selection.subject) is None:
        return
    names, item = construct_names(analysis.instrument), analysis.instrument.items.get(str(subject.name))
    item = item if subject.kind == "item" else None
    title = item.id if item else row_name(subject.name, names, link="with" if subject.kind == "pair" else "→")
    with st.container(border=True, gap=None, key="validity-selection"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            wording = f" “{literal(item.text)}”" if item and item.text else ""
            owner = f" :gray[in {literal(names[subject.constructs[0]])}]" if subject.kind == "item" else ""
            st.markdown(f"**{literal(title)}**{owner}{wording}", width="stretch")
            if item:
                leave_out = guarded(partial(study.set_item_used, item.id, used=False))
                st.button(
                    "Leave out", icon=":material/remove:", type="tertiary", key=f"drop-{item.id}", on_click=leave_out
                )
            st.button("Clear", icon=":material/close:", type="tertiary", on_click=selection.toggle, args=(None,))
        show_findings(_findings(analysis, subject))


def _verdict(found: Verdicts, subject: Subject) -> Verdict | None:
    if subject.kind == "path":
        return found.route(tuple(subject.name))
    by_name: dict = getattr(found, f"{subject.kind}s")
    return by_name.get(subject.name)


def _findings(analysis: Analysis, subject: Subject) -> list[Finding]:
    """Each sample's reason or, for many samples, which have each verdict."""
    found = {
        label: verdict for label, own in measures(analysis).items() if (verdict := _verdict(own.verdicts, subject))
    }
    if len(found) <= _MOST_TOLD:
        return [Finding(v.reason, v.status, label * (len(analysis.samples) > 1)) for label, v in found.items()]
    by_word: dict[str, list[str]] = {}
    for label, verdict in found.items():
        by_word.setdefault(verdict.word, []).append(label)
    return [
        Finding(
            f"{word} in {listed(labels) if len(labels) <= 3 else among(analysis, labels)}.", found[labels[0]].status
        )
        for word, labels in by_word.items()
    ]
