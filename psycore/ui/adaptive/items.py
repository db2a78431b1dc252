"""A bank's items: their reliability, curves and fit."""

import streamlit as st

from psycore.figures.naming import named
from psycore.irt.bank import ItemBank
from psycore.irt.description import information_section, item_section, map_section, overview_section
from psycore.irt.fit_section import fit_section
from psycore.study.store import Study
from psycore.survey.quoting import Naming
from psycore.ui.cached_work import computed
from psycore.ui.kept_widgets import kept
from psycore.ui.sections import show_section

_WHOLE_BANK = {"Overview": overview_section, "Precision": information_section, "Item fit": fit_section}


def show_items(study: Study | None, bank: ItemBank) -> None:
    """One view of the bank at a time, with the choice of it at the side."""
    main, side = st.columns([3.4, 1], gap="medium")
    with side:
        view = st.radio("Show", [*_WHOLE_BANK, "Each item", "People and items"], key="about", bind="query-params")
        items, names = bank.instrument.items, bank.instrument.model.names
        if view == "Each item":
            wording = {item.id: f"{item.id}  {item.text}" for item in items.values()}
            item = kept(st.selectbox, "Item", items, format_func=wording.get, key=f"bank-item-{bank.measure_id}")
        elif view == "People and items":
            constructs = bank.instrument.construct_ids
            trait = kept(st.selectbox, "Construct", constructs, format_func=names.get, key=f"map-{bank.measure_id}")
    with main:
        if view == "Each item":
            show_section(computed("Drawing the curves", item_section, bank, item))
        elif view == "People and items":
            show_section(named(computed("Drawing the map", map_section, bank, trait), Naming(bank.instrument)))
        else:
            show_section(named(computed("Describing the bank", _WHOLE_BANK[view], bank), Naming(bank.instrument)))
