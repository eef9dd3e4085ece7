"""Rule 7, private by default: who gets what, on every route."""

import re
import uuid
from copy import deepcopy
from datetime import timedelta
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from django.utils import timezone

from adjudication.episodes.agents import admit_agent
from adjudication.episodes.engine import next_episode
from adjudication.episodes.models import Play
from adjudication.episodes.runs import start_play
from adjudication.releases.freezing import freeze
from adjudication.review.models import Read
from cases import drafts
from cases.revisions import revise
from cases.uploads import hold
from projects import invitations
from projects.authentication import tokens
from projects.membership import add_member, set_roles
from projects.models import Role
from tests import factories
from tests.stacks import ramp, stack_unit

LEAD, CURATOR, READER, ADJUDICATOR, AGENT = Role
MANAGERS = {LEAD, CURATOR}
PHYSICIANS = {READER, ADJUDICATOR}
PEOPLE = MANAGERS | PHYSICIANS

PUBLIC = {
    "healthz",
    "readyz",
    "sign-in",
    "sign-in-code",
    "oidc",
    "oidc-callback",
    "sign-out",
    "join",
    "reset",
    "demo-sign-in",
}
# These belong to an account, and not to a project.
SIGNED_IN = {
    "home",
    "account",
    "password",
    "two-step",
    "oidc-disconnect",
    "revoke-token",
    "new-project",
    "api-schema",
    "api-reference",
    "example-client",
    "api-projects",
}
IN_PROJECT = {
    "project": ("GET", PEOPLE),
    "image": ("GET", PEOPLE),
    "images": ("GET", PEOPLE),
    "thumbnail": ("GET", PEOPLE),
    "stack": ("GET", PEOPLE),
    "frame": ("GET", PEOPLE),
    "dicom": ("GET", MANAGERS),
    "terminologies": ("GET", {LEAD}),
    "remove-terminology": ("POST", {LEAD}),
    "synonym": ("POST", {LEAD}),
    "api-terminologies": ("GET", {LEAD}),
    "api-remove-terminology": ("POST", {LEAD}),
    "api-synonyms": ("POST", {LEAD}),
    "protocol": ("GET", {LEAD}),
    "questions": ("GET", {LEAD}),
    "questions-file": ("GET", {LEAD}),
    "api-questions": ("PUT", {LEAD}),
    "audit": ("GET", {LEAD}),
    "team": ("GET", {LEAD}),
    "assignments": ("GET", {LEAD}),
    "api-assignments": ("GET", {LEAD}),
    "api-take-back": ("POST", {LEAD}),
    "api-release-leases": ("POST", {LEAD}),
    "api-recusals": ("POST", {LEAD}),
    "recuse": ("POST", PHYSICIANS),
    "set-roles": ("POST", {LEAD}),
    "invite-member": ("POST", {LEAD}),
    "withdraw": ("POST", {LEAD}),
    "reset-link": ("POST", {LEAD}),
    "withdraw-reset": ("POST", {LEAD}),
    "same-person": ("GET", {LEAD}),
    "api-members": ("GET", {LEAD}),
    "api-reset-link": ("POST", {LEAD}),
    "api-same-person": ("POST", {LEAD}),
    "releases": ("GET", {LEAD}),
    "download": ("GET", {LEAD}),
    "purge": ("GET", {LEAD}),
    "api-purge": ("GET", {LEAD}),
    "job": ("GET", MANAGERS),
    "jobs": ("GET", MANAGERS),
    "cancel-job": ("POST", MANAGERS),
    "retry-job": ("POST", MANAGERS),
    "api-jobs": ("GET", MANAGERS),
    "api-cancel-job": ("POST", MANAGERS),
    "api-retry-job": ("POST", MANAGERS),
    "api-audit": ("GET", {LEAD}),
    "api-verify-audit": ("GET", {LEAD}),
    "require-two-step": ("POST", {LEAD}),
    "imports": ("GET", MANAGERS),
    "progress": ("GET", MANAGERS),
    "progress-statistics": ("GET", MANAGERS),
    "progress-pairs": ("GET", MANAGERS),
    "progress-cases": ("GET", MANAGERS),
    "api-progress": ("GET", MANAGERS),
    "api-progress-cases": ("GET", MANAGERS),
    "reminders": ("GET", {LEAD}),
    "api-reminders": ("GET", {LEAD}),
    "runs": ("GET", MANAGERS),
    "run": ("GET", MANAGERS),
    "api-runs": ("GET", MANAGERS),
    "api-run": ("GET", MANAGERS),
    "withdraw-run": ("GET", MANAGERS),
    "restore-run": ("GET", MANAGERS),
    "api-withdraw-run": ("POST", MANAGERS),
    "api-restore-run": ("POST", MANAGERS),
    "results": ("GET", MANAGERS),
    "reading-plans": ("GET", {LEAD}),
    "depth-costs": ("GET", {LEAD}),
    "api-run-costs": ("GET", {LEAD}),
    "api-reading-plans": ("GET", {LEAD}),
    "judge-audit": ("GET", MANAGERS),
    "api-judge-audit": ("GET", MANAGERS),
    "run-results": ("GET", MANAGERS),
    "trajectory": ("GET", MANAGERS),
    "reconfirm": ("GET", MANAGERS),
    "decide": ("POST", MANAGERS),
    "new-case": ("POST", MANAGERS),
    "edit-case": ("POST", MANAGERS),
    "revisions": ("GET", MANAGERS),
    "editor": ("GET", MANAGERS),
    "autosave": ("POST", MANAGERS),
    "searched-panel": ("GET", MANAGERS),
    "publish": ("GET", MANAGERS),
    "draft-queue": ("GET", MANAGERS),
    "review-draft": ("GET", MANAGERS),
    "finish-draft": ("POST", MANAGERS),
    "draft-viewer": ("GET", MANAGERS),
    "upload-images": ("POST", MANAGERS),
    "api-import-images": ("POST", MANAGERS),
    "pacs": ("GET", MANAGERS),
    "draft-pacs": ("GET", MANAGERS),
    "api-search-pacs": ("POST", MANAGERS),
    "api-import-pacs": ("POST", MANAGERS),
    "checks": ("GET", MANAGERS),
    "contact-sheet": ("GET", MANAGERS),
    "contact-sheet-act": ("POST", MANAGERS),
    "contact-sheet-card": ("GET", MANAGERS),
    "contact-sheet-frame": ("GET", MANAGERS),
    "api-burned-in-text": ("GET", MANAGERS),
    "api-black-out": ("POST", MANAGERS),
    "api-waive-text": ("POST", MANAGERS),
    "api-undo-text": ("POST", MANAGERS),
    "text-search": ("GET", MANAGERS),
    "close-concern": ("POST", MANAGERS),
    "api-close-concern": ("POST", MANAGERS),
    "api-concerns": ("GET", MANAGERS),
    "waive": ("POST", MANAGERS),
    "measurement-rules": ("GET", MANAGERS),
    "api-measurement-rules": ("PUT", MANAGERS),
    "exports": ("GET", MANAGERS),
    "export-cases": ("GET", MANAGERS),
    "export-training": ("GET", MANAGERS),
    "api-export-cases": ("GET", MANAGERS),
    "api-export-training": ("GET", MANAGERS),
    "unmatched": ("GET", MANAGERS),
    "add-alias": ("POST", MANAGERS),
    "rubric-template": ("GET", MANAGERS),
    "api-rubric-template": ("GET", MANAGERS),
    "try-request": ("POST", MANAGERS),
    "api-match": ("POST", MANAGERS),
    "bulk": ("POST", MANAGERS),
    "terms": ("GET", MANAGERS),
    "import-preview": ("GET", MANAGERS),
    "ratings-preview": ("GET", MANAGERS),
    "paste-report": ("GET", MANAGERS),
    "drafting": ("GET", MANAGERS),
    "api-import-report": ("POST", MANAGERS),
    "api-import-ratings": ("POST", MANAGERS),
    "import-template": ("GET", MANAGERS),
    "api-checks": ("GET", MANAGERS),
    "cases": ("GET", MANAGERS | {ADJUDICATOR}),
    "case": ("GET", MANAGERS | {ADJUDICATOR}),
    "unblind": ("POST", MANAGERS | {ADJUDICATOR}),
    "start-reading": ("POST", {READER}),
    "impression": ("POST", {READER}),
    "ahead": ("POST", {READER, ADJUDICATOR}),
    "regrade": ("POST", {READER, ADJUDICATOR}),
    "own-reads": ("GET", {READER}),
    "own-read": ("GET", {READER}),
    "amendment": ("GET", {READER}),
    "amendment-draft": ("POST", {READER}),
    "amendment-submit": ("POST", {READER}),
    "amendment-leave": ("POST", {READER}),
    "start-ruling": ("POST", {ADJUDICATOR}),
    "act-on-dispute": ("POST", {ADJUDICATOR}),
    "acknowledge": ("POST", PHYSICIANS),
    "feedback": ("GET", {READER}),
    "start-training": ("POST", {READER}),
    "training": ("GET", {LEAD}),
    "own-qualifications": ("GET", PHYSICIANS),
    "qualifications": ("GET", {LEAD}),
    "api-training": ("GET", {LEAD}),
    "api-qualifications": ("PUT", {LEAD}),
    "rule-again": ("POST", {ADJUDICATOR}),
    "read": ("GET", PHYSICIANS),
    "draft": ("POST", PHYSICIANS),
    "submit": ("POST", PHYSICIANS),
    "leave": ("POST", PHYSICIANS),
    "api-job": ("GET", MANAGERS),
    "api-import-cases": ("POST", MANAGERS),
    "api-import-runs": ("POST", MANAGERS),
    "api-import-reads": ("POST", MANAGERS),
    "api-episodes": ("POST", {AGENT}),
    "api-episode": ("GET", {AGENT}),
    "api-agent-scores": ("GET", {AGENT}),
    "api-episode-image": ("GET", {AGENT}),
    "api-request": ("POST", {AGENT}),
    "api-stop": ("POST", {AGENT}),
    "api-gold": ("GET", MANAGERS),
    "api-agreement": ("GET", MANAGERS),
    "api-scores": ("GET", MANAGERS),
    "api-grade": ("POST", MANAGERS),
    "api-judge": ("POST", MANAGERS),
    "start-llm": ("POST", MANAGERS),
    "judges": ("GET", MANAGERS),
    "api-judges": ("GET", MANAGERS),
    "upload-grades": ("POST", MANAGERS),
    "grades-preview": ("GET", MANAGERS),
    "api-import-grades": ("POST", MANAGERS),
    "choose-jury": ("POST", LEAD),
    "withdraw-judge": ("POST", MANAGERS),
    "api-withdraw-judge": ("POST", MANAGERS),
    "api-jury": ("PUT", LEAD),
    "try-grade": ("POST", MANAGERS),
    "trajectory-grades": ("GET", MANAGERS),
    "admit-agent": ("GET", {LEAD}),
    "agent-token": ("POST", {LEAD}),
    "api-agents": ("POST", {LEAD}),
    "api-agent-token": ("POST", {LEAD}),
    "enrol-doctor": ("GET", MANAGERS),
    "api-baselines": ("GET", MANAGERS),
    "baseline-card": ("GET", PHYSICIANS),
    "baseline-terms": ("GET", PHYSICIANS),
    "start-baseline": ("POST", PHYSICIANS),
    "baseline-room": ("GET", PHYSICIANS),
    "baseline-image": ("GET", PHYSICIANS),
    "export-run": ("GET", MANAGERS),
    "api-export-run": ("GET", MANAGERS),
    "api-releases": ("GET", {LEAD}),
    "api-download": ("GET", {LEAD}),
    "compare-runs": ("GET", MANAGERS),
    "result-slices": ("GET", MANAGERS),
    "result-flags": ("GET", MANAGERS),
    "result-chart": ("GET", MANAGERS),
    "result-table": ("GET", MANAGERS),
    "api-results": ("GET", MANAGERS),
    "cutoffs": ("POST", MANAGERS),
    "api-cutoff": ("PUT", MANAGERS),
    "place-cases": ("POST", {LEAD}),
    "release-statement": ("POST", {LEAD}),
    "import-release": ("POST", {LEAD}),
    "api-readiness": ("GET", {LEAD}),
    "card-preview": ("GET", {LEAD}),
    "api-card": ("GET", {LEAD}),
    "api-placements": ("GET", {LEAD}),
    "api-statement": ("GET", {LEAD}),
    "faces": ("GET", MANAGERS),
    "api-faces": ("GET", MANAGERS),
    "api-import-release": ("POST", {LEAD}),
}


