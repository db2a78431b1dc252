"""The plans behind a study's samples, which its probes ask again."""

from psycore.collect.plan import RunPlan
from psycore.collect.prompts import Prompt
from psycore.llm.endpoint import LOCAL_MODELS, Endpoint
from psycore.study.runs import changed_since, find_run
from psycore.study.store import Study
from psycore.survey.collection import collection_record
from psycore.survey.responses import Responses


def plan_behind(study: Study, sample: Responses) -> RunPlan | None:
    """The plan that collected a sample, if it can be asked again from here.

    A study may come from anyone, so its own word never chooses an address or a download. Without the run's file, only
    a diffusion sample of one of psycore's suggested local models is rebuilt from its provenance.
    """
    if "run" not in sample.meta or not len(sample):
        return None
    if run := find_run(study, str(sample.meta["run"].iloc[0]).removeprefix("run-")):
        return None if changed_since(study, run.plan) else run.plan
    about = collection_record(sample)
    if not about or (about.provider, about.method, about.adapter) != ("local", "diffusion", ""):
        return None
    if about.model not in LOCAL_MODELS or about.condition:
        return None
    endpoint, prompt = Endpoint("local", about.model), Prompt(**sample.provenance.details["templates"])
    plan = RunPlan(study.instrument, endpoint, seed=about.seed, prompt=prompt, temperature=about.temperature)
    return plan if set(str(sample.meta["order"].iloc[0]).split("|")) == set(plan.script.forms) else None
