"""The end of the story: what follows from the results, and what the study cannot show."""

from collections.abc import Iterator, Sequence
from typing import Any

from psycore.analyses.inputs import Inputs
from psycore.errors import counted, listed
from psycore.report.chapters.opening import left_out
from psycore.report.contents import Slide
from psycore.report.slides import finding_slides
from psycore.results import Finding, Section
from psycore.survey.quoting import quoted_item
from psycore.validity.criteria import AVE
from psycore.validity.findings import among
from psycore.validity.scorecard import CONVERGENT, DISCRIMINANT, EXTERNAL, Scorecard
from psycore.validity.verdicts import verdicts

_FEW_RESPONDENTS, _MANY_LEFT_OUT, _FEW_LIMITS = 100, 0.1, 4
_MOST_QUOTED = 2


def limits_section(inputs: Inputs, card: Scorecard) -> Section:
    """The limits that follow from what was found and from how the answers were gathered."""
    found = list(_limits(inputs, card))
    if len(found) < _FEW_LIMITS:
        text = "The results hold for these respondents and this wording"
        found.append((text, Finding(f"{text}. Others may answer differently.", "info", "Reach")))
    headlines, findings = zip(*found, strict=True)
    return Section("limits", "Limits", headlines[0], findings=findings)


def closing_slides(inputs: Inputs, sections: Sequence[Section], card: Scorecard) -> list[Slide]:
    """The limits, and then what to do next."""
    (limits,) = sections
    steps = [Finding(text, subject=subject) for subject, text in _next_steps(inputs, card)]
    return [*finding_slides(limits.headline, limits.findings), *finding_slides("What follows", steps)]


def _next_steps(inputs: Inputs, card: Scorecard) -> Iterator[tuple[str, str]]:
    for sample in inputs.analysis.reference_first[:1]:
        judged, outcome = verdicts(sample), sample.fit.instrument.model.outcome
        into = [path for path, verdict in judged.paths.items() if path[1] == outcome and verdict.status == "pass"]
        if into := [path for path in into if path[0] in inputs.instrument.model.names]:
            cause, effect = map(inputs.name, max(into, key=lambda path: abs(sample.fit.paths[path])))
            strongest = f"{cause} has the strongest direct link to {effect}."
            yield "Test", f"{strongest} An experiment would show whether it is a cause."
        if unsupported := [name for name, verdict in judged.hypotheses.items() if verdict.word == "Not supported"]:
            yield "Rethink", f"The answers do not support {listed(unsupported)}."
        failed = _failed_parts(card, sample.label)
        if weak := [name for name in failed if name in inputs.instrument.items]:
            called = [quoted_item(inputs.instrument, item) for item in weak] if len(weak) <= _MOST_QUOTED else weak
            yield "Reword", f"{listed(called, most=4)} should be reworded or replaced before the next study."
        if close := [name for name in failed if isinstance(name, tuple)]:
            first, second = map(inputs.name, max(close, key=lambda pair: sample.fit.htmt.fillna(0).loc[pair]))
            yield "Separate", f"{first} and {second} overlap most. Merge them, or write items that tell them apart."
    if any(sample.provenance.kind == "llm" for sample in inputs.samples) and not inputs.probes:
        yield "Probe", "Ask the models again with reworded or reversed questions, to see whether they read them."
    who = "real respondents" if len(inputs.simulated) == len(inputs.samples) else "a new sample"
    yield "Replicate", f"Repeat the study on {who}, with the model fixed in advance."


def _failed_parts(card: Scorecard, label: str) -> list[Any]:
    """The items and the pairs of constructs that fail a criterion."""
    applied = [check for topic in (CONVERGENT, DISCRIMINANT) for check in card.checks.get((label, topic), ())]
    parts = (each for check in applied if check.criterion != AVE for each in check.parts.items())
    return list(dict.fromkeys(name for name, part in parts if part.status == "fail"))


def _limits(inputs: Inputs, card: Scorecard) -> Iterator[tuple[str, Finding]]:
    """The gravest first, each with the headline that it would give."""
    analysis, several = inputs.analysis, len(inputs.samples) > 1
    if inputs.simulated:
        text = f"{simulated_notice(inputs)} Such answers show the method, not how anyone answers."
        whole = len(inputs.simulated) == len(inputs.samples)
        headline = "No real respondent is behind these numbers" if whole else "Some of these answers are simulated"
        yield headline, Finding(text, "caution", "Simulated data")
    for failed in analysis.failed if inputs.instrument.constructs else ():
        yield f"The model cannot be estimated for {failed.label}", failed.finding
    cells, failing = card.cells, {}
    for sample in analysis.reference_first:
        topics = [topic for (label, topic), v in cells.items() if label == sample.label and v.status == "fail"]
        if names := [topic.lower() for topic in topics if topic != EXTERNAL]:
            failing[sample.label] = names
    told = list(failing) if len(failing) <= _FEW_LIMITS else list(failing)[:1]
    for label in told:
        who = f" of {among(analysis, list(failing))}" * several
        text = f"{'Fails' if several else 'The survey fails'} {listed(failing[label])}, so read its results with care."
        yield f"The results{who} rest on failed checks", Finding(text, "fail", label)
    if rest := [names for label, names in failing.items() if label not in told]:
        shared = [name for name in rest[0] if all(name in names for names in rest)]
        text = f"Each fails {listed(shared) if shared else 'at least one check'}. The scorecard has the details."
        yield "", Finding(text, "fail", f"{len(rest)} other samples")
    if small := [f"{each.label} ({each.fit.n})" for each in analysis.fitted if each.fit.n < _FEW_RESPONDENTS]:
        text = f"Under {_FEW_RESPONDENTS} respondents were analysed in {listed(small)}, so weak effects can be missed."
        yield "Too few answered for precise results", Finding(text, "caution", "Sample size")
    for sample in analysis.fitted:
        lost = sum(left_out(sample.responses).values()) + sample.fit.used.dropped_rows
        if lost > _MANY_LEFT_OUT * (total := lost + sample.fit.n):
            text = f"{lost:,} of {counted(total, 'row')} were left out, and they may differ from the rest."
            yield "Many respondents were left out", Finding(text, "caution", sample.label)
    if dropped := inputs.samples[0].provenance.dropped_items:
        text = f"The analysis leaves out {listed(dropped)}. Items chosen after seeing the answers flatter the results."
        yield "The questionnaire was trimmed", Finding(text, "caution", "Items left out")
    if any(sample.provenance.kind == "llm" for sample in inputs.samples):
        text = "Their answers hold for the prompt, model version and dates used. Other wording may give other results."
        yield "The models' answers hold for this prompt only", Finding(text, "info", "Language models")
    if run := inputs.simulation:
        text = f"Its savings come from a simulation, and live takers may answer differently. {run.caveat}".strip()
        yield "The adaptive test's savings are simulated", Finding(text, "info", "Adaptive test")
    if inputs.instrument.model.arrows:
        text = "A path shows that two constructs move together. It does not prove that one causes the other."
        yield "These are links between answers, not proof of cause", Finding(text, "info", "Cause and effect")


def simulated_notice(inputs: Inputs) -> str:
    """The sentence that says which answers are simulated. Empty if none is."""
    if len(inputs.simulated) == len(inputs.samples):
        return "These answers are simulated: no person or language model gave them."
    return "A sample labelled “simulated” was made by a program, not by people or a model." * bool(inputs.simulated)