def routes(resolver=None, inherited=()):
    for entry in (resolver or get_resolver()).url_patterns:
        parameters = (*inherited, *entry.pattern.converters)
        if isinstance(entry, URLResolver):
            yield from routes(entry, parameters)
        else:
            yield entry.name, parameters


def test_every_route_has_a_row():
    assert sorted(name for name, _ in routes()) == sorted([*PUBLIC, *SIGNED_IN, *IN_PROJECT])


def furnish(team):
    """Gives a project one of everything that an address can name."""
    case = team.case()
    record = case.revision.record
    evidence = (stack_unit(team.project, ramp()), *record.evidence[1:])
    revise(case, record.model_copy(update={"evidence": evidence}), based_on=1, by=None, reason="A series.")
    team.import_run()
    team.read_twice()
    freeze(team.project, "1.0", provisional=False)
    invitations.invite(by=team.lead, roles=[READER])
    team.first.user.resets.create(issued_by=team.lead, secret_hash="none", expires_at=timezone.now())
    return SimpleNamespace(
        team=team, imported=add_member(team.project, name="From a spreadsheet", roles=[READER])
    )


@pytest.fixture(scope="module")
def furnished(django_db_setup, django_db_blocker, tmp_path_factory):
    """Made once, in a transaction around those of the tests, as Django's `setUpTestData` does."""
    folder, outer = tmp_path_factory.mktemp("access"), transaction.atomic()
    with django_db_blocker.unblock():
        outer.__enter__()
        world = furnish(factories.Team.create(folder))
        elsewhere = factories.Team.create(folder, "elsewhere", [factories.case_entry("other")])
        world.outsider = factories.member(elsewhere.project, "Outsider", *Role)
    yield world
    with django_db_blocker.unblock():
        transaction.set_rollback(True)
        outer.__exit__(None, None, None)


