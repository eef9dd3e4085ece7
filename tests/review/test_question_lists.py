"""Setting the lead's own questions: by command, through the API and on the page."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.urls import reverse

from adjudication.gold.own_kinds import own_kind
from adjudication.purge.purging import purge
from adjudication.review.question_lists import set_questions
from adjudication.review.room import preview_step
from projects.models import Role
from projects.protocols import current_protocol
from scoring.own_questions import parse_questions
from tests.factories import member
from tests.open_form import OpenForm
from tests.release_files import files_in

CLEAR = {"name": "clear", "prompt": "Is it clear?", "about": "case", "type": "yes_no"}
SIZE = {"name": "size", "prompt": "How large?", "about": "case", "type": "number", "unit": "mm"}
FOLLOW_UP = SIZE | {"tolerance": 0.5, "only_if": {"question": "clear", "value": "yes"}}


def ask(team, *questions):
    return set_questions(team.project, parse_questions(questions), by=team.lead, reason="Ours.")


def stored(team):
    return current_protocol(team.project).settings.questions


def tab(client, who):
    client.force_login(who.user)
    return OpenForm(client, reverse("questions", args=["bench"]), "version")


def test_the_command_keeps_answers_through_new_words_unless_told_to_ask_again(team, command, tmp_path):
    def run(question, *flags):
        (path := tmp_path / "questions.json").write_text(json.dumps([question]))
        return command("set_questions", "bench", path, "--reason", "Ours.", *flags)

    assert [(each["version"], each["changed"]) for each in (run(CLEAR), run(CLEAR))] == [
        (2, True),
        (2, False),
    ]
    team.read_twice({"clear": "yes"})
    reworded = CLEAR | {"prompt": "Is it plain?"}
    assert run(reworded)["changes"] == [{"name": "clear", "change": "reworded", "answers": 2}]
    assert team.labels()["clear", None]["value"] == "yes"
    assert run(reworded, "--ask-again", "clear")["changes"][0]["change"] == "asked_again"
    assert not run(reworded)["changed"]
    assert team.labels()["clear", None]["value"] is None
    with pytest.raises(CommandError, match="seems to hold"):
        run(CLEAR | {"type": "choice", "options": ["Nobody", "Write to j.doe@example.org"]})


def test_the_api_refuses_a_stale_list_and_the_protocols_form_keeps_the_questions(team, client):
    client.force_login(team.lead.user)
    protocol = OpenForm(client, reverse("protocol", args=["bench"]), "reason")

    def put(question):
        body = {"questions": [question], "reason": "Ours.", "version": 1}
        return client.put(reverse("api-questions", args=["bench"]), body, "application/json").status_code

    assert [put(CLEAR), put(CLEAR), put(SIZE), put(CLEAR | {"type": "essay"})] == [200, 200, 409, 400]
    protocol.send(readers="3", reason="More readers.")
    assert current_protocol(team.project).settings.readers == 3
    assert client.get(reverse("api-questions", args=["bench"])).json() == {"version": 3, "questions": [CLEAR]}


def test_a_stale_tab_keeps_what_was_typed_and_says_what_saving_would_now_remove(team, client):
    page = tab(client, team.lead)
    assert "That takes 2 answers" in page.send(action="add:Confidence").text
    ask(team, CLEAR)
    refused = page.send(action="save", reason="Mine.", **{"0-prompt": "How sure?"}).text
    assert "Nothing was saved" in refused
    assert "“clear” is no longer asked" in refused
    assert [each.name for each in stored(team)] == ["clear"]
    page.send(action="save")
    assert [each.prompt for each in stored(team)] == ["How sure?"]


def test_a_downloaded_file_goes_through_the_form_unchanged(team, client):
    before = ask(team, CLEAR, FOLLOW_UP | {"help": "One line.\nAnother."}).protocol.settings.questions
    page = tab(client, team.lead)
    file = SimpleUploadedFile("ours.json", client.get(reverse("questions-file", args=["bench"])).content)
    page.send(action="remove:0")
    assert "depends on “clear”" in page.send(action="save", reason="Fewer.").text
    page.send(action="upload", file=file)
    assert "Nothing changed." in page.send(action="save", reason="The same.").text
    assert stored(team) == before


def test_asking_again_from_the_page_happens_once_though_it_is_sent_twice(team, client):
    ask(team, CLEAR)
    team.read_twice({"clear": "yes"})
    page = tab(client, team.lead)
    page.send(**{"0-prompt": "Is it blurred?"})
    sent = page.values | {"0-wording": "again", "action": "save", "reason": "Another thing."}
    assert [client.post(page.address, sent).status_code for _ in range(2)] == [302, 302]
    assert [each.round for each in stored(team)] == [1]


def test_a_lead_who_reads_is_not_told_how_often_a_follow_up_was_answered(team, client):
    ask(team, CLEAR, FOLLOW_UP)
    team.read(team.first, {"clear": "yes", "size": 4})
    page = tab(client, member(team.project, "Reading lead", Role.LEAD, Role.READER))
    assert "is no longer asked, and its answers will stay" in page.send(action="remove:1").text


def test_a_release_blanks_an_identifier_in_a_questions_words(team, release, command):
    ask(team, CLEAR | {"about": "trajectory", "prompt": "Ask j.doe@example.org", "help": "j.doe@example.org"})
    team.import_run()
    folder = release("--provisional")
    assert [path for path, data in files_in(folder).items() if b"j.doe@" in data] == []
    command("verify_release", folder)


@pytest.mark.parametrize(
    ("type_", "options", "keys"),
    [
        ("scale", ["0 - None", "1 - Mild", "2"], "012"),
        ("scale", range(11), "0123456789o"),
        ("scale", range(1, 11), "1234567890"),
        ("choice", ["3D", "0.5 T", "Other"], "123"),
        ("multiple", ["0", "Some"], "12"),
    ],
)
def test_a_numbered_option_has_its_own_key(type_, options, keys):
    (question,) = parse_questions([CLEAR | {"type": type_, "options": list(options)}])
    assert "".join(each.key for each in preview_step(own_kind(question), 0).options) == keys


def test_a_name_can_be_purged_from_wording_that_is_as_long_as_it_may_be(team):
    prompt = "Was Zeb right? ".ljust(1000, "x")
    asked = {"name": "right", "prompt": prompt, "about": "case", "type": "yes_no"}
    team.set_protocol(questions=parse_questions([asked]), instructions=prompt.ljust(20_000, "x"))
    purge(team.project, text="Zeb", reason="A name", by=team.lead)
    settings = current_protocol(team.project).settings
    for text in (settings.questions[0].prompt, settings.instructions):
        assert text.startswith("Was [removed] right? x")
