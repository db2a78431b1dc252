"""The samples-by-checks matrix of verdicts, and the sentence that sums it up."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from psycore.errors import listed
from psycore.progress import Progress, part, silent
from psycore.results import Finding, Section, Table
from psycore.storage.cache import RESULTS
from psycore.validity import checks, criteria
from psycore.validity.analysis import Analysis, Failed, Fitted
from psycore.validity.comparison.verdict import pair_verdict
from psycore.validity.criteria import Check
from psycore.validity.data_checks import FEW_RESPONDENTS
from psycore.validity.findings import among, method, with_failures
from psycore.validity.measures import basis_notes, measures
from psycore.validity.sample_tables import how_many, tables
from psycore.validity.verdicts import Verdict, verdicts

DATA = "Data quality"
RELIABILITY = "Reliability"
CONVERGENT = "Convergent validity"
DISCRIMINANT = "Discriminant validity"
PREDICTIVE = "Predictive validity"
EXTERNAL = "External validity"

QUESTIONS = {
    DATA: "Are there enough complete, varied answers?",
    RELIABILITY: "Do the items of each construct agree?",
    CONVERGENT: "Does each item follow its construct?",
    DISCRIMINANT: "Can the constructs be told apart?",
    PREDICTIVE: "Does the model predict its outcomes?",
    EXTERNAL: "Are the results those of the reference sample?",
}
_LIKENESS = {"pass": "Equivalent", "different": "Different", "not comparable": "Incomparable"}


@dataclass(frozen=True, eq=False)
class Scorecard:
    """Only what applies is judged: a lone sample has no external validity, for instance."""

    analysis: Analysis
    checks: dict[tuple[str, str], list[Check]]
    """By (sample's label, topic): the criteria that were applied."""
    likeness: dict[str, str]
    """By label: the word for how a sample compares with the reference."""

    @cached_property
    def topics(self) -> list[str]:
        """The matrix's columns: the keys of `QUESTIONS` that are judged for some sample."""
        judged = {topic for _, topic in self.checks}
        return [topic for topic in QUESTIONS if topic in judged or topic == DATA]

    @cached_property
    def cells(self) -> dict[tuple[str, str], Verdict]:
        """By (sample's label, topic), for every sample and each of `topics`."""
        return {(s.label, topic): self._cell(s, topic) for s in self.analysis.samples for topic in self.topics}

    @property
    def meaning(self) -> str:
        """What the matrix says, for someone new to it."""
        return "Findings can be trusted only as far as the items measure their constructs well."

    @property
    def headline(self) -> str:
        """The matrix in one sentence."""
        analysis = self.analysis
        if not analysis.fitted:
            return "No sample could be estimated"
        if len(analysis.samples) == 1:
            return self._alone(analysis.fitted[0])
        sound = sum(not self._with(sample, "fail") for sample in analysis.fitted)
        count = how_many(sound, len(analysis.samples)).capitalize()
        return f"{count} {'passes' if sound < 2 else 'pass'} the basic validity checks{self._likeness()}"

    @property
    def notes(self) -> list[Finding]:
        """What the matrix cannot say."""
        notes = basis_notes(self.analysis)
        if len(self.analysis.samples) > 1 and self.analysis.reference is None:
            notes.append(Finding("No sample is human, so external validity is not judged. Choose a reference sample."))
        return notes

    def table(self) -> Table:
        """Samples x topics, each as a word or two with its status."""
        labels = [sample.label for sample in self.analysis.samples]
        words, statuses = (
            pd.DataFrame(
                {topic: [getattr(self.cells[label, topic], side) for label in labels] for topic in self.topics}
            )
            for side in ("word", "status")
        )
        words.insert(0, "Sample", labels)
        return Table("Verdicts", words, key="verdicts", statuses=statuses)

    def section(self) -> Section:
        """With over two samples, the findings are only the misses, and a table has every reason."""
        analysis = self.analysis
        judged = [(label, topic, self.cells[label, topic]) for label, topic in self.checks]
        said = [each for each in judged if len(analysis.samples) <= 2 or each[2].status != "pass"]
        findings = [
            Finding(verdict.reason, verdict.status, f"{label}, {topic.lower()}") for label, topic, verdict in said
        ]
        why = [(label, topic, verdict.word, verdict.reason) for label, topic, verdict in judged]
        sizes = [(s.label, s.fit.n, s.fit.used.description, s.bootstrap.degenerate) for s in analysis.fitted]
        return Section(
            "scorecard",
            "Scorecard",
            self.headline,
            self.meaning,
            with_failures(analysis, [*self.notes, *findings]),
            tables=tables(
                self.table(),
                Table(
                    "The reason for each verdict",
                    pd.DataFrame(why, columns=["Sample", "Check", "Result", "Reason"]),
                    key="verdict_reasons",
                    place="supplement",
                    statuses=pd.DataFrame({"Result": [verdict.status for *_, verdict in judged]}),
                )
                if len(said) < len(judged)
                else Table("", pd.DataFrame()),
                Table(
                    "How each sample was estimated",
                    pd.DataFrame(sizes, columns=["Sample", "n", "Missing answers", "Degenerate resamples"]),
                    method(analysis),
                    key="estimation",
                    place="supplement",
                ),
            ),
            terms=tuple(self.topics),
        )

    def _cell(self, sample: Fitted | Failed, topic: str) -> Verdict:
        if isinstance(sample, Failed):
            reason = sample.finding.text
            return (
                Verdict("fail", "Cannot be estimated", reason)
                if topic == DATA
                else Verdict("info", "Not judged", reason)
            )
        if applied := self.checks.get((sample.label, topic)):
            verdict = Verdict.of(applied)
            return replace(verdict, word=self.likeness[sample.label]) if topic == EXTERNAL else verdict
        if topic == EXTERNAL:
            return Verdict("info", "Reference", "The other samples are compared with this one.")
        return Verdict("info", "Not judged", "No criterion applies to this sample's model.")

    def _with(self, sample: Fitted, status: str) -> list[str]:
        """The topics, likeness apart, on which the sample has this status."""
        return [t for t in self.topics if t != EXTERNAL and self.cells[sample.label, t].status == status]

    def _alone(self, sample: Fitted) -> str:
        def kinds(topics: list[str]) -> str:
            validities = [topic.split()[0].lower() for topic in topics if topic.endswith("validity")]
            others = [topic.lower() for topic in topics if not topic.endswith("validity")]
            return f"{listed(others + validities)}{' validity' if validities else ''}"

        if doubt := verdicts(sample).doubt:
            return f"The results rest on {doubt}, and show nothing about the survey"
        if self.topics == [DATA]:
            return "No validity check applies to single items with no paths"
        few = f", on only {sample.fit.n} respondents" if sample.fit.n < FEW_RESPONDENTS else ""
        if failed := self._with(sample, "fail"):
            return f"The survey fails {kinds(failed)}{few}"
        if doubtful := [topic for topic in self._with(sample, "caution") if not (few and topic == DATA)]:
            return f"The survey passes the basic checks, with a caution on {kinds(doubtful)}{few}"
        return f"The survey passes {kinds([topic for topic in self.topics if topic.endswith('validity')])}{few}"

    def _likeness(self) -> str:
        """The headline's clause on external validity."""
        reference = self.analysis.reference
        if reference is None or not self.likeness:
            return ""
        kind = "paths" if self.analysis.instrument.model.arrows else "loadings"
        for word, claim in (("Different", "differ from"), ("Equivalent", "are equivalent to")):
            if labels := [label for label, own in self.likeness.items() if own == word]:
                who = among(self.analysis, labels) if len(labels) == 1 else f"{len(labels)} samples"
                return f"; the {kind} of {who} {claim} {reference.label}"
        return f"; likeness to {reference.label} is undecided"


def scorecard(analysis: Analysis, *, progress: Progress = silent) -> Scorecard:
    """Judge each sample on each topic. External validity is the verdict that the comparison of samples gives."""
    key = (scorecard, analysis.settings, *((s.responses, getattr(s, "key", None)) for s in analysis.samples))
    return Scorecard(analysis, *RESULTS.recall(key, lambda: _judged(analysis, progress)))


def _judged(analysis: Analysis, progress: Progress) -> tuple[dict[tuple[str, str], list[Check]], dict[str, str]]:
    settings, reference, likeness = analysis.settings, analysis.reference, {}
    applied: dict[tuple[str, str], list[Check]] = {}
    judged = measures(analysis)
    for index, sample in enumerate(analysis.fitted):
        fit, found = sample.fit, judged[sample.label].verdicts
        predictive = checks.explained_variance(fit) + checks.out_of_sample(sample, settings)
        topics = {
            DATA: found.data,
            RELIABILITY: found.reliability,
            CONVERGENT: found.loadings + found.ave,
            DISCRIMINANT: found.overlap + found.cross_loadings,
            PREDICTIVE: found.trusted(predictive + checks.collinear_predictors(fit)),
        }
        if reference is not None and sample is not reference:
            step = part(progress, index, len(analysis.fitted))
            verdict = pair_verdict(reference.responses, sample.responses, settings, progress=step)
            check = Check(criteria.EQUIVALENT, verdict.status, verdict.reason.rstrip("."))
            topics[EXTERNAL] = found.trusted([check])
            answer = "pass" if topics[EXTERNAL][0].status == "pass" else verdict.answer
            likeness[sample.label] = _LIKENESS.get(answer, "Undecided")
        applied |= {(sample.label, topic): each for topic, each in topics.items() if each}
    return applied, likeness
