"""What a run's sample records of its origin, and the paragraph that says so. `collection_record` reads it back."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from psycore.collect.plan import METHODS, RunPlan
from psycore.collect.prompts import persona_text
from psycore.collect.ways import ASKING
from psycore.errors import counted, listed
from psycore.llm.budget import dollars
from psycore.llm.endpoint import PROVIDERS
from psycore.storage.database import read_setting
from psycore.survey.responses import Provenance
from psycore.survey.seeding import Seeding

_SEEDINGS = {
    "people": "The starting answers were drawn from the people's answers to the same item.",
    "uniform": "Every starting answer was equally likely.",
}


def provenance(db: sqlite3.Connection, plan: RunPlan, ids: Mapping[str, str], facts: Mapping[str, Any]) -> Provenance:
    """The origin of a run's sample. `ids` are the sample's item ids by the plan's, and `facts` its own counts."""
    details = {**_planned(plan, ids), **_as_sent(db, plan), **facts}
    if plan.probe:
        wordings = {**plan.probe.wordings, **read_setting(db, "wordings", {})}
        details |= {"probe": plan.probe.kind, "wordings": {ids[i]: text for i, text in wordings.items() if i in ids}}
    simulated = plan.endpoint.provider == "simulated"
    source = "A formula, with no model" if simulated else f"{plan.endpoint.model} through {plan.endpoint.provider}"
    kind = "twins" if plan.twins else plan.method
    return Provenance(
        "simulated" if simulated else "llm", f"{source}, {kind}", details | {"summary": _summary(details)}
    )


def _planned(plan: RunPlan, ids: Mapping[str, str]) -> dict[str, Any]:
    persona = plan.design(plan.numbers(1)[0]).persona
    details = {
        "method": plan.method,
        "asking": plan.asking,
        **{name: getattr(plan.endpoint, name) for name in ("provider", "model", "adapter")},
        "prompt": plan.script.system(persona_text(dict.fromkeys(persona, "..."))),
        "question": plan.prompt.question,
        "templates": asdict(plan.prompt),
        "seed": plan.seed,
    }
    if plan.method == "diffusion":
        details |= Seeding({ids[item]: each for item, each in plan.seeding.shares.items() if item in ids}).recorded()
    if plan.condition:
        details |= {"condition": plan.condition.name, "stimulus": plan.condition.stimulus}
    if plan.cell and not plan.probe:
        details["experiment"] = {"id": plan.cell.experiment, "factors": dict(plan.cell.factors)}
    if twins := plan.twins:
        items = {part: [ids[i] for i in getattr(twins, part) if i in ids] for part in ("answers", "predicted")}
        details["twins"] = {"people": twins.people, "people_name": twins.people_name}
        details["twins"] |= {"variables": list(twins.variables), **items}
    return details


def _as_sent(db: sqlite3.Connection, plan: RunPlan) -> dict[str, Any]:
    """What the log says, which may differ from what was planned."""

    def distinct(value: str) -> list[str]:
        query = f"SELECT DISTINCT {value} FROM calls WHERE error IS NULL AND respondent IS NOT NULL ORDER BY 1"
        return [found for (found,) in db.execute(query) if found]

    sent = [_flat(json.loads(text)) for text in distinct("json_remove(parameters, '$.seed', '$.options.seed')")]
    dropped = {name for each in sent for name in each.pop("dropped", ())}
    parameters: dict[str, list[Any]] = {}
    for name, value in (pair for each in sent for pair in each.items()):
        if value not in parameters.setdefault(name, []):
            parameters[name].append(value)
    counts = ", ".join(f"sum({kind}_tokens) AS {kind}_tokens" for kind in ("input", "cached", "output", "reasoning"))
    totals = db.execute(
        f"""SELECT min(time) AS started, max(time) AS finished, count(*) AS calls, count(error) AS failed_calls,
        {counts}, sum(cost) AS cost FROM calls"""
    )
    decodings, hosts = distinct("decoding"), distinct("served_by")
    return {
        "returned_models": distinct("model"),
        "host": hosts[0] if hosts and plan.endpoint.provider == "ollama" else plan.endpoint.destination,
        "served_by": hosts,
        "temperature": plan.temperature if "temperature" in parameters else None,
        "parameters": parameters,
        "dropped_parameters": sorted(dropped),
        "decoding": "mixed" if len(decodings) > 1 else "".join(decodings),
        "constrained": plan.endpoint.provider == "local"
        or (bool(sent) and all("json_schema" in e.values() for e in sent)),
        **dict(zip((column[0] for column in totals.description), totals.fetchone(), strict=True)),
    }