@pytest.fixture
def world(furnished, db):
    return deepcopy(furnished)


@pytest.fixture
def team(world):
    return world.team


def played_run(name, team, owner):
    """An agent's run, or a baseline of the owner's whose first turn has pictures."""
    run = {"model": uuid4().hex, "setting": "all-images-at-once"}
    if "agent" in name:
        return {"number": admit_agent(team.project, by=None, **run)[0].run.number}
    play = start_play(team.project, player=Play.Player.DOCTOR, member=owner, cases=team.project.cases, **run)
    return {"number": 1 if "image" in name else play.run.number, "episode_id": next_episode(play).token}


def agents_episode(member):
    cases = member.project.cases.all()
    options = {"model": uuid.uuid4().hex, "setting": "all-images-at-once", "member": member}
    return next_episode(start_play(member.project, player=Play.Player.AGENT, cases=cases, **options))


@cache
def parameters_of(name):
    return dict(routes())[name]


def address(name, world, owner, slug=None):
    parameters, query = parameters_of(name), {"field": "region"} if name == "terms" else None
    if set(parameters) == {"slug"} and IN_PROJECT[name][1] != {AGENT}:
        return reverse(name, args=[slug or world.team.project.slug], query=query)
    team, case = world.team, world.team.case()
    later = timezone.now() + timedelta(hours=1)
    question, unit = case.questions.get(kind="diagnosis"), case.revision.record.evidence[0]
    read = Read.objects.create(
        member=owner, role=owner.roles[0], case=case, revision=case.revision, phase="case", lease_until=later
    )
    read.questions.add(question)
    if name.startswith(("own-read", "amendment")):
        Read.objects.filter(pk=read.pk).update(state=Read.State.SUBMITTED, submitted_at=later)
    sheet = SimpleUploadedFile("cases.csv", b"id,history,diagnosis\nnew,Headache.,Migraine\n")
    held = "cases"
    if name == "grades-preview":
        held, sheet = "grades", SimpleUploadedFile("grades.csv", b"case_id,diagnosis,grade\nc1,Migraine,0\n")
    values = {
        "what": "cases",
        "ending": "csv",
        "chart": "outcomes",
        "table": "leaderboard",
        "slug": slug or team.project.slug,
        "sha256": (unit.stack if name.endswith(("stack", "frame", "dicom")) else unit.images[0]).sha256,
        "frame": 0,
        "number": world.imported.number if name in ("set-roles", "invite-member") else 1,
        "version": "1.0",
        "case_id": case.pk,
        "question_id": question.pk,
        "read_id": read.pk,
    }
    made_if_needed = {
        "draft_id": lambda: drafts.start_case(team.curator),
        "terminology_id": lambda: team.project.terminologies.create(name="Ours", of="site"),
        "upload_id": lambda: hold(owner, held, sheet, sheet.name, name="", judge="theirs", encoding=""),
        "invitation_id": team.project.invitations.first,
        "reset_id": team.lead.resets.get,
        "job_id": lambda: team.project.jobs.create(started_by=owner, title="Import", lease_until=later),
    }
    values |= {key: make().pk for key, make in made_if_needed.items() if key in parameters}
    if name in ("start-baseline", "baseline-room", "baseline-image", "agent-token", "api-agent-token"):
        values |= played_run(name, team, owner)
    if "close-concern" in name:
        values["concern_id"] = case.concerns.create(raised_by=team.first, text="Blurred.").pk
    if IN_PROJECT[name][1] == {AGENT}:
        values["episode_id"] = agents_episode(owner).token
    return reverse(name, kwargs={key: values[key] for key in parameters}, query=query)


