"""The chapters that a report can have. Each runs analyses of the catalogue, and tells its part of the story."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from psycore.analyses.catalogue import entries_of, entry_called
from psycore.analyses.entry import Entry
from psycore.analyses.inputs import Inputs
from psycore.progress import Progress
from psycore.report.chapters import drivers, factors, likeness, limits, measures, opening
from psycore.report.contents import Slide
from psycore.report.slides import section_slide
from psycore.results import Section
from psycore.validity.factors.options import FactorOptions
from psycore.validity.measures import is_factor_study
from psycore.validity.scorecard import scorecard

Teller = Callable[[Inputs, Sequence[Section]], Sequence[Slide]]


def _slides_of(*keys: str) -> Teller:
    """A slide for each of these sections that there is."""
    return lambda inputs, sections: [section_slide(section) for section in sections if section.key in keys]


@dataclass(frozen=True)
class ChapterTopic:
    """A chapter that the user may pick. It applies if any of its analyses does."""

    title: str
    entries: tuple[Entry, ...]
    slides: Teller = lambda inputs, sections: ()
    usual: Callable[[Inputs], object] = lambda inputs: True
    """Whether a report has it unasked."""
    estimates: bool = True
    """Whether it uses the PLS estimates."""

    def applies(self, inputs: Inputs) -> bool:
        """Whether these inputs allow it."""
        return any(entry.applies(inputs) for entry in self.entries)


def _named(*keys: str) -> tuple[Entry, ...]:
    return tuple(entry_called(key) for key in keys)


def _rest(group: str, *, routine: bool = True, prefix: str = "") -> tuple[Entry, ...]:
    """A group's analyses that no chapter names, so that a new one in the catalogue reaches a report by itself."""
    entries = (each for each in entries_of(group) if each.key not in _PLACED and each.routine == routine)
    return tuple(each for each in entries if each.key.startswith("group_") == bool(prefix))


def _has_factor_choices(inputs: Inputs) -> bool:
    """Whether the factor model is the study's own: it has no paths, or the user has worked on it."""
    model = inputs.instrument.model
    return bool(
        not model.arrows or model.correlated or model.cross_loadings or inputs.settings.factors != FactorOptions()
    )


def _has_explored(inputs: Inputs) -> bool:
    chosen, usual = inputs.settings.factors, FactorOptions()
    return any(
        getattr(chosen, name) != getattr(usual, name)
        for name in ("factor_count", "rotation", "extraction", "correlations")
    )


def _limits(inputs: Inputs, progress: Progress) -> list[Section]:
    return [limits.limits_section(inputs, scorecard(inputs.analysis))]


def _closing_slides(inputs: Inputs, sections: Sequence[Section]) -> list[Slide]:
    return limits.closing_slides(inputs, sections, scorecard(inputs.analysis))


def _never(inputs: Inputs) -> bool:
    return False


_DRIVERS = ("paths", "hypotheses", "diagram", "mediation", "moderation", "controls")
_REVIEWER = ("checklist", "higher-order")
_PLACED = {*_DRIVERS, *_REVIEWER, "realism", "efa"}
_QUESTION = Entry("question", "The question", lambda inputs, _: [opening.question_section(inputs)])
_SAMPLES = Entry("samples", "The samples", lambda inputs, _: [opening.samples_section(inputs)])
# With no paths the diagram would only repeat the loadings.
_DRIVER_ENTRIES = tuple(
    Entry(each.key, each.title, each.compute, entry_called("paths").applies, entry_called("paths").needs)
    if each.key == "diagram"
    else each
    for each in _named(*_DRIVERS)
)

TOPICS = {
    "question": ChapterTopic("The question", (_QUESTION,), opening.question_slides, estimates=False),
    "samples": ChapterTopic("Who answered", (_SAMPLES, *_rest("samples")), opening.sample_slides, estimates=False),
    "screening": ChapterTopic("Screening", _rest("samples", routine=False), usual=_never, estimates=False),
    "measures": ChapterTopic("Can we trust the measures?", _rest("validity"), measures.measure_slides),
    "factors": ChapterTopic(
        "Factor analysis",
        _rest("factors"),
        factors.factor_slides,
        _has_factor_choices,
        estimates=False,
    ),
    "efa": ChapterTopic(
        "Exploratory factor analysis", _named("efa"), _slides_of("efa"), _has_explored, estimates=False
    ),
    "drivers": ChapterTopic("What drives the outcome?", _DRIVER_ENTRIES, drivers.driver_slides),
    "groups": ChapterTopic("Do the groups differ?", _rest("comparison", prefix="group_"), likeness.group_slides),
    "likeness": ChapterTopic("Do the samples answer alike?", _rest("comparison"), likeness.likeness_slides),
    "realism": ChapterTopic("Is it real?", _named("realism"), _slides_of("realism", "probes")),
    "twins": ChapterTopic(
        "What is a model worth?", _rest("twins"), _slides_of("effects", "subgroup_gaps", "twin_agreement", "twin_worth")
    ),
    "adaptive": ChapterTopic(
        "How much shorter is an adaptive test?",
        _rest("adaptive"),
        _slides_of("adaptive_length", "adaptive_savings"),
        estimates=False,
    ),
    "limits": ChapterTopic("Limits, and what follows", (Entry("limits", "Limits", _limits),), _closing_slides),
    "reviewer": ChapterTopic("For the reviewer", _named(*_REVIEWER)),
    "diagnostics": ChapterTopic(
        "Further analyses",
        (*_rest("review"), *_rest("factors", routine=False), *_rest("adaptive", routine=False)),
        usual=_never,
    ),
    "paper": ChapterTopic(
        "The criteria of AI Psychometrics", entries_of("papers"), usual=lambda inputs: inputs.settings.pairs
    ),
}
APPENDIX = "appendix"
"""The key of the chapter that holds the other chapters' further tables."""


def topics_for(inputs: Inputs, keys: Collection[str]) -> dict[str, ChapterTopic]:
    """The topics with these keys. With no paths, the factor analysis's slides show the loadings and reliabilities."""
    topics = {key: topic for key, topic in TOPICS.items() if key in keys}
    if {"measures", "factors"} <= topics.keys() and is_factor_study(inputs.instrument):
        topics["measures"] = replace(topics["measures"], slides=measures.factor_measure_slides)
    return topics


def chapter_titles(inputs: Inputs) -> dict[str, str]:
    """The title of each chapter that applies, by key."""
    titles = {key: topic.title for key, topic in TOPICS.items() if topic.applies(inputs)}
    if "likeness" in titles and inputs.models and inputs.has_people:
        titles["likeness"] = "Do the LLMs answer like people?"
    return titles | {APPENDIX: "Further tables"}


def usual_chapters(inputs: Inputs) -> list[str]:
    """The keys of the chapters that a report has unasked."""
    return [key for key in chapter_titles(inputs) if key == APPENDIX or TOPICS[key].usual(inputs)]
