"""Labels whose order psycore does not know: the question about them, and the scale that its answer gives."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from psycore.errors import PsycoreError, listed
from psycore.survey.formats import Scale
from psycore.survey.reading.answers.decoder import given_key
from psycore.survey.reading.cells import Column
from psycore.survey.reading.options import Question, option, quoted
from psycore.survey.reading.scales.guess import MOST_LABELS
from psycore.survey.wording import means_missing


def about_order(columns: Sequence[Column]) -> Question:
    """The question about labels of unknown order. It suggests the order in which people's answers go together.

    That is the first axis of a correspondence analysis of respondents by labels, which cannot tell the low end.
    """
    labels = [label for label in distinct_answers(columns) if not means_missing(label)]
    if len(columns) > 1 and len(labels) > 2 and not all(column.cells.is_numeric for column in columns):
        counts = np.zeros((min(len(columns[0].cells), 5000), len(labels) + 1))
        for column in columns:
            said = pd.Index(labels).get_indexer(list(map(column.label, column.cells.distinct)))
            counts[np.arange(len(counts)), said[column.cells.codes[: len(counts)]]] += 1
        counts = counts[:, :-1] + 1e-9
        shares = counts / np.sqrt(np.outer(counts.sum(axis=1), counts.sum(axis=0)))
        axis = np.linalg.eigh(shares.T @ shares)[1][:, -2] / np.sqrt(counts.sum(axis=0))
        labels = [labels[place] for place in np.argsort(axis)]
    return Question(
        f"The answers to {listed(column.name[:40] for column in columns)} have labels whose order psycore does not "
        f"know: {listed(map(quoted, labels), most=15)}.",
        'Give them from lowest to highest with --scale "COLUMNS=LOW|...|HIGH" (changes= in Python), or give each its '
        f"point with {option('labels', 'TEXT=POINT')}.",
        labels=tuple(labels),
        columns=tuple(column.number for column in columns),
    )


def in_order(labels: Sequence[str]) -> tuple[Scale, dict[str, float]]:
    """The scale of these labels or codes, from lowest to highest, and the point of each."""
    if len(labels) < 2 or len(set(map(given_key, labels))) < len(labels):
        raise PsycoreError("A scale needs two or more different labels. Give each once, from lowest to highest.")
    words = tuple("" if isinstance(given_key(label), float) else label for label in labels)
    return Scale(1, len(labels), words if any(words) else ()), {label: place for place, label in enumerate(labels, 1)}


def distinct_answers(columns: Sequence[Column], most: int = MOST_LABELS) -> list[str]:
    """What the cells say, less what means missing: numbers in order, then text. Only so many of each column count."""
    found: dict[str, float] = {}
    for column in columns:
        for text, number in zip(column.cells.values[:most].to_pylist(), column.cells.numbers, strict=False):
            if not means_missing(label := column.label(text)) or (text and number in column.codebook):
                found.setdefault(label, np.inf if np.isnan(number) else number)
    return sorted(found, key=found.__getitem__)
