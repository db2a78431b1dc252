"""The tab that chooses the groups for a test of invariance, and releases items for partial invariance."""

from functools import partial

import streamlit as st

from psycore.analyses.entry import Entry
from psycore.analyses.inputs import Inputs
from psycore.figures.naming import named
from psycore.sem.factor_data import Released, factor_items
from psycore.study.analysis import analysis_settings, change_analysis_settings
from psycore.study.store import Study
from psycore.ui.buttons import action_button
from psycore.ui.cached_work import computed
from psycore.ui.navigation import link
from psycore.ui.sections import definitions, show_section
from psycore.ui.settings import stored_widget
from psycore.ui.text import literal
from psycore.validity.factors.invariance import tested_invariance
from psycore.validity.factors.selection import compared_groups, possible_splits, sample_key

_OFFERED = 3
_ALL = "The study's samples"


def show_invariance(study: Study, entry: Entry, inputs: Inputs) -> None:
    """The choice of groups, the test, and the parameters that could be allowed to differ."""
    options = inputs.settings.factors
    if not _choose_groups(study, inputs):
        st.info("There is nothing to compare yet. Add a second sample, or keep a variable with 2 to 12 groups.")
        link("upload")
        return
    if not entry.applies(inputs):
        st.info("Choose the variable whose groups you want to compare.")
        return
    (section,) = computed("Testing invariance", entry.run, inputs)
    show_section(named(section, inputs.naming), dict(inputs.colours))
    released = [pair for pair in options.released if pair[0] in factor_items(inputs.instrument)]
    suspects = []
    if section.tables:
        test = tested_invariance(tuple(compared_groups(inputs.samples, options)), options)
        suspects = list(test.suspects.head(_OFFERED).itertuples(index=False))
    if suspects or released:
        st.markdown("**Partial invariance**", help=definitions(["Partial invariance"]))
    for _, item, parameter, index in suspects:
        _row(study, (item, parameter), f"is held equal (modification index {index:.1f})", release=True)
    for pair in released:
        _row(study, pair, "may differ", release=False)


def _choose_groups(study: Study, inputs: Inputs) -> bool:
    """Whether there is anything to choose from."""
    samples, options, (what, which) = inputs.samples, inputs.settings.factors, st.columns([1, 2])
    splits = {f"{sample.label}, by {split[1]}": split for split, sample in possible_splits(samples).items()}
    if not (offered := [*[_ALL] * (len(samples) > 1), *splits]):
        return False
    shown = next((name for name, split in splits.items() if split == options.split), _ALL if len(samples) > 1 else None)

    def save(**changes: object) -> None:
        # What was released for one set of groups says nothing of another.
        change_analysis_settings(study, **{f"factors.{name}": new for name, new in {**changes, "released": ()}.items()})

    key = f"factors-groups-{study.id}"
    stored_widget(shown, lambda name: save(split=splits.get(name)), what.selectbox, "Compare", offered, key=key)
    if shown == _ALL and len(samples) > 2:
        labels = {sample_key(sample): sample.label for sample in samples}
        stored_widget(
            [each for each in options.across if each in labels],
            lambda chosen: save(across=tuple(chosen)),
            which.multiselect,
            "Samples",
            list(labels),
            format_func=labels.get,
            placeholder="All, or choose two or more",
            key=f"{key}-samples",
        )
    return True


def _row(study: Study, pair: Released, state: str, *, release: bool) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(pair[0])}**, {pair[1]}: {state}", width="stretch")
        label = "Let it differ" if release else "Hold it equal"
        action_button(label, partial(_store, study, pair, release), key=f"{label}-{study.id}-{pair}")


def _store(study: Study, pair: Released, release: bool) -> None:
    others = [each for each in analysis_settings(study).factors.released if each != pair]
    change_analysis_settings(study, **{"factors.released": (*others, *[pair] * release)})
