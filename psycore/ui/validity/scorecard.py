"""Verdicts on screen as a matrix, in which a click on a cell opens its reason."""

from collections.abc import Mapping, Sequence

import streamlit as st

from psycore.figures.marks import VERDICT_FILLS
from psycore.figures.naming import quoting
from psycore.results import Finding
from psycore.results.glossary import terms_in
from psycore.survey.quoting import Naming
from psycore.ui.sections import STATUS_ICONS, definitions, show_findings
from psycore.ui.text import literal
from psycore.validity.scorecard import QUESTIONS, Scorecard
from psycore.validity.verdicts import Verdict

_RULES = {
    "": "gap: 4px",
    '[data-testid="stHorizontalBlock"]': "flex-wrap: nowrap; gap: 4px",
    '[data-testid="stColumn"]': "min-width: 0",
    '[data-testid="stMarkdown"] [data-testid="stMarkdownContainer"]': "margin-bottom: 0",
    "button p": "line-height: 1.5",
    "p": "font-size: 0.85rem; line-height: 1.2; margin: 0; overflow-wrap: break-word",
    '[class*="st-key-cell-"] button': "border: 0; min-height: 2rem; padding: 0 0.3rem; background: #8087941F",
    **{f'[class*="st-key-cell-{status}-"] button': f"background: {fill}" for status, fill in VERDICT_FILLS.items()},
}
_STYLE = "<style>" + "".join(f'[class*="st-key-verdicts-"] {k} {{{rule}}}' for k, rule in _RULES.items()) + "</style>"


def show_matrix(card: Scorecard, *, key: str = "scorecard") -> None:
    """The samples by the checks. A click on a verdict opens its reason under its row."""
    labels = [sample.label for sample in card.analysis.samples]
    verdict_grid(card.cells, labels, card.topics, key=key, tips=QUESTIONS)
    show_findings(card.notes)


def verdict_grid(
    cells: Mapping[tuple[str, str], Verdict],
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    key: str,
    tips: Mapping[str, str] = {},
) -> None:
    """A button for each verdict, by (row, column). `tips` explains the columns' headings on hover."""
    st.html(_STYLE)
    _grid(cells, rows, columns, key, tips)


@st.fragment
def _grid(
    cells: Mapping[tuple[str, str], Verdict],
    rows: Sequence[str],
    columns: Sequence[str],
    key: str,
    tips: Mapping[str, str],
) -> None:
    opened, widths = st.session_state.get(f"{key}-open"), [2 if max(map(len, rows)) > 14 else 1, *[1] * len(columns)]

    def toggle(cell: tuple[str, str]) -> None:
        st.session_state[f"{key}-open"] = None if cell == opened else cell

    with st.container(key=f"verdicts-{key}"):
        for place, name in zip(st.columns(widths, vertical_alignment="bottom")[1:], columns, strict=True):
            place.markdown(f"**{literal(name)}**", help=tips.get(name), text_alignment="center")
        for number, row in enumerate(rows):
            first, *others = st.columns(widths, vertical_alignment="center")
            first.markdown(literal(row))
            for index, (place, column) in enumerate(zip(others, columns, strict=True)):
                if verdict := cells.get((row, column)):
                    place.button(
                        verdict.word,
                        key=f"cell-{verdict.status}-{key}-{number}-{index}",
                        icon=STATUS_ICONS[verdict.status],
                        width="stretch",
                        on_click=toggle,
                        args=((row, column),),
                    )
            if opened and opened[0] == row and (verdict := cells.get(opened)):
                with st.container(border=True):
                    text = f"**{literal(opened[1])}.** {literal(verdict.reason)}"
                    st.markdown(text, help=definitions(terms_in(verdict.reason)) or None)


def show_reasons(card: Scorecard, naming: Naming) -> None:
    """The reason for each miss of a lone sample, which has the room for them."""
    misses = [(topic, each) for (_, topic), each in card.cells.items() if each.status in ("fail", "caution")]
    show_findings(quoting(Finding(verdict.reason, verdict.status, topic), naming) for topic, verdict in misses)
