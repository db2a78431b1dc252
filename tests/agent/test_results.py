import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import psycore
from psycore.agent.archive import TESTS, Archive, InMemory, Record
from psycore.agent.building import build_bank, pasted_instrument
from psycore.agent.diagnosis import diagnosis
from psycore.agent.evaluation.running import evaluate_agent
from psycore.agent.evaluation.sections import evaluation_sections
from psycore.agent.evaluation.takers import _AGREEMENT
from psycore.agent.machine import Agent
from psycore.agent.scores import trait_scores
from psycore.agent.state import Settings
from psycore.errors import PsycoreError
from psycore.fielding.cohorts import cohorts, recalibrated, taker_responses
from psycore.fielding.desk import Desk
from psycore.fielding.links import Limits, Link
from psycore.fielding.ratings import ratings_section
from psycore.fielding.spend import KeptBudget
from psycore.irt.bank_file import load_bank
from psycore.llm.endpoint import Endpoint
from psycore.report.personal import diagnosis_html
from psycore.study.library import create_study, duplicate_study, list_studies
from psycore.study.takers import study_for_tests
from tests.agent.model import field, in_words, prompt_of, reading, talking_agent, well_behaved
from tests.support.llm_server import KEY, LlmServer


def taken(agent, point, **settings):
    interview = agent.start(Settings(anomalies=False, **settings))
    while interview.question:
        interview = agent.choose(interview, point(interview.question.item))
    return agent.finish(interview)


def test_twenty_people_at_once_each_keep_their_own_answers():
    with LlmServer(reply=well_behaved, delay=0.02) as server:
        agent = talking_agent(server)
        study = study_for_tests(agent.bank.name, agent.bank.instrument)
        offer = Desk(Link(agent.bank, Settings(length=6, anomalies=False), limits=Limits(20)), agent, study)

        def take(number):
            token, meant = offer.start(), {}
            for point in np.random.default_rng(number).integers(1, 7, 6).tolist():
                words = f"{in_words(agent.bank, point)}, says taker {number}."
                meant[offer.archive.find(token).interview.question.item] = point
                offer.archive.update(token, lambda now, words=words: agent.reply(now, words))
            offer.archive.update(token, agent.finish)
            return token, meant

        with ThreadPoolExecutor(20) as pool:
            results = list(pool.map(take, range(20)))
        assert server.most_flying > 1
        assert all(len(set(re.findall(r"taker \d+", str(seen.body)))) <= 1 for seen in server.requests)
    for number, (token, meant) in enumerate(results):
        interview = Archive(study).find(token).interview
        assert (len(meant), interview.points) == (6, meant)
        assert set(re.findall(r"taker (\d+)", str(interview))) == {str(number)}
    stored = (study.folder / "study.sqlite").read_bytes()
    assert not any(secret.encode() in stored for secret in (KEY, results[0][0]))
    with pytest.raises(PsycoreError, match="all the people"):
        offer.start()


def test_a_cap_on_hosted_spend_holds_across_restarts_and_crashes():
    study = study_for_tests("Spend", load_bank("personality").instrument)

    def restarted(**caps):
        (budget := KeptBudget(**caps)).keep_in(study)
        return budget

    first, second = restarted(), restarted()
    for budget, cost in ((first, 0.25), (second, 0.125), (second, None)):
        budget.reserve(0.5)
        budget.settle(0.5, cost)
    assert (second.spent, second.calls) == (0.375, 2), "a server sees what another has spent since it started"
    first.reserve(0.5)  # The process dies with this call in flight.
    assert (restarted().spent, restarted().calls) == (0.875, 3)
    with LlmServer(reply=well_behaved) as server:
        starts = [talking_agent(server, budget=restarted(max_calls=5)).start() for _ in range(4)]
    assert [start.conversing for start in starts] == [True, True, False, False]
    assert len(server.requests) == 2


def test_deleting_a_test_leaves_none_of_its_words():
    agent = Agent(load_bank("maths"))
    archive = Archive(study := study_for_tests(agent.bank.name, agent.bank.instrument))
    token = archive.add(agent.bank, agent.reply(agent.start(), "My name is Zebedee"))
    assert b"Zebedee" in (study.folder / "study.sqlite").read_bytes()
    archive.delete(archive.find(token).key)
    assert b"Zebedee" not in (study.folder / "study.sqlite").read_bytes()
    with pytest.raises(PsycoreError, match="deleted"):
        archive.update(token, agent.finish)


