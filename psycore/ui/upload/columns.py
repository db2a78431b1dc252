"""The column map on screen: every column with its role, construct, scale and answers, and ways to change them."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from psycore.errors import PsycoreError, counted
from psycore.survey.attention import answer_labels, expected_answers
from psycore.survey.instrument import Instrument
from psycore.survey.reading.columns.column_map import ColumnMap, MappedColumn, described
from psycore.survey.reading.options import Change, Role, quoted
from psycore.survey.reading.sample import check_names
from psycore.survey.responses import Responses
from psycore.survey.wording import means_missing
from psycore.ui.frame import guarded
from psycore.ui.text import literal
from psycore.ui.upload.draft import Draft

ROLES: dict[str, Role] = {
    "Item": "item",
    "Variable": "variable",
    "Id": "id",
    "Attention check": "check",
    "Ignored": "ignored",
}
ALONE = "None: they stand alone"
_SCALES = {
    "Put the labels in order": "ask",
    **{f"{low} to {high}": f"{low}-{high}" for low, high in ((1, 4), (1, 5), (1, 6), (1, 7), (0, 1), (0, 3), (0, 10))},
    "Slider 0 to 100": "slider 0-100",
    "Number": "number",
    "Choice with no order": "choice",
}
_MOST_BARS = 12


def show_columns(draft: Draft, columns: ColumnMap, responses: Responses | None) -> None:
    """The map as a table to edit. `responses` is what the last reading made of it, with the reverse keys it found."""
    instrument = None if responses is None else responses.instrument
    key = draft.key(f"columns-{draft.revision}")
    # What is read comes first, since an export starts with a screenful of the tool's own columns.
    shown = sorted(columns.columns, key=lambda each: each.role == "ignored")
    table = draft.once(
        "Drawing the answers",
        (columns, instrument),
        lambda: _table(shown, columns, instrument),
    )

    def edited() -> None:
        changes = []
        for row, edits in st.session_state[key]["edited_rows"].items():
            role, name = ROLES.get(edits.get("Role", "")), edits.get("Name") or None
            construct = (edits["Construct"] or "") if "Construct" in edits else None
            scale = _typed_scale(edits["Scale"]) if edits.get("Scale") else None
            number = shown[int(row)].column.number
            changes.append(Change(number, role, construct, scale, edits.get("Reversed"), name))
        _apply(draft, columns, changes)

    st.data_editor(
        table,
        column_config={
            "Name": st.column_config.TextColumn(
                width=int(np.clip(8 * table.Name.str.len().max(), 90, 190)), pinned=True
            ),
            "Question": st.column_config.TextColumn(width=190) if table.Question.ne("").any() else None,
            "Role": st.column_config.SelectboxColumn(options=list(ROLES), required=True, width=105, help=_ROLES_HELP),
            "Construct": st.column_config.TextColumn(
                width=105, help="Items with the same construct measure one thing."
            ),
            "Scale": st.column_config.TextColumn(width=90, help='Such as "1 to 5", "slider 0 to 100" or "number".'),
            "Reversed": st.column_config.CheckboxColumn(width=100, help="A high answer means less of the construct."),
            "Answers": st.column_config.BarChartColumn(width=80, y_min=0, y_max=1, color="blue"),
            "Values": st.column_config.TextColumn("What it holds"),
        },
        disabled=["Question", "Answers", "Values"],
        hide_index=True,
        placeholder="",
        height=min(35 * len(table) + 38, 388),
        key=key,
        on_change=guarded(edited),
    )
    st.caption("Double-click a cell to change it, or change many columns at once here.")
    _offer_many(draft, columns, f"{key}-many")
    if responses is not None:
        _offer_right_answers(draft, columns, responses, f"{key}-right")


_ROLES_HELP = (
    "An item is a question of the questionnaire. A variable describes the respondent, such as age or condition. "
    "The id pairs people with their twins. An attention check is used in screening. Ignored columns are not stored."
)


def _table(shown: Sequence[MappedColumn], columns: ColumnMap, instrument: Instrument | None) -> pd.DataFrame:
    names, summary, rows = {role: name for name, role in ROLES.items()}, columns.table(), []
    for each in shown:
        told = summary.loc[each.column.number]
        item = instrument.items.get(each.name) if instrument and each.role == "item" else None
        header = columns.wording[each.column.number] or each.column.name * (each.column.name != each.name)
        labels = ", ".join(filter(None, each.format.labels)) if each.role == "item" and each.format else ""
        rows.append(
            {
                "Name": each.name,
                "Question": header or (item.text if item else ""),
                "Role": names[each.role],
                "Construct": told["construct"],
                "Scale": described(instrument.formats[item.id]) if instrument and item else told["scale"],
                "Reversed": item.reverse if item else bool(each.reverse),
                "Answers": [] if each.is_private else _shares(each),
                "Values": each.why.capitalize() if each.role == "ignored" else labels or told["answers"],
            }
        )
    return pd.DataFrame(rows)


def _shares(mapped: MappedColumn) -> list[float]:
    """The height of a bar for each answer, in the order of the scale, or for each of a few ranges of numbers."""
    cells = mapped.column.cells
    counts = np.where(np.arange(len(cells.values)) == cells.empty_code, 0, cells.counts)
    if len(counts) > _MOST_BARS + 1:
        known = np.isfinite(cells.numbers)
        numbers = cells.numbers[known].clip(-1e12, 1e12)
        counts = np.histogram(numbers, _MOST_BARS, weights=counts[known])[0] if known.any() else np.sort(counts)[::-1]
    else:
        labels = [each.casefold() for each in mapped.format.labels] if mapped.format else []
        places = [labels.index(text) if text in labels else len(labels) for text in map(str.casefold, cells.distinct)]
        order = np.lexsort(np.array([places, cells.numbers]))
        counts = counts[[place for place in order if counts[place] and not means_missing(cells.distinct[place])]]
    return [round(float(count / max(counts.max(), 1)), 2) for count in counts[:_MOST_BARS]]


def _offer_many(draft: Draft, columns: ColumnMap, key: str) -> None:
    sets: dict[str, list[int]] = {}
    for each in columns.columns:
        if each.role == "item":
            names = [f"Items of {each.construct}" if each.construct else "Items that stand alone", "Every item"]
        else:
            stem = each.name.rstrip("0123456789]")
            names = [f"Columns {stem[:40]}…"] * (stem not in ("", each.name)) + ["Every variable"] * (
                each.role == "variable"
            )
        for name in names:
            sets.setdefault(name, []).append(each.column.number)
    choices = {f"{name} ({counted(len(found), 'column')})": found for name, found in sets.items() if len(found) > 1}
    choices |= {each.column.title: [each.column.number] for each in columns.columns}
    constructs = list(dict.fromkeys(each.construct for each in columns.having("item") if each.construct))

    def apply() -> None:
        picked, role, construct, scale = (st.session_state[f"{key}-{part}"] for part in ("columns", *boxes))
        if not picked or not (role or construct or scale):
            raise PsycoreError("Choose the columns, and a role, a construct or a scale for them.")
        numbers = [number for name in picked for number in choices[name]]
        construct = "" if construct in (ALONE, "None", "none") else construct
        _apply(draft, columns, [Change(numbers, ROLES.get(role), construct, scale and _typed_scale(scale))])

    boxes: dict[str, Any] = {"Role": ROLES, "Construct": [*constructs, ALONE], "Scale": _SCALES}
    with st.form(key, border=False):
        hint = "A construct, or any columns"
        st.multiselect(
            "Columns", list(choices), placeholder=hint, filter_mode="contains", wrap=True, key=f"{key}-columns"
        )
        *middle, last = st.columns([2, 2, 2, 1], vertical_alignment="bottom")
        for place, (label, options) in zip(middle, boxes.items(), strict=True):
            typed = label != "Role"
            hint = "Choose or type" if typed else "As it is"
            place.selectbox(
                label, list(options), None, accept_new_options=typed, placeholder=hint, key=f"{key}-{label}"
            )
        last.form_submit_button("Change", on_click=guarded(apply), width="stretch")


def _typed_scale(text: str) -> str:
    """The scale that was chosen, or the one whose name starts with the word that was typed, as "slider" does."""
    begun = [scale for name, scale in _SCALES.items() if text.isalpha() and name.lower().startswith(text.lower())]
    return _SCALES.get(text) or (begun[0] if begun else text if "|" in text else text.lower())


def _offer_right_answers(draft: Draft, columns: ColumnMap, responses: Responses, key: str) -> None:
    """A list for each attention check, which starts at the answer that screening would take as right."""

    def choose(number: int) -> None:
        _apply(draft, columns, [Change(number, answer=st.session_state[f"{key}-{number}"])])

    expected, row = expected_answers(responses), st.container(horizontal=True, vertical_alignment="bottom")
    for name, each in check_names(columns).items():
        if name in expected:
            labels = answer_labels(responses, name)
            labels.setdefault(expected[name], str(expected[name]))
            row.selectbox(
                f"Right answer to {literal(quoted(name, 70))}",
                list(labels),
                index=list(labels).index(expected[name]),
                format_func=labels.__getitem__,
                help="Screening flags respondents who gave another answer to this attention check.",
                key=f"{key}-{each.column.number}",
                on_change=guarded(partial(choose, each.column.number)),
                width=420,
            )


def _apply(draft: Draft, columns: ColumnMap, changes: Sequence[Change]) -> None:
    """Keep changes that can be made. After one that cannot, the table goes back to what it was."""
    draft.revision += 1
    reduce(ColumnMap.applied, changes, columns)
    draft.answer(changes=changes)
