"""One report from a study or from samples."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date

from psycore.adaptive.run import Simulation
from psycore.analyses.catalogue import entry_called
from psycore.analyses.comparison import worth_showing
from psycore.analyses.inputs import Inputs, study_inputs
from psycore.errors import PsycoreError, counted, listed
from psycore.figures.naming import named
from psycore.progress import Progress, part, silent
from psycore.report.apa import sentence
from psycore.report.chapters.limits import simulated_notice
from psycore.report.contents import Chapter, Report, Slide
from psycore.report.manuscript.outline import write_manuscript
from psycore.report.tidying import tidied
from psycore.report.topics import APPENDIX, TOPICS, chapter_titles, topics_for, usual_chapters
from psycore.results import Finding, Section
from psycore.study.steps import results_seen
from psycore.study.store import Study
from psycore.survey.responses import Responses
from psycore.validity.analysis import analyse, named_apart
from psycore.validity.measures import is_factor_study
from psycore.validity.settings import DEFAULTS, AnalysisSettings

# The chapters whose findings answer the question, the most telling first.
_ANSWERING = ("drivers", "twins", "likeness", "groups", "adaptive", "measures", "factors")
# With no paths, these come first.
_OF_MEASURES = ("measures", "factors")
_MOST_ANSWERS = 5


def build_report(
    source: Study | Responses | Sequence[Responses],
    *,
    samples: Sequence[str] | None = None,
    sections: Collection[str] | None = None,
    settings: AnalysisSettings | None = None,
    simulation: Simulation | None = None,
    title: str = "",
    supplement: bool = False,
    progress: Progress = silent,
) -> Report:
    """The report on a stored study, or on samples of one questionnaire.

    Args:
        source: A study, a sample, or several samples of one questionnaire.
        samples: The labels of some of a study's samples. The default is all.
        sections: The keys of the chapters, such as "measures" and "drivers". The default is the usual ones that apply.
        settings: The choices of the analysis. The default is the study's own.
        simulation: A result of `simulate` to report. The default is the study's own.
        title: The default is the study's or the questionnaire's name.
        supplement: Whether Word and LaTeX follow the manuscript with every other finding and table.
        progress: Called with the share of the work that is done.

    Returns:
        The report, which `write_report` and `render_report` turn into any format.

    Raises:
        PsycoreError: If a sample or section is unknown, or the study lacks what a section needs.
    """
    if isinstance(source, Study):
        inputs = study_inputs(source, samples)
    elif samples is not None:
        raise PsycoreError("`samples` picks from a study. Without one, pass only the samples that you want.")
    else:
        given = tuple(named_apart([source] if isinstance(source, Responses) else source))
        colours = tuple((sample.label, place) for place, sample in enumerate(given))
        inputs = Inputs(given[0].instrument.name if given else "", given, DEFAULTS, colours)
    inputs = replace(inputs, title=title or inputs.title, settings=settings or inputs.settings)
    inputs = replace(inputs, simulation=simulation or inputs.simulation)
    if sections is None:
        sections = chosen_chapters(source, inputs) if isinstance(source, Study) else usual_chapters(inputs)
    return replace(assemble(inputs, tuple(sections), progress=progress), supplement=supplement)


def chosen_chapters(study: Study, inputs: Inputs) -> tuple[str, ...]:
    """The usual chapters, less those that the user unticked in the app, and with those that they ticked.

    Only the changes are stored, so an analysis that comes later is in the report by itself.
    """
    left_out = study.setting("report:sections_left_out")
    # A choice that lists no additions was made when these two were the only optional chapters.
    added = study.setting("report:sections_added", [] if left_out is None else ["factors", "diagnostics"])
    wanted = {*_usual(study, inputs), *added} - set(left_out or ())
    return tuple(key for key in chapter_titles(inputs) if key in wanted)


def choose_chapters(study: Study, inputs: Inputs, keys: Collection[str]) -> None:
    """Store which chapters the study's reports have."""
    usual = _usual(study, inputs)
    study.set_setting("report:sections_added", sorted(set(keys) - usual))
    study.set_setting("report:sections_left_out", sorted(usual - set(keys)))


def _usual(study: Study, inputs: Inputs) -> set[str]:
    """A factor analysis that the user has seen belongs in the report, whatever it found."""
    return {*usual_chapters(inputs), *({"factors"} & results_seen(study))}