def test_tests_stored_by_0_2_0_open_whole_and_a_damaged_one_hides_no_other(psycore_home):
    """The fixture's three simulated takers had a PHQ-9 whose ninth item was not marked as a safety item."""
    shutil.copytree(Path(__file__).parent / "version1", psycore_home / "studies" / "0123456789ab")
    (study,) = list_studies()
    archive = Archive(study)
    whole, short, unfinished = archive.records()
    assert whole.interview.estimates["Depression"] == (3.3108413752266115, 0.4463355803100413)
    assert (sum(whole.interview.points.values()), whole.interview.ratings) == (27, {"speed": 4})
    assert "PHQ9" not in short.interview.points and diagnosis(short.bank, short.interview)
    agent = Agent(unfinished.bank)
    for _ in range(7):
        resumed = archive.update("unfinished-under-0.2.0-token", lambda now: agent.choose(now, 1))
    assert resumed.completed and resumed.crisis and sum(resumed.points.values()) == 11

    study.put_document(TESTS, short.key, study.document(TESTS, short.key)[:-40])
    assert Archive(study).contents() == ([whole, replace(unfinished, interview=resumed)], [short.key])
    with pytest.raises(PsycoreError, match=f"Test {short.key[:6]} is damaged"):
        archive.find("short-under-0.2.0-token")


def test_a_tests_own_study_is_found_after_a_rename_and_never_confused_with_its_copy():
    bank = load_bank("phq9")
    study, pilot = study_for_tests(bank.name, bank.instrument), create_study("Pilot", bank.instrument)
    assert study_for_tests(bank.name, bank.instrument, "Pilot") == pilot
    for each in (study, pilot):
        each.rename(f"Clinic {each.id}")
        duplicate_study(each)
    assert [study_for_tests(bank.name, bank.instrument, name) for name in ("", "Pilot")] == [study, pilot]


def test_a_later_format_is_refused():
    agent, store = Agent(load_bank("phq9")), InMemory()
    token = Archive(store).add(agent.bank, agent.start())
    ((key, text),) = store.documents(TESTS).items()
    store.put_document(TESTS, key, text.replace('"version":2', '"version":3'))
    with pytest.raises(PsycoreError, match="later psycore"):
        Archive(store).find(token)


def test_a_screening_has_the_banks_own_score_and_the_clinical_total():
    agent = Agent(bank := load_bank("phq9"))
    interview = taken(agent, lambda item: 0 if item == "PHQ9" else 2)
    (score,) = trait_scores(bank, interview)
    theta, se = bank.score_with_errors(taker_responses([Record("key", bank, interview)]))
    assert (score.theta, score.se) == pytest.approx((theta.iloc[0, 0], se.iloc[0, 0]))
    assert score.low < score.percentile < score.high
    assert diagnosis(bank, interview)[0].headline == "Your PHQ-9 total is 16 of 27, in the moderately severe range"


def test_the_type_follows_the_answers_and_the_download_keeps_words_as_text():
    agent = Agent(bank := load_bank("types"))
    high, low = (
        taken(agent, lambda i, up=up: 5 if bank.instrument.items[i].reverse != up else 1) for up in (True, False)
    )
    labels = [diagnosis(bank, each)[1].tables[0].data.Type[0] for each in (high, low)]
    assert all(first != second for first, second in zip(*labels, strict=True))
    page = diagnosis_html(
        bank, replace(high, answers=(replace(high.answers[0], said="<b>bold</b>"), *high.answers[1:]))
    )
    assert "unvalidated" in page
    assert "&lt;b&gt;bold" in page


def test_a_test_with_every_item_skipped_gives_no_score():
    agent = Agent(load_bank("phq9"))
    assert "profile" not in [section.key for section in diagnosis(agent.bank, taken(agent, lambda item: None))]


@pytest.mark.parametrize("paired", [True, False])
def test_ratings_are_compared_as_scipy_does(paired):
    bank, stars = load_bank("phq9"), {False: [5, 4, 5, 3, 4, 5], True: [3, 3, 4, 3, 1, 2]}
    start = Agent(bank).start
    records = [
        Record(
            "key",
            bank,
            replace(start(Settings(plain=plain), person=f"{who} {paired or plain}"), ratings={"speed": given}),
        )
        for plain, ratings in stars.items()
        for who, given in enumerate(ratings)
    ]
    if not paired:
        records = [replace(r, interview=replace(r.interview, person=str(n))) for n, r in enumerate(records)]
    expected = stats.ttest_rel(*stars.values()) if paired else stats.ttest_ind(*stars.values(), equal_var=False)
    row = ratings_section(records).tables[1].data.iloc[0]
    assert (row.t, row.p) == pytest.approx((expected.statistic, expected.pvalue))


