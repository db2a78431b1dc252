"""The tab of the exploratory analysis."""

from typing import get_args

import streamlit as st

from psycore.analyses.entry import Entry
from psycore.analyses.inputs import Inputs
from psycore.figures.naming import named
from psycore.sem.efa import most_factors, suggested_instrument
from psycore.sem.factor_data import Rotation, factor_items
from psycore.study.store import Study
from psycore.ui.cached_work import computed
from psycore.ui.factors.replacement import offer_replacement, offer_undo
from psycore.ui.factors.sample_choice import choose_sample
from psycore.ui.sections import definitions, show_section
from psycore.ui.settings import setting_widget
from psycore.validity.factors.exploratory import EXTRACTIONS, explored
from psycore.validity.factors.selection import chosen_sample

_CORRELATIONS = {"auto": "Automatic", "pearson": "Pearson", "polychoric": "Polychoric"}


def show_exploration(study: Study, entry: Entry, inputs: Inputs) -> None:
    """The choices, the factors found, and the offer to make them the model."""
    *sample, count, rotation, extraction, correlations = st.columns(4 + (len(inputs.samples) > 1))
    for place in sample:
        choose_sample(study, inputs, place)
    counts = range(most_factors(len(factor_items(inputs.instrument))) + 1)
    for name, place, label, choices, words, term in (
        ("factor_count", count, "Factors", counts, lambda n: str(n or "As suggested"), "Parallel analysis"),
        ("rotation", rotation, "Rotation", get_args(Rotation), str.capitalize, "Rotation"),
        ("extraction", extraction, "Extraction", list(EXTRACTIONS), EXTRACTIONS.get, "Extraction"),
        (
            "correlations",
            correlations,
            "Correlations",
            list(_CORRELATIONS),
            _CORRELATIONS.get,
            "Polychoric correlation",
        ),
    ):
        explained = definitions([term])
        setting_widget(
            study,
            f"factors.{name}",
            place.selectbox,
            label,
            choices,
            shown=choices[0],
            format_func=words,
            help=explained,
        )
    offer_undo(study)
    (section,) = computed("Finding factors", entry.run, inputs)
    show_section(named(section, inputs.naming))
    if not section.tables:
        return
    key = f"efa-{study.id}-preview"
    if (
        preview := st.expander("Use this structure as my model", key=key, on_change="rerun", icon=":material/hub:")
    ).open:
        with preview:
            st.markdown(
                "Each question goes to the factor on which it loads most. No question or answer is lost. A model "
                "found in these answers will fit them too well, so confirm it on another sample."
            )
            fit, before = explored(chosen_sample(inputs.samples, inputs.settings), inputs.settings), study.instrument
            offer_replacement(study, before, suggested_instrument(fit, before), key="efa")
