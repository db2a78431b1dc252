"""The rows that are no respondents: gaps, tallies, and responses that the survey tool has marked."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from psycore.errors import PsycoreError, counted, listed
from psycore.survey.reading.cells import Column, Sheet, count_filled
from psycore.survey.reading.options import Question, ReadingOptions, option, quoted
from psycore.survey.reading.table.tallies import tally_rows
from psycore.survey.wording import is_a, key, reason_in

TALLY = "tally or note"
HEADER = "repeated header"
OTHER_EVENT = "of another event or form"

_QUALTRICS = {
    **dict.fromkeys(("1", "9", "17"), "preview"),
    **dict.fromkeys(("8", "12", "40"), "spam"),
    "2": "test",
    "256": "synthetic",
}
_NO = {"0", "false", "f", "no", "n", "falsch", "nein", "falso", "faux", "non", "nao", "incomplete"}
_YES = {"1", "true", "t", "yes", "y", "wahr", "ja", "verdadero", "si", "vrai", "oui", "verdadeiro", "sim", "complete"}
_FEW_MARKED = 0.2
_MOST_EVENTS = 30


class Mark(NamedTuple):
    """Rows that a column says are no responses."""

    column: Column
    reason: str
    rows: np.ndarray
    sure: bool = True
    """Whether only a survey tool writes such a column. A question may be called "Completed" or "Status" too."""


def respondent_rows(
    table: Sheet, items: Sequence[Column], options: ReadingOptions
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A mask of the respondents, and the file's numbers of the other rows by reason. A gap is in neither."""
    numbers = {column.number for column in items}
    others = [column for column in table.columns if column.number not in numbers]
    given = count_filled(items, len(table.rows))
    gaps = given + count_filled(others, len(table.rows)) == 0
    kept, left_out = ~gaps | table.every_row_counts, dict[str, np.ndarray]()
    marks = [(TALLY, tally_rows(table, items, others, gaps, options)), (HEADER, _repeated_headers(items))]
    marks.append((OTHER_EVENT, _other_events(others, given > 0, options)))
    found = [] if options.all_rows else list(_marks(others, items))
    marks += [(mark.reason, mark.rows) for mark in found if _is_trusted(mark, found, kept, given, options)]
    for reason, rows in marks:
        if reason == "unfinished" and options.marked != "drop":
            # Someone may answer everything and never press the last button. A REDCap form is incomplete until marked.
            usual = np.median(given[kept & ~rows]) if (kept & ~rows).any() else len(items)
            complete = rows & kept & (given >= max(usual, 1))
            if complete.any() and options.marked == "ask":
                raise Question(
                    f"The survey tool calls {counted(int(complete.sum()), 'fully answered row')} unfinished.",
                    f"Say whether to keep such rows with {option('marked', 'keep|drop')}.",
                    choices={"Keep the fully answered rows": {"marked": "keep"}, "Leave them out": {"marked": "drop"}},
                )
            rows = rows & ~complete
        if (rows := rows & kept).any():
            left_out[reason] = np.union1d(left_out.get(reason, table.rows[:0]), table.rows[rows])
            kept &= ~rows
    if not given[kept].any():
        if marked := left_out.keys() - {TALLY, HEADER, OTHER_EVENT}:
            raise Question(
                f"Every row with answers is marked as {listed(sorted(marked), last='or')}.",
                f"Export the finished responses, or keep these with {option('all_rows')}.",
                choices={"Keep them all": {"all_rows": True}},
            )
        raise PsycoreError("The items' columns hold no answers. Export the file with its responses.")
    return kept, left_out


def _other_events(others: Sequence[Column], answered: np.ndarray, options: ReadingOptions) -> np.ndarray:
    """REDCap gives a person a row for each event, and for each repeat of a form, whichever forms that has."""
    # With labels, the header is one that any survey might have.
    labelled = any(column.name == "Complete?" for column in others)
    events = next((each for each in others if each.is_a("event") or (labelled and each.name == "Event Name")), None)
    names = [name for name in events.cells.take(answered).distinct if name] if events else []
    if options.event not in (None, "*", *names):
        raise PsycoreError(
            f"The file has no answers in an event {quoted(str(options.event))}. "
            + (f"Choose {listed(map(quoted, names), last='or')}." if names else "Leave that option out.")
        )
    if events and options.event in names:
        return ~answered | events.cells.where(lambda name: name != options.event)
    if events and len(names) > 1 and options.event is None and not _is_kept(events, options):
        # If no record has answers in two rows, the events are a trial's arms. Its id is before the event.
        record = next((column for column in others if column.number == events.number - 1), None)
        if record and np.bincount(record.cells.codes[answered]).max() == 1:
            return ~answered
        raise Question(
            f"The file has answers from several events, so it may count a person more than once: "
            f"{listed(map(quoted, names))}.",
            f"Say which to read with {option('event', 'NAME')}, or * for all.",
            choices={**{f"Read {name}": {"event": name} for name in names[:_MOST_EVENTS]}, "Read all": {"event": "*"}},
        )
    return ~answered & bool(events or any(column.is_a("repeated_form") for column in others))


