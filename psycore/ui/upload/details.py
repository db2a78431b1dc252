"""What the reader made of an upload: a summary, the point of each label, and the rows."""

from collections import Counter

import numpy as np
import pandas as pd
import streamlit as st

from psycore.errors import counted, listed
from psycore.survey.formats import Number
from psycore.survey.reading.columns.column_map import ColumnMap, described
from psycore.survey.reading.options import MISSING, Change, point_choices
from psycore.survey.reading.sample import SampleReading
from psycore.survey.reading.table.rows import HEADER, TALLY
from psycore.ui.frame import guarded
from psycore.ui.text import literal
from psycore.ui.upload.draft import Draft

_PREVIEW = 100


def show_summary(reading: SampleReading) -> None:
    """How many answered how much, and the reader's notes."""
    responses = reading.responses
    blank = int(np.isnan(responses.answers.to_numpy()).sum())
    st.success(
        f"**{counted(len(responses), 'respondent')}** answered **{counted(len(reading.decoded), 'item')}**, "
        f"with {counted(blank, 'answer') if blank else 'nothing'} missing."
        + "".join(f"\n- {literal(note)}" for note in responses.notes),
        icon=":material/check_circle:",
    )


def show_points(draft: Draft, reading: SampleReading | None) -> None:
    """For the items of one scale, each distinct cell with the point that it became, which can be changed."""
    instrument = reading and reading.responses.instrument
    groups: dict[tuple, list[str]] = {}
    for item, each in reading.decoded.items() if reading and instrument else ():
        if instrument and not isinstance(scale := instrument.formats[item], Number):
            groups.setdefault((scale, tuple(each.column.codebook.items())), []).append(item)
    if not (reading and groups):
        st.caption("Numbers are read as they are." if reading else "They show here once the file can be read.")
        return
    names = {f"{listed(items, most=4)} ({described(scale)})": (scale, items) for (scale, _), items in groups.items()}
    name = st.selectbox("Items", list(names), key=draft.key("points-of"), width=560)
    scale, items = names[name]
    counts: Counter[tuple[float, str]] = Counter()
    for each in map(reading.decoded.__getitem__, items):
        for place, point in enumerate(np.nan_to_num(each.points, nan=np.inf)):
            if place != each.column.cells.empty_code:
                counts[float(point), each.text(place)] += int(each.column.cells.counts[place])
    choices = point_choices(scale)
    shown = {point: label for label, point in choices.items()}
    rows = [(text, shown.get(point, MISSING), count) for (point, text), count in sorted(counts.items())]  # type: ignore[call-overload]
    key = draft.key(f"points-{draft.revision}-{name}")

    def correct() -> None:
        edits = {rows[int(row)][0]: edit["Read as"] for row, edit in st.session_state[key]["edited_rows"].items()}
        points = {text: choices[edits.get(text, label)] for text, label, _ in rows}
        draft.answer(changes=[Change([reading.decoded[item].column.number for item in items], points=points)])

    st.data_editor(
        pd.DataFrame(rows, columns=["In the file", "Read as", "Cells"]),
        column_config={"Read as": st.column_config.SelectboxColumn(options=list(choices), required=True)},
        disabled=["In the file", "Cells"],
        hide_index=True,
        key=key,
        on_change=guarded(correct),
    )
    st.caption("Double-click a point to choose another.")


def show_rows(draft: Draft, columns: ColumnMap, reading: SampleReading | None) -> None:
    """The rows that were left out, and the first of those that were read."""
    if columns.left_out:
        table = [(reason.capitalize(), len(rows), listed(rows, most=20)) for reason, rows in columns.left_out.items()]
        st.dataframe(pd.DataFrame(table, columns=["Left out", "Rows", "Their numbers in the file"]), hide_index=True)
    else:
        st.markdown("No row was left out.")
    if draft.options.all_rows or columns.left_out.keys() - {TALLY, HEADER}:
        st.toggle(
            "Keep rows marked as preview, test, spam, unfinished or rejected",
            draft.options.all_rows,
            key=draft.key(f"all-rows-{draft.revision}"),
            on_change=lambda: draft.answer(all_rows=not draft.options.all_rows),
        )
    if reading:
        answers = reading.responses.answers.iloc[:_PREVIEW, :_PREVIEW]
        st.dataframe(answers.set_axis(pd.Index(columns.rows[:_PREVIEW], name="Row")), placeholder="")
        st.caption(f"As answered, before any item is reversed. At most {_PREVIEW} respondents are shown.")
