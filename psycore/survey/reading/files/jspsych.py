"""jsPsych's data, which has a row for each trial and all the answers of a survey page in one cell, as JSON."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from psycore.errors import PsycoreError
from psycore.survey.reading.cells import Cells, Column, Sheet, check_size, grid
from psycore.survey.reading.files.delimited import as_utf8
from psycore.survey.wording import is_a

Trial = dict[str, str]

MAX_JSON_BYTES = 100_000_000

# Version 6 has "responses".
_ANSWERS = ("response", "responses")
_OF_A_TRIAL = {
    *(*_ANSWERS, "trial_type", "trial_index", "time_elapsed", "internal_node_id", "plugin_version"),
    *("rt", "stimulus", "question_order", "response_index", "success", "timeout"),
}
_SPELLED = {form: key for key in _OF_A_TRIAL for form in (key, key.upper(), key.title(), key.replace("_", " ").title())}
_TOP_ROWS, _MOST_FIELDS = 10, 200
_ALWAYS_PAGES = ("survey-likert", "survey-multi-choice")
_BY_POSITION = re.compile(r"survey-likert|.*button-response")
_RATED_TEXT = ("html-button-response", "html-slider-response")
_UNNAMED = re.compile(r"(?:P\d+_)?Q\d+")
_BETWEEN = re.compile(r"[\s,]*")


class _Question(NamedTuple):
    names: tuple[str, ...]
    by_position: bool = False
    asked_before: int = 0


def gathered(sheets: list[Sheet], name: str) -> list[Sheet]:
    """The sheets, with those that hold jsPsych's survey pages made into one table of respondents."""
    ours = [sheet for sheet in sheets if _columns_of(sheet, "trial_type")]
    if not any(column.cells.matches(r'^\{"').any() for sheet in ours for column in _columns_of(sheet, *_ANSWERS)):
        return sheets
    runs = [run for sheet in ours for run in _runs(_trials(sheet), name)]
    table = _respondents(runs)
    columns = [
        Column(number, question.names, Cells.of_text(pa.array(texts, pa.string())), by_position=question.by_position)
        for number, (question, texts) in enumerate(table.items(), 1)
    ]
    notes = [*dict.fromkeys(note for sheet in ours for note in sheet.notes)]
    notes.append("The file has a row for each jsPsych trial, and these were gathered into one for each respondent.")
    if any(column.name.startswith("Page2_") for column in columns):
        notes.append("Pages whose questions have no names are told apart by their order, which must not be random.")
    respondents = Sheet(name, columns, np.arange(1, len(runs) + 1), tuple(notes), every_row_counts=True)
    return [respondents, *(sheet for sheet in sheets if sheet not in ours)]


def read_json(content: bytes, name: str) -> Sheet:
    """Trials in a grid, as jsPsych's CSV has them. JATOS writes one participant's list after another."""
    if len(content) > MAX_JSON_BYTES:
        raise PsycoreError(f"{name} is over {MAX_JSON_BYTES // 10**6} MB, the most JSON that psycore reads. Use CSV.")
    text, place, trials = as_utf8(content, name, "UTF-8")[0].decode().strip(), 0, []
    try:
        while place < len(text):
            value, place = json.JSONDecoder().raw_decode(text, place)
            value = value.get("trials", [value]) if isinstance(value, dict) else value
            trials += [trial for trial in value if isinstance(trial, dict)] if isinstance(value, list) else []
            place = between.end() if (between := _BETWEEN.match(text, place)) else place
        names = list(dict.fromkeys(key for trial in trials for key in trial))
        check_size(len(trials), len(names))
        columns = [pa.array([_text(key), *(_text(trial.get(key)) for trial in trials)]) for key in names]
    except (ValueError, RecursionError):
        raise PsycoreError(f"{name} is damaged or incomplete JSON. Download or export it again.") from None
    if "trial_type" not in names:
        raise PsycoreError(f"{name} is JSON, but not a list of jsPsych's trials. Export the answers as CSV or xlsx.")
    return grid(name, map(Cells.of_text, columns))


def counted_from(table: Sheet, first: int) -> Sheet:
    """The table with the first choice of each of jsPsych's scales as this number."""

    def moved(column: Column) -> Column:
        values = ["" if np.isnan(number) else f"{number + first - 1:g}" for number in column.cells.numbers]
        return replace(column, cells=Cells(column.cells.codes, pa.array(values, pa.string())))

    if not any(column.by_position for column in table.columns):
        return table
    note = f"jsPsych counts a scale's choices from 0, so the first choice on the screen was read as {first}."
    columns = [moved(column) if column.by_position else column for column in table.columns]
    return replace(table, columns=columns).noting(note)


def _columns_of(sheet: Sheet, *fields: str) -> list[Column]:
    """The columns of these fields of a trial. The header may be below a title."""
    tops = {column: column.names or column.cells.text(slice(_TOP_ROWS)) for column in sheet.columns[:_MOST_FIELDS]}
    return [column for column, top in tops.items() if any(_SPELLED.get(text) in fields for text in top)]


def _trials(sheet: Sheet) -> list[Trial]:
    """Files that were joined end to end each bring a header, and their columns need not be in one order."""
    columns = [[column.name] * sheet.has_header + column.cells.text() for column in sheet.columns]
    head, trials = list[str](), []
    for row in zip(*columns, strict=True):
        if "trial_type" in map(_SPELLED.get, row):
            head = [_SPELLED.get(name, name) for name in row]
        elif head and any(row):
            trials.append({key: text for key, text in zip(head, row, strict=True) if key and text not in ("", "null")})
    return trials


