"""A lead's own questions go through the one mechanism, for every kind of benchmark."""

import re
from io import StringIO

import pytest
from django.core.management import call_command
from django.urls import reverse

from adjudication.gold.agreement import intra_reader_agreement
from adjudication.gold.own_kinds import checked_questions
from adjudication.purge.purging import purge
from adjudication.releases.importing import import_release
from adjudication.releases.verification import verify_release
from adjudication.results.agreement import statistics
from adjudication.results.plans import choose_plan
from adjudication.review import amendments, drafts, queue, submitting
from adjudication.review.blinding.visibility import Scope
from adjudication.review.loading import case_gold, project_gold
from adjudication.review.models import Answer
from adjudication.review.sittings import arrange
from adjudication.review.stored_gold import gold_rows, project_agreement
from adjudication.review.training import feedback_on, physician_rows, set_training_case
from cases.revisions import benchmark_of
from projects.models import Project, Role
from projects.protocols import current_protocol
from scoring.errors import InputError
from scoring.own_questions import parse_questions
from tests import factories
from tests.benchmarks import samples
from tests.benchmarks.released import holding, written
from tests.factories import complete, member
from tests.open_form import OpenForm
from tests.release_files import document
from tests.review.test_amending import amend
from tests.review.test_submitting import body, post

ABOUT = ("case", "evidence", "trajectory", "turn")
# A type's fields, the two readers' answers, and gold, which is the ruling where they differ.
TYPES = {
    "yes_no": ({}, "yes", "no", "no"),
    "choice": ({"options": ["Left side", "Right side"]}, "Left side", "Left side", "Left side"),
    "multiple": ({"options": ["Noise", "Motion"]}, ["Motion", "Noise"], [], ["Motion"]),
    "scale": ({"options": [1, 2, 3]}, "3", "3", "3"),
    "number": ({"unit": "mm", "tolerance": 2}, 10, 11.5, 10.75),
    "text": ({}, "Rather grainy.", "", None),
}


def own(name, type_="yes_no", about="case", **more):
    return {
        "name": name,
        "prompt": f"What of {name}?",
        "about": about,
        "type": type_,
        **TYPES[type_][0],
        **more,
    }


def ask(team, *questions, **protocol):
    checked = checked_questions(parse_questions(questions), benchmark_of(team.project))
    team.set_protocol(questions=checked, **protocol)


def alone(team, *questions, **protocol):
    """Nothing else is asked of the case."""
    ask(team, *questions, accept_reference=True, **protocol)


def take(reader):
    return queue.next_read(reader, Role.READER)


def kinds_in(read):
    return {question.kind for question in read.questions.all()} - set(read.benchmark.blind_questions)


def gold(team, name):
    return [(row["state"], row["value"]) for row in gold_rows(team.project) if row["question"] == name]


def url(name, *args):
    return reverse(name, args=["bench", *args])


