"""A study's item banks, and the choices made about them."""

from dataclasses import asdict, replace

import numpy as np

from psycore.adaptive.length import Shortening
from psycore.adaptive.options import USUAL_KEEP, AdaptiveChoices
from psycore.irt.bank import ItemBank
from psycore.irt.bank_file import DOCUMENT_KIND, bank_json, parse_bank
from psycore.irt.canonical import digest_of
from psycore.irt.new_ids import with_wording
from psycore.study.bank_edits import under_new_ids
from psycore.study.store import Study
from psycore.survey.names import free_name

BANK_SETTING, KEEP_SETTING, SCORED_SETTING = "adaptive:bank", "adaptive:keep", "adaptive:scored"


def adaptive_choices(study: Study) -> AdaptiveChoices:
    """The choices as the study stores them."""
    banks = study_banks(study)
    bank = banks.get(study.setting(BANK_SETTING, ""), next(iter(banks.values()), None))
    return AdaptiveChoices(bank, study.setting(KEEP_SETTING, USUAL_KEEP), study.setting(SCORED_SETTING))


def study_banks(study: Study) -> dict[str, ItemBank]:
    """The banks that can be read, by name, newest first. One that has no wording takes the study's."""
    banks = study.readable_documents(DOCUMENT_KIND, parse_bank)[0]
    return {name: with_wording(bank, study.instrument) for name, bank in reversed(banks.items())}


def add_bank(study: Study, bank: ItemBank, *, overwrite: bool = False) -> ItemBank:
    """Store a bank and make it the study's choice. Adding it twice stores it once.

    Unless told to `overwrite`, a name that another bank has gets a number.
    """
    stored, banks = with_wording(parse_bank(bank_json(bank)), study.instrument), study_banks(study)
    others = [name for name in study.documents(DOCUMENT_KIND) if banks.get(name) != replace(stored, name=name)]
    stored = stored if overwrite else replace(stored, name=free_name(stored.name, others))
    study.put_document(DOCUMENT_KIND, stored.name, bank_json(stored))
    study.set_setting(BANK_SETTING, stored.name)
    return stored


def with_current_scoring(study: Study, bank: ItemBank) -> ItemBank:
    """A copy of a bank, such as a stored test's, with the study's present ids and its own bank's norms and cut-offs."""
    bank = under_new_ids(bank, study.renames_since(bank.instrument))
    same = [own for own in study_banks(study).values() if _measure_alike(own, bank)]
    own = max(same, key=lambda each: (each.name == bank.name, each.measure_id == bank.measure_id), default=bank)
    ids = dict(zip(own.instrument.construct_ids, bank.instrument.construct_ids, strict=True))
    cut_offs = tuple(replace(each, construct=ids[each.construct]) for each in own.scoring.cut_offs)
    return replace(bank, scoring=replace(own.scoring, cut_offs=cut_offs))


def shortening(study: Study, bank: ItemBank) -> Shortening | None:
    """The lengths that the researcher chose to field this bank at, if they did."""
    stored = study.setting(_lengths_setting(bank))
    return Shortening(**stored) if stored else None


def store_shortening(study: Study, bank: ItemBank, lengths: Shortening) -> None:
    """Remember the lengths to field a bank at."""
    study.set_setting(_lengths_setting(bank), asdict(lengths))


def _measure_alike(one: ItemBank, other: ItemBank) -> bool:
    """Whether two banks have the same curves in the same places, whatever their ids."""
    arrays = ((one.curves.parameters, other.curves.parameters), (one.traits, other.traits))
    return one.model == other.model and all(np.array_equal(*pair, equal_nan=True) for pair in arrays)


def _lengths_setting(bank: ItemBank) -> str:
    """Named by the curves alone, so that the lengths outlast new ids and wording."""
    return f"adaptive:lengths:{digest_of({'parameters': (bank.curves.parameters + 0.0).tolist()})}"
