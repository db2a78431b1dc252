"""The Method: who answered, what they were asked, and every choice of the analysis."""

from collections.abc import Iterator
from importlib.metadata import version

from psycore.report.apa import bounded, capitalised, count_of, in_words, series
from psycore.report.manuscript.draft import MOST_TOLD, Manuscript
from psycore.report.manuscript.factors import factor_methods
from psycore.report.manuscript.samples import read_as_missing, write_language_models, write_participants
from psycore.survey.formats import Choice, Format, Number
from psycore.survey.quoting import quoted_item
from psycore.validity.analysis import Analysis, Failed, Fitted
from psycore.validity.findings import codings

_MOST_LISTED = 8


def write_method(draft: Manuscript) -> None:
    """Participants, measures and analysis."""
    draft.heading("Method", 1)
    write_participants(draft)
    write_language_models(draft)
    _measures(draft)
    draft.heading("Analysis")
    draft.paragraph(read_as_missing(draft), _estimation(draft, draft.analysis) if draft.analysis else ())
    draft.paragraph(factor_methods(draft))
    draft.paragraph(_further_analyses(draft))
    if not draft.analysis:
        draft.paragraph(f"The analyses were made in {_program()}")


def _program() -> str:
    return f"psycore {version('psycore')}"


def _measures(draft: Manuscript) -> None:
    instrument = draft.inputs.instrument
    model, draft_name = instrument.model, draft.inputs.name
    draft.heading("Measures")
    constructs = (
        f"{each.name} ({count_of(len(each.items), 'item')}{', formative' * (each.mode == 'formative')})"
        for each in instrument.constructs
    )
    sentences = [f"The questionnaire measured {series(constructs)}"] if instrument.constructs else []
    sentences += [
        f"{draft_name(whole.id)} was a {whole.mode} higher-order construct "
        f"of {series(map(draft_name, whole.components))}"
        for whole in model.higher_order
    ]
    if not instrument.constructs:
        items = (quoted_item(instrument, item) for item in instrument.items)
        sentences.append(f"The questionnaire had {count_of(len(instrument.items), 'item')}: {series(items, most=12)}")
    described = instrument.construct_of or instrument.items
    formats = [(each, [i for i in ids if i in described]) for each, ids in instrument.items_by_format.items()]
    formats = sorted((each for each in formats if each[1]), key=lambda each: -len(each[1]))
    for place, (answer_format, ids) in enumerate(formats):
        named = place or (formats[1:] and len(ids) <= _MOST_LISTED)
        subject = (
            f"Answers to {series(ids, most=_MOST_LISTED)}" if named else "Most answers" if formats[1:] else "Answers"
        )
        sentences.append(f"{subject} {_range_of(answer_format)}")
    if reverse := [item.id for item in instrument.items.values() if item.reverse]:
        which = series(reverse) if len(reverse) <= _MOST_LISTED else count_of(len(reverse), "item")
        sentences.append(f"Answers to {which} were reverse-scored")
    if instrument.constructs and (alone := len(instrument.standalone)):
        sentences.append(f"The questionnaire also had {count_of(alone, 'item')} outside these constructs")
    if dropped := draft.inputs.samples[0].provenance.dropped_items:
        sentences.append(f"The analysis left out {series(dropped)}")
    draft.paragraph(sentences, f"Source of the items: {instrument.source}" * bool(instrument.source))


def _range_of(answer_format: Format) -> str:
    if isinstance(answer_format, Choice):
        return f"were a choice between {series(answer_format.labels)}"
    if answer_format.min is None or answer_format.max is None:
        return "were numbers"
    labels = answer_format.labels or ("", "")
    ends = ((answer_format.min, labels[0]), (answer_format.max, labels[-1]))
    verb = "were numbers from" if isinstance(answer_format, Number) else "ran from"
    return f"{verb} {' to '.join(f'{end:g}' + f' ({label})' * bool(label) for end, label in ends)}"