@pytest.mark.parametrize("benchmark", ["workup", "staged", "explained", "tools"])
def test_every_type_about_everything_is_read_ruled_and_released(db, tmp_path, client, benchmark):
    team = samples.empty_team(tmp_path)
    team.folder.mkdir(exist_ok=True)
    if benchmark == "workup":
        team.import_cases([factories.case_entry()])
        team.import_run()
    else:
        samples.add_case_and_run(team.project, benchmark)
    abouts = [each for each in ABOUT if each != "evidence" or team.case().revision.record.evidence]
    table = {f"{about}_{type_}": (type_, about) for about in abouts for type_ in TYPES}
    alone(team, *(own(name, *each) for name, each in table.items()))

    for place, (person, role) in enumerate(
        [(team.first, Role.READER), (team.second, Role.READER), (team.adjudicator, Role.ADJUDICATOR)], 1
    ):
        client.force_login(person.user)
        while read := queue.next_read(person, role):
            page = client.get(url("read", read.pk)).text
            assert "secret-model" not in page
            assert "grainy" not in page
            for question in read.questions.filter(kind__in=table):
                assert (question.phase == "case") == (table[question.kind][1] in ("case", "evidence"))
            complete(read, {name: TYPES[type_][place] for name, (type_, _) in table.items()})

    agreement = project_agreement(team.project)
    progress = {
        each["kind"]: each for each in statistics(Scope(team.lead, frozenset(), frozenset()))["agreement"]
    }
    for name, (type_, _) in table.items():
        if type_ == "text":
            assert (gold(team, name), name in agreement, name in progress) == ([], False, False)
            continue
        is_ruled = type_ in ("yes_no", "multiple")
        found = gold(team, name)
        assert found == [("ruled" if is_ruled else "agreed", TYPES[type_][3])] * agreement[name]["n"]
        assert agreement[name]["percent"] == progress[name]["pairs"][0]["percent"] == (not is_ruled)

    client.force_login(team.lead.user)
    page = client.get(url("case", team.case().pk)).text
    assert "10.75 mm" in page
    assert "Rather grainy." in page
    for address in (url("progress"), url("progress-statistics"), url("progress-pairs") + "?kind=turn_number"):
        assert client.get(address).status_code == 200

    folder = written(team)
    verify_release(folder)
    assert "What of turn_scale?" in (folder / "README.md").read_text()
    assert document(folder, "agreement.json")["questions"] == agreement
    import_release("copy", folder)
    copy = Project.objects.get(slug="copy")
    assert [row["value"] for row in gold_rows(copy)] == [row["value"] for row in gold_rows(team.project)]


def test_a_later_question_is_asked_alone_and_outlasts_rewording_and_removal(team, client):
    team.read_twice()
    ask(team, own("size", "number"))
    reads = [team.read(team.first, {"size": 10}), team.read(team.second, {"size": 12})]
    assert [kinds_in(read) for read in reads] == [{"size"}] * 2

    for questions in ([own("size", "number", prompt="How large?", tolerance=0)], [], [own("size", "number")]):
        ask(team, *questions)
        assert (gold(team, "size"), take(team.first)) == ([("agreed", 11)], None)

    ask(team, own("size", "choice"))
    assert gold(team, "size") == [("open", None)]
    client.force_login(team.lead.user)
    assert "What of size?" in client.get(url("case", team.case().pk)).text
    client.force_login(team.first.user)
    assert client.get(url("own-read", reads[0].pk)).status_code == 200


def test_a_wider_tolerance_ends_a_dispute_and_reaches_stored_figures(team):
    def percent():
        return statistics(Scope(team.lead, frozenset(), frozenset()))["agreement"][0]["percent"]["value"]

    alone(team, own("size", "number"))
    team.read(team.first, {"size": 10})
    team.read(team.second, {"size": 14})
    assert (gold(team, "size"), percent()) == ([("disputed", None)], 0)
    alone(team, own("size", "number", tolerance=5))
    assert (gold(team, "size"), percent()) == ([("agreed", 12)], 1)


def test_an_open_read_is_still_taken_after_its_question_changes_type(team):
    alone(team, own("size", "number"))
    read = take(team.first)
    alone(team, own("size", "choice"))
    assert take(team.second)
    complete(read, {"size": 10})
    assert (Answer.objects.get(question__kind="size").value, gold(team, "size")) == (10, [("open", None)])


def test_a_read_that_is_taken_up_again_has_lost_a_removed_question_and_kept_its_draft(team):
    alone(team, own("seen"), own("old"))
    read = take(team.first)
    seen = read.questions.get(kind="seen")
    drafts.save_draft(read, {seen.pk: submitting.Reply(basis=seen.basis, value="no")}, 5)
    alone(team, own("seen"), own("new"))
    again = take(team.first)
    assert (kinds_in(again), again.draft[str(seen.pk)]["value"]) == ({"seen", "new"}, "no")


@pytest.fixture
def follow_up(team):
    alone(team, own("seen"), own("size", "number", only_if=["seen", "yes"]), own("why", "text"))
    return team


