"""The Method on who answered: the participants, and how each language model was asked."""

import re
from collections.abc import Iterator

import pandas as pd

from psycore.errors import counted
from psycore.report.apa import count_of, decimal, series
from psycore.report.chapters.opening import RESPONDENTS, left_out
from psycore.report.manuscript.draft import MOST_TOLD, Manuscript
from psycore.results import Table
from psycore.survey.collection import collection_record
from psycore.survey.demographics import demographics
from psycore.survey.responses import Responses
from psycore.survey.screening import REASONS, screen

_MOST_DEMOGRAPHICS = 40


def write_participants(draft: Manuscript) -> None:
    """The people, or the simulated samples, with their exclusions and characteristics."""
    people = [sample for sample in draft.inputs.samples if sample.provenance.kind != "llm"]
    if not people:
        return
    draft.heading("Participants" if any(each.provenance.kind == "human" for each in people) else "Simulated Samples")
    described = next((each for each in people if len(demographics(each))), None)
    whom = "the sample" if len(people) == 1 or described is None else described.label
    table = f"{draft.table(_demographics(draft, described))} describes {whom}" if described is not None else ""
    sizes = [_size(draft, sample) for sample in people]
    if all(size[1:] == sizes[0][1:] for size in sizes):
        sizes = [size[:1] for size in sizes[:-1]] + sizes[-1:]
    draft.paragraph((text for size in sizes for text in size), table)


def _size(draft: Manuscript, sample: Responses) -> list[str]:
    provenance, who = sample.provenance, f" “{sample.label}”" * draft.names_samples
    size = counted(len(sample), *RESPONDENTS[provenance.kind])
    sentences = [f"The sample{who} comprised {size}"]
    if reasons := left_out(sample):
        each = series(f"{reason[:1].lower()}{reason[1:]} (n = {count:,})" for reason, count in reasons.items())
        total = sum(reasons.values())
        sentences[0] += f", after {total:,} of {total + len(sample):,} responses had been excluded: {each}"
    sentences += _exclusion_rules(draft, sample)
    # A file's name is no source that a reader could use.
    if provenance.source and " " in provenance.source and provenance.source.rpartition(".")[0] != sample.name:
        sentences.append(f"{'' if provenance.source.startswith('Simulated') else 'Source: '}{provenance.source}")
    if provenance.reworded:
        sentences.append(f"It answered an earlier wording of {series(provenance.reworded, most=8)}")
    return sentences


def _exclusion_rules(draft: Manuscript, sample: Responses) -> list[str]:
    """The screening rules that account for the exclusions. One that was changed afterwards no longer does."""
    stored = [each for each in draft.inputs.unscreened if each[0].sample_id == sample.sample_id]
    excluded = sample.provenance.excluded
    if not stored or not excluded:
        return []
    found = screen(*stored[0])
    rules = [
        found.criteria[key]
        for key, flags in found.flags.items()
        if 0 < excluded.get(REASONS[key], 0) <= flags.sum() and not flags[sample.answers.index].any()
    ]
    return [f"Respondents were excluded if they {'; or '.join(rules)}"] * bool(rules)


def read_as_missing(draft: Manuscript) -> Iterator[str]:
    """The entries of each file that became missing answers. They were counted before anyone was excluded."""
    samples: dict[str, list[str]] = {}
    for sample in draft.inputs.samples:
        if entries := [_entry(*each) for each in sample.provenance.read_as_missing.items()]:
            samples.setdefault(series(entries), []).append(sample.label)
    for text, labels in samples.items():
        whose = f" of {series(labels)}" * draft.names_samples
        yield f"In the raw data{whose}, these entries were treated as missing: {text}"


def _entry(text: str, cells: int) -> str:
    return f"“{text}” ({counted(cells, 'cell')})" if text else counted(cells, "unreadable cell")