def _estimation(draft: Manuscript, analysis: Analysis) -> Iterator[str]:
    settings, model, name = analysis.settings, analysis.instrument.model, draft.inputs.name
    if not analysis.fitted:
        yield f"The analyses were made in {_program()}"
        yield from map(_failure, analysis.failed)
        return
    if model.arrows:
        pls = draft.cite("hair2019", after="PLS-SEM")
        yield (
            f"The model was estimated by partial least squares structural equation modelling {pls} in {_program()}, "
            f"with the {settings.scheme} weighting scheme"
        )
    else:
        yield (
            f"The questionnaire was analysed in {_program()}. "
            f"{'For cross-loadings, each' if draft.is_factor_study else 'Each'} "
            "reflective construct was scored as its items' first principal component"
            + ", and each formative one as their sum"
            * any(c.mode == "formative" for c in model.constructs)
        )
    if model.controls:
        outcomes = dict.fromkeys(outcome for _, outcome in model.controls)
        each = (
            f"{series(name(c) for c, y in model.controls if y == outcome)} on {name(outcome)}" for outcome in outcomes
        )
        yield f"It controlled for the effect{'s' * (len(model.controls) > 1)} of {'; and of '.join(each)}"
    if model.moderations:
        yield f"Interaction terms were products of standardised scores, in two stages {draft.cite('henseler2010')}"
    if model.higher_order:
        yield f"Higher-order constructs were estimated by the disjoint two-stage approach {draft.cite('sarstedt2019')}"
    yield codings(analysis).replace(" is compared ", " was compared ")
    if model.arrows or not draft.is_factor_study:
        yield (
            f"Two-sided tests and 95% {settings.interval} confidence intervals came from {settings.resamples:,} "
            f"bootstrap resamples (seed {settings.seed})"
        )
    if model.hypotheses:
        yield "A hypothesis counted as supported if its interval excluded zero on the expected side"
    handled: dict[str, list[str]] = {}
    for sample in analysis.fitted:
        handled.setdefault(_handling(sample), []).append(sample.label)
    for place, (how, labels) in enumerate(sorted(handled.items(), key=lambda entry: len(entry[1])), 1):
        rest = "every sample" if len(handled) == 1 else "the other samples"
        where = (
            rest if place == len(handled) and len(labels) > (1 if len(handled) == 1 else MOST_TOLD) else series(labels)
        )
        if len(labels) == len(analysis.samples) and how.startswith("no "):
            yield capitalised(how)
        else:
            yield f"In {where}, {how}" if len(analysis.samples) > 1 else f"In the sample, {how}"
    if most := max((sample.bootstrap.degenerate for sample in analysis.fitted), default=0):
        share = f"{'up to ' * (len(analysis.fitted) > 1)}{in_words(most)} of the {settings.resamples:,} resamples"
        yield f"The model had no solution in {share}{' of a sample' * (len(analysis.fitted) > 1)}"
    yield from map(_failure, analysis.failed)


def _failure(failed: Failed) -> str:
    """The cause alone, since the message's later sentences advise the user."""
    asked = failed.responses.measured.answers.notna().any()
    if 0 < asked.sum() < len(asked):
        share = f"{in_words(asked.sum())} of the {count_of(len(asked), 'item')}"
        return f"The sample “{failed.label}” answered only {share}, and was left out of the model"
    return f"The model could not be estimated for {failed.label}. {failed.message.partition('. ')[0]}"


def _handling(sample: Fitted) -> str:
    used, parts = sample.fit.used, []
    if used.replaced_cells:
        gaps = f"{count_of(used.replaced_cells, 'answer')} {'was' if used.replaced_cells == 1 else 'were'} missing"
        ways = {
            "mean": "replaced by the item's mean",
            "em": "handled by maximum likelihood (the EM algorithm)",
            "pairwise": "handled by pairwise deletion",
        }
        parts.append(f"{gaps} (at most {used.missing_shares.max():.1%} of an item's), and {ways[used.missing]}")
    if used.dropped_rows:
        why = "with a missing answer" if used.missing == "casewise" else "who answered nothing"
        parts.append(f"leaving out {count_of(used.dropped_rows, 'respondent')} {why} gave n = {sample.fit.n:,}")
    parts = parts or ["no answer was missing"]
    parts += [f"the model left out {series(sample.left_out)}, which could not be used"] * bool(sample.left_out)
    return "; ".join(parts)


def _further_analyses(draft: Manuscript) -> Iterator[str]:
    settings, has = draft.inputs.settings, draft.sections.__contains__
    if draft.data("path_differences", "multigroup_paths") is not None or (
        draft.data("group_path_differences", "group_multigroup_paths") is not None
    ):
        yield (
            f"Before paths were compared, measurement invariance was tested by the MICOM procedure "
            f"{draft.cite('henseler2016')} with at least {settings.permutations:,} permutations. A path counted as "
            "different if a permutation test and a bootstrap test were both significant after a correction for "
            f"multiple tests {draft.cite('holm1979')}, and as equivalent "
            f"if the 90% interval of the difference lay within ±{bounded(settings.margin)} {draft.cite('lakens2017')}"
        )
    elif draft.micom("") is not None or draft.micom("group_") is not None:
        yield (
            f"Measurement invariance was tested by the MICOM procedure {draft.cite('henseler2016')} with at least "
            f"{settings.permutations:,} permutations"
        )
    if has("realism") and draft.inputs.instrument.constructs:
        yield (
            "As a control, the validity checks were also applied to simulated respondents who follow a rule, such as "
            "copying an earlier answer, and never read an item"
        )
    if has("effects") or has("subgroup_gaps"):
        yield "Differences between groups were expressed in the participants' standard deviations"
    if has("twin_agreement"):
        yield "Each language-model twin was compared with its own participant"
    if any(key.startswith("corrected_") or key == "twin_worth" for key in draft.sections):
        yield (f"Twins and participants were combined by prediction-powered inference {draft.cite('angelopoulos2023')}")
        yield "The twins were given the weight that makes each estimate most precise"