def answer(reader, **values):
    """As the room does, it sends nothing for what is hidden or left empty."""
    read = take(reader)
    while factories.impression_due(read):
        submitting.give_impression(read, "Tumour")
    replies = {
        each.pk: submitting.Reply(basis=each.basis, value=values[each.kind])
        for each in read.questions.filter(kind__in=values)
    }
    submitting.submit(read, submitting.Submission(key="k", replies=replies))
    return read


def test_a_follow_up_is_skipped_by_no_and_needed_after_yes(follow_up):
    third = member(follow_up.project, "Third", Role.READER)
    answer(follow_up.first, seen="no")
    assert take(follow_up.first) is None
    with pytest.raises(InputError, match="1 question still"):
        answer(follow_up.second, seen="yes")
    assert take(third) is None
    answer(follow_up.second, seen="yes", size=9)
    assert (gold(follow_up, "size"), take(third)) == ([], None)

    assert kinds_in(follow_up.rule({"seen": "yes"})) == {"seen"}
    assert kinds_in(answer(third, size=10)) == {"size"}
    assert gold(follow_up, "size") == [("agreed", 9.5)]
    follow_up.rule_again("seen", "no")
    assert (gold(follow_up, "size"), follow_up.case().standing.status) == ([], "settled")


def test_a_reader_who_was_spared_a_follow_up_is_asked_it_once_gold_calls_for_it(
    team, client, release, command
):
    more = own("size", "number", only_if=["grown", "yes"])
    alone(team, own("seen"), own("grown", only_if=["seen", "yes"]), more)
    first = answer(team.first, seen="no")
    answer(team.second, seen="yes", grown="yes", size=9)
    assert take(team.first) is None
    team.rule({"seen": "yes"})
    assert queue.next_read(team.adjudicator, Role.ADJUDICATOR) is None
    assert take(team.second) is None
    client.force_login(team.first.user)
    assert "Not asked" in client.get(url("own-read", first.pk)).text
    assert "“What of seen?” stands as “Yes”" in client.get(url("read", take(team.first).pk)).text

    assert kinds_in(answer(team.first, grown="yes", size=10)) == {"grown", "size"}
    assert take(team.first) is None
    amendment = amendments.begin(first, "Nothing, after all.")
    assert amendments.amend(first, submitting.Submission(key=amendment.pk.hex, replies={})) == 0
    assert (gold(team, "grown"), gold(team, "size")) == ([("agreed", "yes")], [("agreed", 9.5)])

    folder = release("--provisional")
    command("verify_release", folder)
    command("import_release", "copy", folder)
    assert [each.flags for each in Answer.objects.filter(member__project__slug="copy") if each.flags] == [
        ["not_asked"]
    ] * 2


@pytest.mark.parametrize("at_first", ["yes", "no"])
def test_nobody_is_asked_again_a_follow_up_that_they_could_not_judge(follow_up, at_first):
    def cannot_judge(**values):
        read = take(follow_up.first)
        while factories.impression_due(read):
            submitting.give_impression(read, "Tumour")
        replies = {
            each.pk: submitting.Reply(
                basis=each.basis, value=values.get(each.kind), cannot_judge=each.kind == "size"
            )
            for each in read.questions.filter(kind__in=["size", *values])
        }
        submitting.submit(read, submitting.Submission(key="k", replies=replies))

    cannot_judge(seen=at_first)
    answer(follow_up.second, seen="yes", size=9)
    if at_first == "no":
        follow_up.rule({"seen": "yes"})
        cannot_judge()
    assert take(follow_up.first) is None
    assert kinds_in(follow_up.rule({"size": 9})) == {"size"}


def test_options_in_another_order_keep_their_answers_but_for_a_scale(team):
    types = {"side": "choice", "faults": "multiple", "step": "scale"}
    said = {name: TYPES[type_][1] for name, type_ in types.items()}
    alone(team, *(own(*each) for each in types.items()))
    answer(team.first, **said)
    alone(team, *(own(name, t, options=TYPES[t][0]["options"][::-1]) for name, t in types.items()))
    answer(team.second, **said)
    assert [gold(team, name)[0][0] for name in types] == ["agreed", "agreed", "open"]


