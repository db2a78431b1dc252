"""The reader's questions: ready answers, blanks to fill, labels to put in order, and the encoding."""

import re
from functools import partial
from typing import Any

import streamlit as st

from psycore.errors import PsycoreError
from psycore.survey.reading.files.delimited import READ_AS
from psycore.survey.reading.options import ENCODINGS, MISSING, Change, Question
from psycore.survey.reading.scales.order import in_order
from psycore.ui.frame import guarded
from psycore.ui.kept_widgets import kept
from psycore.ui.text import literal
from psycore.ui.upload.draft import Draft

_SEARCHED = 200_000


def ask(draft: Draft, question: Question) -> None:
    """A button for each ready answer, and a list to choose from for each blank."""
    key = draft.key(f"question-{draft.revision}")
    with st.container(border=True):
        st.subheader("One question first", anchor=False)
        st.markdown(literal(question.doubt))
        with st.container(horizontal=True):
            for label, answers in question.choices.items():
                st.button(literal(label), key=f"{key}-{label}", on_click=guarded(partial(draft.answer, **answers)))
        if question.labels:
            _ask_order(draft, question, key)
        if not question.blanks:
            return
        with st.container():
            what = "which column it is" if question.blanks[0].option == "columns" else "which point it stands for"
            st.caption(f"{'Or say' if question.choices else 'Say'} for each {what}.")
            filled: dict[str, dict[str, Any]] = {}
            for place, blank in enumerate(question.blanks):
                if place % 3 == 0:
                    row = st.columns(3, vertical_alignment="bottom")
                names = list(blank.choices)
                chosen = kept(
                    row[place % 3].selectbox,
                    literal(blank.prompt),
                    names,
                    index=None,
                    start=blank.suggested if blank.suggested in names else None,
                    key=f"{key}-{blank.key}",
                )
                if chosen is not None:
                    filled.setdefault(blank.option, {})[blank.key] = blank.choices[chosen]
            if st.button("Read it this way", type="primary") and filled:
                draft.answer(**filled)
                st.rerun()


def _ask_order(draft: Draft, question: Question, key: str) -> None:
    """A point for each label. They start in the order that the answers suggest, which may be upside down."""
    labels, points = question.labels, range(1, len(question.labels) + 1)
    st.caption("Check the order, and which end is the lowest. Labels share a point only if you give them one.")
    turned = kept(st.toggle, "Turn the order round", key=f"{key}-turned")
    given = {}
    for place, label in enumerate(labels[::-1] if turned else labels):
        with st.container(horizontal=True, vertical_alignment="center"):
            given[label] = kept(
                st.selectbox,
                f"The point of {literal(label)}",
                [*points, MISSING],
                start=place + 1,
                label_visibility="collapsed",
                width=130,
                key=f"{key}-{turned}-{label}",
            )
            st.text(label)

    def confirm() -> None:
        used = sorted(set(given.values()) - {MISSING})
        scale, _ = in_order([next(label for label in given if given[label] == point) for point in used])
        ranks = {label: None if point == MISSING else used.index(point) + 1 for label, point in given.items()}
        draft.answer(changes=[Change(question.columns, scale=scale, points=ranks)])

    st.button("Use this order", type="primary", key=f"{key}-order", on_click=guarded(confirm))


def offer_encodings(draft: Draft) -> None:
    """For a file whose letters depend on its encoding, with some of its words as each encoding spells them."""
    if draft.name.lower().endswith((".xlsx", ".xlsm", ".xls", ".ods")) or draft.content.isascii():
        return
    try:
        notes, unread = [note for sheet in draft.file.sheets for note in sheet.notes], False
    except PsycoreError:
        notes, unread = [], True
    guessed = next((found[1] for note in notes if (found := re.match(rf"{READ_AS} ([\w-]+)", note))), None)
    key, names = draft.key("encoding"), [None, *ENCODINGS]
    is_text = draft.name.lower().endswith((".csv", ".tsv", ".txt", ".dat"))
    words = draft.once("Looking at the letters", None, lambda: _accented_words(draft.content) if is_text else b"")

    def described(name: str | None) -> str:
        spelled = words.decode(encoding, "replace") if (encoding := name or guessed) else ""
        title = f"{ENCODINGS[name]} ({name})" if name else f"Guessed ({guessed})" if guessed else "As the file says"
        return f"{title}: {spelled}" if spelled else title

    # A guess may be wrong, so it is shown. A file in Unicode leaves no doubt.
    shown = guessed or draft.encoding or unread
    with (
        st.container() if shown else st.popover("Do letters look wrong?", type="tertiary", icon=":material/translate:")
    ):
        st.selectbox(
            "The file's encoding",
            names,
            index=names.index(draft.encoding),
            format_func=described,
            key=key,
            on_change=lambda: draft.reopen(st.session_state[key]),
            width=720,
        )
        st.caption("If the words in this box look wrong, open it and choose the line that spells them right.")


def _accented_words(content: bytes) -> bytes:
    """The first few words that are not ASCII."""
    cells = re.split(rb"[\0-@]+", content[:_SEARCHED])
    return b" ".join([word[:24] for word in dict.fromkeys(cells) if not word.isascii()][:4])