def _demographics(draft: Manuscript, sample: Responses) -> Table:
    rows = demographics(sample)
    shown = rows[rows.groupby("Variable", sort=False).cumcount().eq(0).cumsum().isin(_fitting(rows))]
    table = pd.DataFrame(
        {
            "Characteristic": shown["Variable"].mask(shown["Variable"].duplicated(), ""),
            "Category": shown["Category"],
            "n": shown["n"],
            "%": [decimal(value, decimals=1) for value in shown["Percent"]],
            "M": list(map(decimal, shown["Mean"])),
            "SD": list(map(decimal, shown["SD"])),
        }
    )
    note = f"{sample.label}. " * draft.names_samples + f"N = {len(sample):,}."
    note += " Further characteristics are in the supplement." * (len(shown) < len(rows))
    return Table("Characteristics of the Participants", table.loc[:, table.ne("").any()], note, key="participants")


def _fitting(rows: pd.DataFrame) -> range:
    """The numbers of as many whole variables as fit a page."""
    sizes = rows.groupby("Variable", sort=False).size()
    return range(1, max(int((sizes.cumsum() <= _MOST_DEMOGRAPHICS).sum()), 1) + 1)


def write_language_models(draft: Manuscript) -> None:
    """Each model's id, dates, parameters, exclusions and cost, and then the prompts."""
    models = [sample for sample in draft.inputs.samples if sample.provenance.kind == "llm"]
    if not models:
        return
    draft.heading("Language-Model Samples")
    sent: dict[str, list[str]] = {}
    told: dict[str, list[str]] = {}
    for sample in models:
        if record := collection_record(sample):
            facts = re.split(r"(?<=\.) (?=[A-Z\d])", record.summary) + _parameters(sample)
            told[_size(draft, sample)[0]] = _exclusion_rules(draft, sample) + facts
            stimulus = f" It was shown: “{record.stimulus}”" * (record.stimulus not in record.prompt)
            question = "" if record.question == "{item}" else f" Each item was put as: “{record.question}”"
            sent.setdefault(f"“{record.prompt}”{stimulus}{question}", []).append(sample.label)
    # The cells of an experiment differ in a sentence or two.
    first, *others = told.values() or [[]]
    shared = [fact for fact in first if others and all(fact in each for each in others)]
    for size, facts in told.items():
        draft.paragraph(size, (fact for fact in facts if fact not in shared))
    draft.paragraph("The following holds for each of these samples" * bool(shared), shared)
    if bare := [sample for sample in models if not collection_record(sample)]:
        sizes = [_size(draft, sample) for sample in bare]
        sources = dict.fromkeys(text for size in sizes for text in size[1:])
        unknown = "The prompt, parameters and dates were not recorded with these answers"
        draft.paragraph(_listed_sizes(bare) if len(bare) > MOST_TOLD else [s[0] for s in sizes], sources, unknown)
    for prompt, labels in sent.items():
        draft.paragraph(f"The instructions for {series(labels)} read: {prompt}")


def _listed_sizes(samples: list[Responses]) -> str:
    def size(sample: Responses) -> str:
        excluded = sum(left_out(sample).values())
        return f"n = {len(sample):,}" + f", after {count_of(excluded, 'exclusion')}" * bool(excluded)

    opening = f"There were {count_of(len(samples), 'sample')}"
    if len(sizes := set(map(size, samples))) == 1:
        return f"{opening} (each {sizes.pop()}): {series(sample.label for sample in samples)}"
    return f"{opening}: {series(f'{sample.label} ({size(sample)})' for sample in samples)}"


def _parameters(sample: Responses) -> list[str]:
    """What went with the calls, and what they cost."""
    if (record := collection_record(sample)) is None:
        return []
    values = (f"{name} = {' or '.join(map(str, each))}" for name, each in record.parameters.items())
    sentences = [f"The parameters sent were {series(values)}"] if record.parameters else []
    if record.cost is not None and "$" not in record.summary:
        sentences.append(f"The {counted(record.calls, 'call')} cost US${record.cost:,.2f}")
    return sentences