def test_an_amendment_that_rules_a_follow_up_out_withdraws_its_answer(follow_up, client):
    read = answer(follow_up.first, seen="yes", size=9)
    client.force_login(follow_up.first.user)
    amend(client, read, seen="no", size=9, why="On second thoughts.")
    latest = dict(Answer.objects.order_by("pk").values_list("question__kind", "value"))
    assert (latest["seen"], latest["size"], latest["why"]) == ("no", None, "On second thoughts.")


def test_a_follow_up_that_comes_later_is_not_put_to_a_reader_who_said_no(team):
    alone(team, own("seen"))
    answer(team.first, seen="no")
    alone(team, own("seen"), own("size", "number", only_if=["seen", "yes"]))
    assert take(team.first) is None


def test_a_follow_up_may_depend_on_a_built_in_question(team):
    team.import_run()
    harm = own("harm", about="trajectory", only_if=["stopping", "Premature"])
    alone(team, harm, own("late", about="trajectory", only_if=["stopping", "late"]))
    team.read_twice({"stopping": "premature", "harm": "yes", "late": "yes"})
    assert (gold(team, "harm"), gold(team, "late")) == ([("agreed", "yes")], [])
    for bad, said in ((own("Usable"), "built-in"), (harm | {"about": "case"}, "which it cannot")):
        with pytest.raises(InputError, match=said):
            ask(team, bad)


def test_nobody_rules_on_a_remark_that_has_run_out_of_readers(team):
    alone(team, own("why", "text"), readers=3)
    for reader in (team.first, team.second):
        answer(reader)
        assert take(reader) is None
    assert queue.next_read(team.adjudicator, Role.ADJUDICATOR) is None


def test_a_bad_value_is_refused_and_named(team, client):
    alone(team, own("size", "number"))
    read = take(team.first)
    while factories.impression_due(read):
        submitting.give_impression(read, "Tumour")
    client.force_login(team.first.user)
    for value in ("large", True, [1], 1e300):
        assert "Size: " in post(client, "submit", read, body(read, size=value)).text
    assert not Answer.objects.filter(question__kind="size").exists()


def test_training_and_repeats_take_the_tolerance_into_account(team):
    alone(team, own("size", "number"), own("why", "text"))
    team.read_twice({"size": 10, "why": "Grainy."})
    set_training_case(team.case(), True, by=team.lead)
    read = complete(
        queue.next_training(member(team.project, "Trainee", Role.READER)), {"size": 11, "why": ""}
    )
    assert [(row.title, row.matches) for row in feedback_on(read)] == [("Size", True)]

    team.set_protocol(repeat_share=1, repeat_after_days=0)
    assert kinds_in(team.read(team.first, {"size": 12, "why": ""})) == {"size", "why"}
    (row,) = intra_reader_agreement(project_gold(team.project))
    assert (row.kind, row.percent.value) == ("size", 1)


def test_a_trainee_is_not_marked_on_a_follow_up_that_they_were_not_shown(follow_up):
    follow_up.read_twice({"seen": "yes", "size": 10, "why": ""})
    set_training_case(follow_up.case(), True, by=follow_up.lead)
    trainee = member(follow_up.project, "Trainee", Role.READER)
    read = complete(queue.next_training(trainee), {"seen": "no", "size": None, "why": ""})
    assert [(row.title, row.matches) for row in feedback_on(read)] == [("Seen", False)]
    assert [row["training_answers"] for row in physician_rows(follow_up.project)][-1] == 1