def request(user, method, url):
    client = Client()
    if user and url.startswith("/api/"):
        client = Client(headers={"Authorization": f"Bearer {tokens.create_token(user, 'test')}"})
    elif user:
        client.force_login(user)
    return client.generic(method, url)


def asks_to_sign_in(response):
    return response.status_code == 401 or response.get("Location", "").startswith(reverse("sign-in"))


@pytest.mark.parametrize("name", IN_PROJECT)
def test_a_route_answers_only_to_its_roles(name, team, world):
    method, allowed = IN_PROJECT[name]
    outsider = world.outsider
    removed = factories.member(team.project, "Removed", *Role)
    url_of_removed = address(name, world, removed)
    set_roles(removed, [], by=team.lead)

    assert asks_to_sign_in(request(None, method, address(name, world, team.lead)))
    assert request(outsider.user, method, address(name, world, team.lead)).status_code == 404
    assert request(removed.user, method, url_of_removed).status_code == 404
    for role in Role:
        member = factories.member(team.project, role.label, role)
        response = request(member.user, method, address(name, world, member))
        if role in allowed:
            # An empty POST may be refused as bad input, but not for who sent it.
            answers = (200, 302) if method == "GET" else (200, 302, 400)
            # This agent has not finished its run.
            assert response.status_code in ((409,) if name == "api-agent-scores" else answers), role
            assert not asks_to_sign_in(response), role
        else:
            assert response.status_code == 403, role