def assemble(inputs: Inputs, keys: tuple[str, ...], *, progress: Progress = silent) -> Report:
    """The report with the chapters that have these keys."""
    titles = chapter_titles(inputs)
    _check(keys, titles)
    topics = topics_for(inputs, keys)
    estimated = inputs.instrument.constructs and any(topic.estimates for topic in topics.values())
    analysis = analyse(inputs.samples, inputs.settings, progress=part(progress, 0, 4)) if estimated else None
    work = [(key, entry) for key, topic in topics.items() for entry in worth_showing(topic.entries, inputs)]
    every: list[Section] = []
    shown: dict[str, list[Section]] = {}
    for index, (key, entry) in enumerate(work):
        for section in entry.run(inputs, progress=part(lambda done: progress(0.25 + 0.75 * done), index, len(work))):
            every.append(section)
            shown.setdefault(key, []).append(tidied(named(section, inputs.naming), inputs))
    if "measures" in topics and "factors" not in topics and is_factor_study(inputs.instrument):
        # The manuscript must describe the analysis that judges the measures.
        every += entry_called("cfa").run(inputs)
    chapters = [
        Chapter(
            tuple(_placed(each, "main") for each in sections),
            (),
            tuple(topics[key].slides(inputs, sections)),
            key,
            titles[key],
        )
        for key, sections in shown.items()
    ]
    further = (
        _placed(Section(f"{each.key}_tables", each.title, "", tables=each.tables), "supplement")
        for sections in shown.values()
        for each in sections
    )
    if APPENDIX in keys and (spare := tuple(section for section in further if section.tables)):
        chapters.append(Chapter(spare, key=APPENDIX, title=titles[APPENDIX]))
    return Report(
        inputs.title,
        " · ".join(_subtitle(inputs)),
        _with_the_answer(chapters),
        write_manuscript(inputs, every, analysis),
        simulated_notice(inputs),
        dict(inputs.colours),
        inputs=inputs,
    )


def _check(keys: tuple[str, ...], titles: dict[str, str]) -> None:
    for key in keys:
        if key not in (*TOPICS, APPENDIX):
            raise PsycoreError(f"There is no section called {key}. Choose {listed(titles, most=20, last='or')}.")
        if key not in titles:
            raise PsycoreError(f"The section {key} needs {TOPICS[key].entries[0].needs}. Add that, or leave it out.")
    if not set(keys) - {APPENDIX}:
        raise PsycoreError("The report would be empty. Choose at least one section besides the further tables.")


def _placed(section: Section, place: str) -> Section:
    return replace(section, tables=tuple(table for table in section.tables if table.place == place))


def _with_the_answer(chapters: list[Chapter]) -> tuple[Chapter, ...]:
    """The question is followed at once by its answer: the main finding of each later chapter."""
    told = {chapter.key: chapter for chapter in chapters if chapter.slides}
    order = _ANSWERING if "drivers" in told else dict.fromkeys((*_OF_MEASURES * ("factors" in told), *_ANSWERING))
    answers = [told[key] for key in order if key in told][:_MOST_ANSWERS]
    if "question" not in told or len(answers) < 2:
        return tuple(chapters)
    titles = [each.slides[0].title for each in answers]
    tested = [each.headline for each in told.get("drivers", Chapter(())).sections if each.key == "hypotheses"]
    findings = tuple(Finding(sentence(title)) for title in (titles[0], *tested, *titles[1:]))
    slide = Slide("The answer in short", findings=findings, notes="Each of these gets its own slides in what follows.")
    return replace(chapters[0], slides=(*chapters[0].slides, slide)), *chapters[1:]


def _subtitle(inputs: Inputs) -> Iterator[str]:
    samples, today = inputs.samples, date.today()
    people = [sample for sample in samples if sample.provenance.kind == "human"]
    if people and (others := len(samples) - len(people)):
        yield counted(sum(map(len, people)), "person", "people")
        yield counted(others, "further sample")
    else:
        yield from [samples[0].label if len(samples) == 1 else f"{len(samples)} samples"] * (len(people) != 1)
        yield counted(sum(map(len, samples)), "respondent")
    yield f"{today.day} {today:%B %Y}"