def test_a_reads_sheet_answers_them_and_adds_nothing_the_second_time(team):
    team.import_run()
    run = team.project.runs.get().name
    alone(
        team,
        own("Q1", about="trajectory"),
        own("faults", "multiple", "evidence"),
        own("sure", "scale", "turn"),
        own("why", "text"),
    )
    unit = team.case().revision.record.evidence[0].key
    rows = [
        *(("c1", who, "q1", run, cell) for who, cell in (("Ann", "Y"), ("Bob", "0"))),
        ("c1", "Cyd", "Q1", run, "TRUE", "yes"),
        *(("c1", who, "Faults", unit, "motion, noise") for who in ("Ann", "Bob")),
        *(("c1", who, "sure", f"{run} | 1", "2.0") for who in ("Ann", "Bob")),
        ("c1", "Ann", "why", "", "None"),
    ]
    for _ in range(2):
        team.import_reads(rows)
        rows.reverse()
    assert Answer.objects.count() == 7
    call_command("agreement", "bench", stdout=(shown := StringIO()))
    assert re.search(r"Q1 +\S+ and \S+ +1 +0\.0", shown.getvalue())
    assert gold(team, "Q1") == [("ruled", "yes")]
    assert (gold(team, "faults")[0], gold(team, "sure")[0]) == (
        ("agreed", ["Noise", "Motion"]),
        ("agreed", "2"),
    )


def test_a_remark_is_checked_for_identifiers_withheld_from_the_public_and_purged(db, tmp_path):
    team = samples.empty_team(tmp_path)
    team.folder.mkdir()
    samples.add_case(team.project, samples.explained_case().model_copy(update={"licence": "CC0"}))
    member(team.project, "Philippa Oakeshott", Role.CURATOR)
    alone(team, own("why", "text"), own("side", "choice"))
    team.read_twice({"why": "Quillfeather, MRN 48213377, as Philippa Oakeshott knows.", "side": "Left side"})

    internal = written(team)
    assert holding(internal, "48213377") == holding(internal, "Oakeshott") == []
    public = written(team, public=True)
    verify_release(public)
    assert holding(public, "Quillfeather") == holding(public, "knows.") == []
    assert "labels.jsonl" in holding(public, "Left side")

    purge(team.project, text="Quillfeather", reason="A name.")
    assert "Quillfeather" not in str(list(Answer.objects.values_list("value")))
    assert gold(team, "side") == [("agreed", "Left side")]
    with pytest.raises(InputError, match="fixed word"):
        purge(team.project, text="Left side", reason="No name.")
    with pytest.raises(InputError, match="was purged"):
        alone(team, own("Quillfeather"))


def test_a_reading_plan_limits_them_where_nothing_else_is_asked_of_a_run(db, tmp_path, client):
    team = samples.empty_team(tmp_path)
    cases = {f"c{number}": samples.staged_case(team.project) for number in range(12)}
    for key, case in cases.items():
        samples.add_case(team.project, case, key)
    samples.add_run(team.project, {key: samples.staged_trajectory(case) for key, case in cases.items()})
    alone(team, own("harm", about="trajectory"))
    assert len(gold(team, "harm")) == 12
    choose_plan(team.lead, 1, kind="sample", size=10)
    assert len(gold(team, "harm")) == 10
    client.force_login(team.lead.user)
    assert url("reading-plans") in client.get(url("progress")).text
    assert client.get(url("reading-plans")).status_code == 200


def test_a_follow_up_about_each_turn_comes_after_its_parent(team):
    team.import_run()
    alone(team, own("harm", about="trajectory"), own("here", about="turn", only_if=["harm", "yes"]))
    placed, _ = arrange(case_gold(team.case()), take(team.first).load_questions(), seed="s")
    names = [each.question.kind for each in placed if each.label.kind.own]
    assert names == ["harm", *["here"] * len(placed[-1].subject.trajectory.record.turns)]


def test_saving_the_rest_of_the_protocol_keeps_them(team, client):
    ask(team, own("seen"))
    client.force_login(team.lead.user)
    OpenForm(client, url("protocol"), having="readers").send(readers="3", reason="More.")
    settings = current_protocol(team.project).settings
    assert (settings.readers, [each.name for each in settings.questions]) == (3, ["seen"])