@pytest.mark.parametrize(
    "name",
    [
        "image",
        "withdraw",
        "withdraw-reset",
        "download",
        "job",
        "trajectory",
        "case",
        "decide",
        "reconfirm",
        "rule-again",
        "read",
        "submit",
        "api-job",
        "api-download",
        "run-results",
        "run",
        "api-run",
        "withdraw-run",
        "api-restore-run",
        "thumbnail",
        "stack",
        "frame",
        "edit-case",
        "revisions",
        "editor",
        "autosave",
        "searched-panel",
        "publish",
        "waive",
        "add-alias",
        "try-request",
        "import-preview",
        "grades-preview",
        "remove-terminology",
        "agent-token",
        "baseline-room",
        "baseline-image",
        "export-run",
        "cancel-job",
        "retry-job",
        "api-cancel-job",
        "api-retry-job",
    ],
)
def test_ones_own_project_does_not_open_anothers_objects(name, team, world):
    outsider = factories.member(world.outsider.project, "Outsider", *PEOPLE)
    url = address(name, world, team.first, slug="elsewhere")
    assert request(outsider.user, IN_PROJECT[name][0], url).status_code == 404


@pytest.mark.parametrize(
    "name", ["read", "draft", "submit", "leave", "impression", "job", "api-job", "import-preview", "drafting"]
)
def test_a_colleagues_read_or_job_is_not_found(name, team, world):
    url = address(name, world, team.first)
    colleague = factories.member(team.project, "Colleague", *PEOPLE)
    assert request(colleague.user, IN_PROJECT[name][0], url).status_code == 404


@pytest.mark.parametrize("name", sorted(SIGNED_IN))
def test_an_accounts_route_needs_a_login(name, db):
    assert asks_to_sign_in(request(None, "GET", reverse(name, args=[1] * len(dict(routes())[name]))))


def test_public_routes_give_a_stranger_nothing(team, client):
    assert client.get(reverse("healthz")).json() == {"status": "ok"}
    assert team.project.name not in client.get(reverse("sign-in")).text
    assert client.get(reverse("join", args=["guess"])).status_code == 404
    assert client.get(reverse("reset", args=["guess"])).status_code == 404
    assert client.get(reverse("demo-sign-in", args=["MQ.guess.guess"])).status_code == 404


def test_a_session_cannot_post_without_its_csrf_token(team):
    client = Client(enforce_csrf_checks=True)
    client.force_login(team.lead.user)
    assert client.post(reverse("team", args=["bench"]), {"roles": "lead"}).status_code == 403
    assert client.post(reverse("api-releases", args=["bench"]), {"version": "1"}).status_code == 403


def test_no_page_may_load_anything_from_another_host(team, client):
    client.force_login(team.lead.user)
    assert "default-src 'self'" in client.get(reverse("project", args=["bench"]))["Content-Security-Policy"]
    root = Path(__file__).resolve().parents[1]
    files = [file for folder in ("templates", "static") for file in (root / folder).rglob("*.*")]
    addresses = {found for file in files for found in re.findall(r"https?://[^\s\"')]+", file.read_text())}
    assert addresses == {"http://www.w3.org/2000/svg"}
