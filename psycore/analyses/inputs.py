"""What the analyses work from: samples, and every choice that was made about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from psycore.adaptive.options import AdaptiveChoices
from psycore.errors import PsycoreError
from psycore.survey.demographics import variable_titles
from psycore.survey.instrument import Instrument
from psycore.survey.quoting import Naming, words_in
from psycore.survey.responses import Responses
from psycore.survey.screening import Rules
from psycore.validity.analysis import Analysis, analyse
from psycore.validity.comparison.cells import pooled_labels
from psycore.validity.settings import DEFAULTS, AnalysisSettings, find_sample

if TYPE_CHECKING:
    from psycore.adaptive.run import Simulation
    from psycore.study.store import Study


@dataclass(frozen=True)
class Inputs:
    """Hashable, so that it can key a cache."""

    title: str
    samples: tuple[Responses, ...]
    settings: AnalysisSettings = DEFAULTS
    colours: tuple[tuple[str, int], ...] = ()
    probes: tuple[Responses, ...] = ()
    simulation: "Simulation | None" = None
    layout: tuple[tuple[str, float, float], ...] = ()
    """Where the user put each construct on the canvas: its id, x and y."""
    adaptive: AdaptiveChoices = field(default_factory=AdaptiveChoices)
    unscreened: tuple[tuple[Responses, Rules], ...] = ()
    """Each sample of a study before its exclusions, with the rules that it is screened by."""

    def __post_init__(self) -> None:
        if not self.samples:
            raise PsycoreError("An analysis needs answers. Add a sample, or choose at least one.")

    @property
    def instrument(self) -> Instrument:
        """The questionnaire that the samples share."""
        return self.samples[0].instrument

    @property
    def analysis(self) -> Analysis:
        """Each sample's fit and bootstrap under the settings."""
        return analyse(self.samples, self.settings)

    @property
    def models(self) -> list[Responses]:
        """The samples that a language model gave, or that stand in for one."""
        return [sample for sample in self.samples if sample.provenance.stands_for == "llm"]

    @property
    def has_people(self) -> bool:
        """Whether a sample is of people, or imitates them."""
        return any(sample.provenance.stands_for == "human" for sample in self.samples)

    @property
    def simulated(self) -> list[Responses]:
        """The samples whose answers a formula made."""
        return [sample for sample in self.samples if sample.provenance.kind == "simulated"]

    @cached_property
    def naming(self) -> Naming:
        """What the ids in the results stand for. A lone item is a respondent variable only where it is used so."""
        instrument, settings = self.instrument, self.settings
        used = {*instrument.model.variables, settings.comparison.by, settings.twins.condition}
        used |= {settings.factors.split[1]} if settings.factors.split else set()
        words = (each.variables.filter(list(used)).select_dtypes(exclude="number") for each in self.samples)
        groups = (group for frame in words for _, column in frame.items() for group in column.dropna().unique())
        labels = (each.label for each in self.samples)
        namesakes = words_in((*labels, *groups, *(each.id for each in instrument.hypotheses)))
        others = {*(instrument.items.keys() - used), *instrument.model.names, *namesakes}
        found = (each for sample in reversed(self.samples) for each in variable_titles(sample).items())
        titles = {name: title for name, title in found if name != title and name not in others}
        return Naming(instrument, titles, namesakes)

    def name(self, key: str) -> str:
        """What to call a construct or a respondent variable in a sentence."""
        return self.instrument.model.names.get(key) or self.naming.titles.get(key, key)


def study_inputs(study: "Study", labels: Sequence[str] | None = None) -> Inputs:
    """A study's samples, or those named, with its settings. A setting that names a sample left out is dropped."""
    from psycore.study.analysis import analysis_settings
    from psycore.study.banks import adaptive_choices
    from psycore.study.probe_results import stored_probes
    from psycore.study.screening import unscreened_samples
    from psycore.study.simulations import stored_simulation

    samples, settings = study.samples(), analysis_settings(study)
    if labels is not None:
        chosen = {find_sample(samples, label).label for label in labels}
        samples = [sample for sample in samples if sample.label in chosen]
        settings = replace(
            settings,
            reference=settings.reference if settings.reference in chosen else "",
            pairs=tuple(pair for pair in settings.pairs if chosen >= set(pair)),
        )
    colours = study.colours()
    pooled = {label: colours[first] for label, first in pooled_labels(samples).items()}
    return Inputs(
        study.name,
        tuple(samples),
        settings,
        tuple((pooled | colours).items()),
        stored_probes(study),
        stored_simulation(study),
        tuple((name, x, y) for name, (x, y) in study.setting("layout", {}).items()),
        adaptive_choices(study),
        unscreened_samples(study),
    )
