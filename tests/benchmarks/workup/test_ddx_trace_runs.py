import pytest

from adjudication.benchmarks.workup.formats.ddx_trace_runs import read_run
from adjudication.benchmarks.workup.judges import Grades
from adjudication.benchmarks.workup.metrics.trajectory import EvidenceGold, as_workup, trajectory_metrics
from scoring.errors import InputError
from tests.cases.bad_input import with_wrong_types
from tests.factories import case_entry, result_entry


@pytest.fixture
def case(team):
    entry = case_entry(images=[{"name": "Figure 1b", "path": "images/c1/second.png"}])
    entry["imaging_examinations"][0]["image_paths"].append("images/c1/second.png")
    entry["imaging_examinations"][2]["meta_info"] = {"modality": "Histopathology"}
    team.import_cases([entry])
    return team.case().revision.record


def read(case, result, **config):
    document = {"run_config": config, "case_results": [result]}
    return read_run(document, name="run.json", cases={"c1": case}, budget=4)


def trajectory(case, result, **config):
    return read(case, result, **config).trajectories["c1"].record


def shown(record):
    return [[each.evidence for each in turn.shown] for turn in record.turns]


def test_settings_default_to_the_projects_budget_and_two_more_turns(case):
    settings = read(case, result_entry()).settings
    assert (settings.setting, settings.budget, settings.horizon, settings.threshold) == (
        "official",
        4,
        6,
        2 / 3,
    )
    stated = read(case, result_entry(), budget="3", trajectory_horizon=9, diagnostic_threshold=1).settings
    assert (stated.budget, stated.horizon, stated.threshold) == (3, 9, 1)


def test_evidence_comes_with_the_turn_after_its_request(case):
    result = result_entry(requests=("Figure 2", None, "Figure 1"))
    result["turns"][-1]["prompt_kind"] = "reveal_forced_stop"
    record = trajectory(case, result)
    assert shown(record) == [[], ["u2"], [], ["u1"]]
    assert (record.forced_stop, record.location.line) == (True, "right | temporal lobe |")


def test_turns_follow_their_index_and_not_their_place_in_the_file(case):
    result = result_entry(requests=("Figure 2", "Figure 1"))
    turns = [turn | {"turn_index": index} for index, turn in enumerate(result["turns"], 1)]
    assert trajectory(case, result | {"turns": turns[::-1]}) == trajectory(case, result)


@pytest.mark.parametrize("label", ["Figure 1::second.png", "Figure 1b", "second.png"])
def test_a_turn_is_pinned_to_the_pictures_that_its_labels_name(case, label):
    result = result_entry()
    result["turns"][1]["attached_images"] = [{"label": label, "path": "/another/machine/tumour-1.png"}]
    assert trajectory(case, result).turns[1].shown[0].pictures == (case.evidence[0].images[1].sha256,)


@pytest.mark.parametrize(
    "pool", [[{"exam_id": "Figure 1"}, {"exam_id": "Figure 3"}], ["Figure 1", "Figure 3"]]
)
def test_the_route_is_the_runs_own_pool_less_what_is_not_imaging(case, pool):
    assert trajectory(case, result_entry()).route == ("u1", "u2")
    record = trajectory(case, result_entry() | {"debug": {"official_exam_pool": pool}})
    assert (record.pool, record.route) == (("u1", "u3"), ("u1",))


def test_a_pool_that_describes_another_examination_is_reported(case):
    debug = {"official_exam_pool": [{"exam_id": "Figure 1", "modality": "MRI"}]}
    assert "was “MRI” in the run, but is “CT”" in read(case, result_entry() | {"debug": debug}).warnings[0]


def test_a_passive_run_tells_what_was_shown_by_order_or_by_attachment(case):
    two_turns = result_entry() | {"requests": []}
    ordered = two_turns | {"debug": {"reveal_order": [{"exam_id": "Figure 2"}]}}
    assert shown(trajectory(case, ordered, setting="gold-order-reveal")) == [[], ["u2"]]
    two_turns["turns"][1]["attached_images"] = [{"label": "Figure 3::tumour-3.png"}]
    assert shown(trajectory(case, two_turns, setting="random-order-reveal")) == [[], ["u3"]]
    one_turn = result_entry(requests=())
    assert shown(trajectory(case, one_turn, setting="all-images-at-once")) == [["u1", "u2", "u3"]]
    assert shown(trajectory(case, one_turn, setting="history-only")) == [[]]


@pytest.mark.parametrize(("written", "probability"), [("10%", 0.1), ("0.25", 0.25), (1, 1), (None, None)])
def test_a_probability_may_be_text_or_a_percentage(case, written, probability):
    result = result_entry()
    result["turns"][0]["current_differential"][0]["probability"] = written
    assert trajectory(case, result).turns[0].differential[0].probability == probability


def test_unknown_fields_are_kept_but_the_benchmarks_results_are_not(case):
    result = result_entry() | {"metrics_by_mode_raw": {"rule": {"S_dx": 1}}, "seconds": 3}
    result["turns"][0]["raw_model_text"] = "Reply"
    extra = read(case, result).trajectories["c1"].extra
    assert (extra["seconds"], extra["turns"][0]["raw_model_text"]) == (3, "Reply")
    assert "metrics_by_mode_raw" not in extra


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"turns": []}, "has no turns"),
        ({"requests": None}, "the request of turn 1 is missing"),
        ({"requests": [{"matched_exam_id": "Figure 9"}]}, "no evidence “Figure 9”"),
        ({"requests": [{"originating_turn_index": 1}] * 2}, "a turn of its own"),
        ({"turns": [{"current_differential": [{"probability": 60}]}]}, "“60” is not a probability"),
        ({"judge": {"by_mode": {"llm": {"final_scores": {"diagnosis": {"score": 4}}}}}}, "from 0 to 3"),
    ],
)
def test_a_trajectory_that_cannot_be_scored_is_refused_with_its_place(case, changes, message):
    with pytest.raises(InputError, match=f"run.json, case c1.*{message}"):
        read(case, result_entry() | changes)


@pytest.mark.parametrize("setting", ["official", "gold-order-reveal"])
def test_a_wrong_type_in_any_field_is_refused_by_name_or_read_and_scored(case, setting):
    result = result_entry()
    for turn in result["turns"]:
        del turn["current_differential"][1:]
    result["turns"][1] |= {
        "turn_index": 2,
        "prompt_kind": "",
        "attached_images": [{"label": "Figure 1::a.png"}],
    }
    result["judge"]["by_mode"]["rule"]["trajectory_scores"] = [{"diagnosis": "Abscess", "score": 1}]
    result["debug"] = {name: [{"exam_id": "Figure 1"}] for name in ("official_exam_pool", "reveal_order")}
    numbers = {"budget": 6, "trajectory_horizon": 8, "diagnostic_threshold": 0.5}
    document = {
        "run_config": {"target_model": "m", "setting": setting, **numbers},
        "run_progress": {"is_final": True},
        "failures": [{"case_id": "c2", "error": "Timeout"}],
        "case_results": [result],
    }
    outcomes = set()
    for changed in with_wrong_types(document):
        try:
            run = read_run(changed, name="run.json", cases={"c1": case}, budget=6)
        except InputError as error:
            outcomes.add(str(error)[:8])
        else:
            workup = as_workup(run.trajectories["c1"].record, run.settings)
            outcomes.add(trajectory_metrics(workup, EvidenceGold(), Grades())["num_turns"])
    assert outcomes == {"run.json", 2}