def test_a_test_is_built_from_pasted_questions_and_recalibrated_by_its_takers():
    text = "Calm:\r\n1. I stay calm.\n2. I panic. (R)\n- I breathe slowly.\n\n"
    text += "Drive\tI push on.\nDrive\tI quit (r).\nI aim high."
    instrument = pasted_instrument(text, name="Grit")
    assert [(c.id, [i.text for i in c.items if i.reverse], len(c.items)) for c in instrument.constructs] == [
        ("Calm", ["I panic."], 3),
        ("Drive", ["I quit."], 3),
    ]
    assert pasted_instrument("I sleep.\nI eat.\nI think of hurting myself.").items["Q3"].critical
    bank = build_bank(instrument, Endpoint("simulated"), 60)
    assert bank.label == "Grit (simulated)"
    records = [Record(str(n), bank, taken(Agent(bank), lambda item: 5 if item == "Q1" else 3)) for n in range(12)]
    moved = recalibrated(study_for_tests(bank.name, instrument), *cohorts(records))
    assert moved.items.b4["Q1"] < bank.items.b4["Q1"] - 0.2
    assert moved.basis == "simulated"
    assert len(cohorts([*records, replace(records[0], bank=moved), replace(records[0], bank=load_bank("phq9"))])) == 2


def test_the_evaluation_tells_a_good_labeller_from_a_flipped_one():
    bank = psycore.load_bank("personality")
    points = {words: point for point, level in enumerate((0, 1, 2, 4, 5, 6), 1) for words in _AGREEMENT[level]}

    def model(body):
        if (reply := field(prompt_of(body), "Reply")) is None:
            return well_behaved(body)
        point = points.get(reply)
        return reading(bank.scale.label(point if body["model"] == "good" else 7 - point) if point else "cannot tell")

    with LlmServer(reply=model) as server:
        endpoints = [server.endpoint(model=name) for name in ("good", "flipped")]
        labels, errors, *_ = evaluation_sections(evaluate_agent(bank, endpoints, takers=4, length=6, overconfident=0))
    table = labels.tables[0].data.set_index("Model")
    assert table[["Label agreement", "Wrong side", "Caught"]].to_numpy().tolist() == [[1, 0, 1], [0, 1, 1]]
    ends = errors.tables[0].data.set_index(["Model", "Condition"])
    assert ends.RMSE["good", "Both on"] < ends.RMSE["flipped", "Both on"]
    effects = errors.tables[1].data.set_index(["Model", "Part"])
    on, off = (ends.loc["good", condition] for condition in ("Feedback only", "Both off"))
    assert effects["At the end"]["good", "Feedback"] == pytest.approx(on.RMSE**2 - off.RMSE**2)
    assert effects["Extra turns"]["good", "Feedback"] == pytest.approx(on.Turns - off.Turns)
    assert ends.Skipped["good", "Both on"] == 0 < ends.Skipped["good", "Both off"]


def test_the_evaluation_raises_and_reports_each_anomaly_with_an_actor_wording_the_replies():
    def model(body):
        if body["model"] != "actor":
            return well_behaved(body)
        return "For me that would be " + re.search('" is "(.+?)"', prompt_of(body))[1].lower()

    with LlmServer(reply=model) as server:
        evaluation = evaluate_agent(
            load_bank("personality"),
            [server.endpoint()],
            takers=6,
            length=20,
            careless=0.25,
            evasive=0,
            actor=server.endpoint(model="actor"),
        )
    labels, _, anomalies, _ = evaluation_sections(evaluation)
    assert "worded by actor" in labels.meaning
    assert labels.tables[0].data["Label agreement"][0] == 1
    table = anomalies.tables[0].data.query("Model == 'test-model'").set_index("Anomaly")
    assert (table["Followed up"][["Guessing", "Misleading", "Overconfidence"]] > 0).all()
    assert 0 < table.Mended.sum() <= table.Untrue.sum() <= table.Raised.sum()


def test_a_report_on_the_researchers_own_trait_praises_nothing_and_names_no_file():
    items = "Cover-ups:\nAliens are hidden.\nFiles are sealed.\nWitnesses vanish.\nPhotos are faked."
    bank = build_bank(pasted_instrument(items, name="Beliefs"), Endpoint("simulated"), 100)
    agent = Agent(replace(bank, source="Calibrated on Ward 3, FINAL (2), 2,347 respondents (Ward 3, FINAL (2).csv)."))
    interview = agent.start()
    while interview.question:
        interview = agent.choose(interview, bank.scale.max)
    findings = [finding for section in diagnosis(agent.bank, agent.finish(interview)) for finding in section.findings]
    assert {"Summary", "Strengths", "Advice"} & {finding.subject for finding in findings} == {"Summary", "Advice"}
    assert "Calibrated on 2,347 respondents." in [finding.text for finding in findings]