def _is_kept(column: Column, options: ReadingOptions) -> bool:
    wanted = [*options.keep, *(change.columns for change in options.changes if change.role == "variable")]
    named = (each for part in wanted for each in ([part] if isinstance(part, str | int) else part))
    return any(str(each) in (*column.names, str(column.number)) for each in named)


def _is_trusted(mark: Mark, marks: list[Mark], kept: np.ndarray, given: np.ndarray, options: ReadingOptions) -> bool:
    """A doubtful mark counts if its rows have fewer answers, and not beside the tool's own. Else the user says."""
    if mark.sure or options.marked != "ask":
        return mark.sure or options.marked == "drop"
    rows, settled = mark.rows & kept, any(other.sure and other.reason == mark.reason for other in marks)
    if settled or not rows.any() or _is_kept(mark.column, options):
        return False
    if (rest := kept & ~rows).any() and np.median(given[rows]) < 0.8 * np.median(given[rest]):
        return True
    value = mark.column.label(*mark.column.cells.text([rows.argmax()]))
    raise Question(
        f"{quoted(mark.column.name)} is {quoted(value)} in {counted(int(rows.sum()), 'row')}. That may be the "
        f"survey tool's mark for {mark.reason} responses, or the answer to a question.",
        f"Say whether to keep these rows with {option('marked', 'keep|drop')}.",
        {"It is a question: keep the rows": {"marked": "keep"}, "It is a mark: leave the rows out": {"marked": "drop"}},
    )


def _marks(others: list[Column], items: Sequence[Column]) -> Iterator[Mark]:
    """Statuses come first, so that an unfinished preview counts as a preview."""
    names = {key(name) for column in others for name in column.names}
    qualtrics = {"startdate", "finished"} <= names or "responsetype" in names
    for column in others:
        if column.is_a("status") and len(column.cells.values) < 50:
            labels = {value: column.label(value) for value in column.cells.distinct}
            codes = _QUALTRICS if qualtrics else {}
            reasons = np.array([reason_in(label) or codes.get(_word(value), "") for value, label in labels.items()])
            sure = qualtrics or any(is_a("accepted", label) for label in labels.values())
            for reason in filter(None, dict.fromkeys(reasons.tolist())):
                rows = (reasons == reason)[column.cells.codes]
                yield Mark(column, reason, rows, sure or reason in ("preview", "spam"))
        for role, reason in (("previewed", "preview"), ("tested", "test"), ("spammed", "spam")):
            if column.is_a(role):
                yield Mark(column, reason, column.cells.where(lambda value: _word(value) in (*_YES, "tester")))
    # REDCap ends each form with its own <form>_complete, and only the forms that hold items matter.
    forms = [column for column in others if column.name.endswith("_complete") or column.name == "Complete?"]
    ours = {next((form for form in forms if form.number > item.number), None) for item in items} if forms else set()
    for column in others:
        if column in ours or (column.is_a("finished") and column not in forms):
            rows = column.cells.where(lambda value: _word(value) in _NO)
            words = set(map(_word, column.cells.distinct[:50]))
            redcap = bool(words & {"complete", "incomplete"}) or (column in ours and "2" in words)
            named = key(column.name) == "finished" and (qualtrics or rows.mean() <= _FEW_MARKED)
            if redcap or words <= _YES | _NO | {"", "na"} or named:
                yield Mark(column, "unfinished", rows, redcap or named)
        elif column.is_a("submitted") and column.cells.filled.any():
            yield Mark(column, "unfinished", column.cells.where(lambda value: value in ("", "N", "NA")))
        elif "finished" not in names and key(column.name) == "progress" and 100 in column.cells.numbers:
            rows = column.cells.row_numbers < 100
            yield Mark(column, "unfinished", rows, rows.mean() <= _FEW_MARKED)
        elif key(column.name) == "dispcode":
            yield Mark(column, "unfinished", ~column.cells.where(re.compile(r"\b3[12]\b").search))


def _word(value: str) -> str:
    return key(value.removesuffix(".0"))


def _repeated_headers(items: Sequence[Column]) -> np.ndarray:
    """Exports that were pasted under one another bring their headers with them."""
    repeated = np.full(len(items[0].cells), not any(column.cells.is_numeric for column in items[:3]))
    for column in items[:3] if repeated.any() else ():
        names = pa.array([name for name in column.names if not name.isdigit()], pa.string())
        heads = np.asarray(pc.is_in(column.cells.values, names)) | column.cells.matches(r'^\{"ImportId"')
        repeated &= heads[column.cells.codes]
    return repeated