def _flat(parameters: dict[str, Any]) -> dict[str, Any]:
    """Ollama and Anthropic nest some of theirs."""
    nested = [parameters.pop(name, {}) for name in ("options", "output_config")]
    return parameters | nested[0] | nested[1]


def _summary(details: Mapping[str, Any]) -> str:
    """A paragraph for a methods section."""
    who = counted(details["respondents"], "respondent")
    were = "was" if details["respondents"] == 1 else "were"
    if "probe" in details:
        return f"The {details['probe']} probe put the questions again to {who} of {details['model']}."
    if details["provider"] == "simulated":
        return f"{who} {were} simulated from a factor model with seed {details['seed']}. No language model took part."
    dates = " to ".join(dict.fromkeys(str(details[end])[:10] for end in ("started", "finished")))
    provider = kind.title if (kind := PROVIDERS.get(details["provider"])) else details["provider"]
    returned = f", returned as {listed(details['returned_models'])}" if details["returned_models"] else ""
    hosts = f", served by {listed(details['served_by'])}" if details["served_by"] else ""
    lost = listed(f"{count:,} {reason}" for reason, count in details["missing"].items())
    silent = sum(details.get("excluded", {}).values())
    sentences: list[Any] = [
        f"{who} {were} collected from {details['model']} (provider: {provider}{returned}{hosts}; {dates}) "
        f"by the {details['method']} method with seed {details['seed']}.",
        _twins(details["twins"]) if "twins" in details else METHODS[details["method"]],
        _SEEDINGS.get(details.get("seeding", "")),
        "condition" in details and f'All were in the condition "{details["condition"]}".',
        ASKING[details["asking"]].sentence,
        details["constrained"] and details["provider"] != "local" and "Each call carried a JSON schema for its reply.",
        _decoding(details),
        details["reasoning_tokens"]
        and f"The model reasoned before it answered ({details['reasoning_tokens']:,} tokens).",
        f"Of {counted(details['calls'], 'call')}, {details['failed_calls']:,} failed.",
        details["cost"] and f"They cost {dollars(details['cost'])}.",
        silent and f"Left out for answering nothing: {counted(silent, 'further respondent')}.",
        f"Answers left missing: {lost}." if lost else "No answer is missing.",
    ]
    return " ".join(filter(None, sentences))


def _twins(twins: Mapping[str, Any]) -> str:
    seen = [*twins["variables"], *([f"answers to {counted(len(twins['answers']), 'item')}"] * bool(twins["answers"]))]
    return (
        f"The model played each person of {twins['people_name']}. It saw their {listed(seen, most=20)}, and predicted "
        f"their answers to {counted(len(twins['predicted']), 'item')} that it had not seen."
    )


def _decoding(details: Mapping[str, Any]) -> str:
    if details["asking"] == "logprobs":
        return ""
    if details["decoding"] == "argmax":
        return f"The likeliest {'reply' if details['asking'] == 'stated' else 'answer'} was taken (temperature 0)."
    if details["decoding"] == "mixed":
        return "Some answers were the likeliest ones and others were sampled."
    if details["temperature"] is None:
        return "No temperature could be sent, so answers were sampled at the provider's default."
    if not details["temperature"]:
        return "Temperature 0 was sent, but the provider may not have used it, so answers count as sampled."
    return f"Answers were sampled at temperature {details['temperature']:g}."