def _respondents(runs: list[list[Trial]]) -> dict[_Question, list[str]]:
    """The columns of a table with a row for each run: what all its trials agree on, its duration and its answers."""
    answers = list(map(_answers, runs))
    questions = list(dict.fromkeys(question for given in answers for question in given))
    check_size(len(runs), len(questions))
    about: dict[str, list[set[str]]] = defaultdict(lambda: [set() for _ in runs])
    for place, run in enumerate(runs):
        for key, text in {pair for trial in run for pair in trial.items() if pair[0] not in _OF_A_TRIAL}:
            about[key][place].add(text)
    constant = [key for key in sorted(about) if max(map(len, about[key])) == 1]
    table = {_Question((key,)): list(map("".join, about[key])) for key in constant}
    ends = [max(_number(trial.get("time_elapsed")) for trial in run) for run in runs]
    if max(ends) > 0:
        table[_Question(("Duration (in seconds)",))] = [f"{end / 1000}" if end > 0 else "" for end in ends]
    return table | {question: [given.get(question, "") for given in answers] for question in questions}


def _runs(trials: list[Trial], name: str) -> list[list[Trial]]:
    """Each person's trials, which end where the count starts again. With an id, people's rows may be in any order."""
    keys = [key for key in (trials[0] if trials else ()) if _role(key) == "id" and _is_an_id(key, trials)]
    if not keys and not any("trial_index" in trial for trial in trials):
        raise PsycoreError(
            f"{name} has jsPsych's trials, but neither trial_index nor a participant's id in every row to say whose "
            "they are. Export it with one of these."
        )
    runs: list[dict[float, list[Trial]]] = []
    current: dict[tuple[str, ...], dict[float, list[Trial]]] = {}
    for trial in trials:
        who, index = tuple(trial[key] for key in keys), _number(trial.get("trial_index"))
        # A run's trials are kept by their index. Those that have none come first.
        run = current.get(who)
        if run is None or (index >= 0 and (index in run if keys else index <= next(reversed(run)))):
            run = current[who] = {-1.0: []}
            runs.append(run)
        run.setdefault(index, []).append(trial)
    return [[trial for index in sorted(run) for trial in run[index]] for run in runs]


def _is_an_id(key: str, trials: list[Trial]) -> bool:
    """Everybody starts at the same trial, which is not so for the ids of stimuli or of a database's rows."""
    starts: dict[str | None, float] = {}
    for trial in trials:
        who, index = trial.get(key), _number(trial.get("trial_index"))
        starts[who] = min(starts.get(who, index), index)
    return None not in starts and list(starts.values()).count(min(starts.values())) > 0.8 * len(starts) > 1


def _answers(trials: list[Trial]) -> dict[_Question, str]:
    """A question that is asked again gets another column, so the reader asks which of the two counts."""
    answers, asked, pages = {}, Counter[tuple[str, ...]](), 0
    for trial in trials:
        kind, text = trial.get("trial_type", ""), next((trial[key] for key in _ANSWERS if key in trial), "")
        item = next((value for key, value in trial.items() if _role(key) == "item"), "")
        page: dict[tuple[str, ...], str]
        if not (text.startswith(('{"', "{}")) or (text and kind in _ALWAYS_PAGES)):
            item = item or (trial.get("stimulus", "") if kind in _RATED_TEXT else "")
            page = {(item,): text} if item and text else {}
        elif len(page := _page(text, trial)) == 1 and item:
            page = {(item,) if _UNNAMED.fullmatch(names[0]) else (item, *names): page[names] for names in page}
        elif page and all(_UNNAMED.fullmatch(names[0]) for names in page) and {("Q0",), ("P0_Q0",)} & page.keys():
            # These count from Q0, so Q1 would pass for an item Q1 though it is the second.
            pages += not item
            order = sorted(page, key=lambda names: [int(part) for part in re.findall(r"\d{1,9}", names[0])])
            page = {(f"{item or f'Page{pages}'}_{n}",): page[names] for n, names in enumerate(order, 1)}
        for names, answer in page.items():
            by_position = bool(_BY_POSITION.fullmatch(kind)) and (not answer or _number(answer) >= 0)
            question = _Question(names, by_position, asked[names])
            answers[question] = f"{_number(answer) + 1:g}" if by_position and answer else answer
            asked[names] += 1
    return answers


def _page(text: str, trial: Trial) -> dict[tuple[str, ...], str]:
    """A matrix of the survey plugin is an object of its own, with an answer for each of its rows."""
    try:
        return dict(pair for name, answer in json.loads(text).items() for pair in _flat((name,), answer))
    except (ValueError, RecursionError, AttributeError):
        which = f"trial {trial['trial_index']}" if "trial_index" in trial else "a trial"
        raise PsycoreError(
            f"The answers of {which} are cut off or damaged for a respondent. Export the file again."
        ) from None


def _flat(names: tuple[str, ...], answer: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(answer, dict):
        for row, inner in answer.items():
            yield from _flat((row, f"{names[-1]} [{row}]"), inner)
    else:
        text = ", ".join(map(_text, answer)) if isinstance(answer, list) else _text(answer)
        yield tuple(map(_text, names)), text


@lru_cache(maxsize=1024)
def _role(key: str) -> str:
    if key in _OF_A_TRIAL or not any(map(str.isalpha, key)):
        return ""
    if is_a("jspsych_run", key):
        return "id"
    return "item" if is_a("item", key) and key.casefold() not in ("name", "key") else ""


@lru_cache(maxsize=4096)
def _number(text: str | None) -> float:
    """A count, or -1."""
    return float(text) if text and re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?", text) else -1


def _text(value: object) -> str:
    """JSON can hold half of an emoji, which is no text."""
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text if text.isascii() else text.encode(errors="replace").decode()
