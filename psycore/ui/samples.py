"""A study's samples, each on a card, with those that are damaged or in its bin."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import streamlit as st

from psycore.errors import counted, listed
from psycore.study.store import StoredSample, Study
from psycore.survey.responses import Responses
from psycore.survey.sample_csv import sample_csv
from psycore.ui.buttons import action_button
from psycore.ui.damage import show_damaged_samples
from psycore.ui.navigation import link
from psycore.ui.sections import download
from psycore.ui.text import literal

_KINDS = {"human": "People", "llm": "Language model", "simulated": "Simulated"}


def show_samples(study: Study) -> None:
    """Every sample, to download, rename, remove or restore."""
    samples = study.stored_samples()
    show_damaged_samples(study)
    for stored in samples:
        with st.container(border=True):
            _card(study, stored)
    if removed := study.removed_samples():
        with st.expander(f"Removed samples ({len(removed)})", icon=":material/delete:", key=f"removed-{study.id}"):
            for each in removed:
                restore, erase = partial(study.restore_sample, each.id), partial(study.erase_sample, each.id)
                bin_row(each.label, f"Removed on {each.detail[:10]}", restore, erase, key=f"{study.id}-{each.id}")
    with st.container(horizontal=True):
        link("upload", "Add a survey file" if samples else "No answers yet: upload a survey file")
        link("collect")


def bin_row(
    name: str,
    about: str,
    restore: Callable[[], Any],
    erase: Callable[[], object],
    *,
    key: str,
    then: Callable[[Any], object] = lambda _: None,
) -> None:
    """Something in a bin, with the buttons that bring it back or delete it for good. `key` holds its id."""
    with st.container(horizontal=True, vertical_alignment="center", key=f"bin-{key}"):
        st.markdown(f"**{literal(name)}** :gray[{literal(about)}]", width="stretch")
        action_button("Restore", restore, key=f"restore-{key}", then=then, icon=":material/undo:")
        with st.popover("Delete for good", key=f"erasing-{key}"):
            st.write(f"Delete **{literal(name)}** for good? There is no undo.")
            action_button("Yes, delete it", erase, key=f"erase-{key}", type="primary")


def _card(study: Study, stored: StoredSample) -> None:
    responses, key = stored.responses, f"sample-{study.id}-{stored.id}"
    about, actions = st.columns([6, 7], vertical_alignment="center")
    out = f", {len(stored.excluded):,} left out" if stored.excluded else ""
    about.markdown(
        f"**{literal(responses.label)}** :gray-badge[{_KINDS[responses.provenance.kind]}] "
        f"{counted(len(responses), 'respondent')}{out}"
    )
    about.caption(literal(" · ".join(filter(None, [responses.provenance.source, " ".join(responses.notes[:3])]))))
    with actions.container(horizontal=True, horizontal_alignment="right"):
        with st.popover("Download", icon=":material/download:"):
            _downloads(stored, key)
        with st.popover("Details"):
            st.markdown(_details(responses))
        with st.popover("Rename"), st.form(f"{key}-rename", border=False):
            name = st.text_input("Name", responses.name, max_chars=200)
            action_button("Rename", lambda: study.rename_sample(stored.id, name), key=f"{key}-renamed", submits=True)
        with st.popover("Remove", key=f"{key}-remove"):
            st.write(f"Remove **{literal(responses.label)}**? It waits under Removed samples until you restore it.")
            action_button("Remove it", lambda: study.remove_sample(stored.id), key=f"{key}-gone", type="primary")
    if stored.set_aside:
        st.caption(
            literal(f"It also answered {listed(stored.set_aside)}, since removed from the questionnaire. ")
            + " Those answers return if the item does."
        )
    show_rewording(study, responses)


def show_rewording(study: Study, sample: Responses) -> None:
    """Where a sample answered other wordings than the questionnaire now has: both, and a way to say that they agree."""
    if earlier := sample.provenance.reworded:
        title = f"{sample.label} answered an earlier wording of {listed(earlier, most=4)}"
        with st.expander(literal(title), icon=":material/warning:"):
            rows = [
                {"Item": i, "Answered": text, "Now": sample.instrument.items[i].text} for i, text in earlier.items()
            ]
            st.dataframe(rows, hide_index=True)
            st.caption("Results and reports say so. If a question has changed, keep the old item and add a new one.")
            accept = partial(study.accept_wording, sample.sample_id or 0)
            action_button("These are only corrections", accept, key=f"accept-{study.id}-{sample.sample_id}")


def _downloads(stored: StoredSample, key: str) -> None:
    everyone = stored.responses
    analysed = everyone.excluding({row: reasons[0] for row, reasons in stored.excluded.items()})
    files = {f"The {len(analysed):,} analysed (CSV)": (analysed, "")} if stored.excluded else {}
    files[f"All {counted(len(everyone), 'respondent')} (CSV)"] = everyone, " all" * bool(files)
    for label, (sample, suffix) in files.items():
        download(label, partial(_csv, sample), sample.label + suffix, ".csv", key=f"{key}-csv{suffix}")


def _csv(sample: Responses) -> bytes:
    return sample_csv(sample).encode("utf-8-sig")


def _details(responses: Responses) -> str:
    facts = {"source": responses.provenance.source or "Not recorded", **responses.provenance.details}
    return "\n\n".join([*_facts(facts), *map(literal, responses.notes)])


def _facts(facts: Mapping[str, Any], within: str = "") -> Iterator[str]:
    for name, value in facts.items():
        if isinstance(value, dict):
            yield from _facts(value, f"{within}{name}, ")
        elif value not in (None, "", []):
            text = ", ".join(map(str, value)) if isinstance(value, list) else value
            yield f"**{literal((within + (name or 'other')).replace('_', ' ').capitalize())}**: {literal(text)}"
