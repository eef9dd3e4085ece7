"""What a request can name. A route's parameter is the attribute of that name, made when it is first used."""

import html
import re
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from adjudication.curation.contact_sheet import waive_image
from adjudication.episodes.agents import admit_agent
from adjudication.episodes.engine import next_episode
from adjudication.episodes.models import Play
from adjudication.episodes.runs import start_play
from adjudication.judges.grade_sheets import import_grades
from adjudication.review import amendments, queue
from adjudication.review.models import Phase, Read
from bench.reader import _replies
from bench.reading_project import SLUG
from cases import drafts
from cases.evidence import Evidence, Window
from cases.imaging.frame_values import pack
from cases.imaging.manifest import Frame, Manifest
from cases.imaging.slices import FoundStack
from cases.models import BurnedInText, Draft
from cases.pictures import middle_key_image
from cases.project_checks import CaseFinding, project_findings
from cases.revisions import revise
from cases.stacks import store_stack
from cases.uploads import hold
from projects import invitations
from projects.authentication.tokens import create_token
from projects.membership import find_project
from projects.models import Job, Member, Role

JSON = "application/json"
_AT_ONCE = "all-images-at-once"


def _client(**headers: str) -> Client:
    client = Client(headers={"host": "localhost", **headers})
    # Or else the first request would.
    client.handler.load_middleware()
    return client


class Scene:
    """Use it in a transaction that is rolled back."""

    setting = _AT_ONCE
    slug, number, version, frame = SLUG, 1, "1", 0
    what, ending, chart, table = "cases", "csv", "outcomes", "leaderboard"

    def __init__(self, who: str) -> None:
        self.who, self.project = who, find_project(SLUG)
        self.lead, self.case = self.member("lead"), self.project.cases.get(key="case-1")
        self.case_id, self.later = self.case.pk, timezone.now() + timedelta(hours=1)

    def member(self, name: str) -> Member:
        return self.project.members.get(name=name)

    @cached_property
    def me(self) -> Member:
        if self.who != "agent":
            return self.member(self.who)
        assert self.agents_play.member
        return self.agents_play.member

    @cached_property
    def browser(self) -> Client:
        assert self.me.user
        (client := _client()).force_login(self.me.user)
        return client

    @cached_property
    def program(self) -> Client:
        assert self.me.user
        token = self._agent[1] if self.who == "agent" else create_token(self.me.user, "Benchmark")
        return _client(Authorization=f"Bearer {token}")

    def shown(self, route: str, field: str, *arguments: object) -> str:
        """The value of a field in that page's form."""
        page = self.browser.get(reverse(route, args=[SLUG, *arguments])).text
        return html.unescape(re.findall(rf'name="{field}" value="([^"]*)"', page)[0])

    def file(self, name: str) -> SimpleUploadedFile:
        return SimpleUploadedFile(name, Path(name).read_bytes())

    # Reads.

    def next_read(self, phase: Phase = Phase.CASE) -> UUID:
        read = queue.next_read(self.me, self.me.roles[-1], first=phase)
        assert read, "There is nothing to read."
        return read.pk

    def impression(self, read_id: UUID) -> dict[str, str]:
        return {"diagnosis": "A mass", "basis": self.shown("read", "basis", read_id)}

    @cached_property
    def blind_read(self) -> UUID:
        return self.next_read()

    @cached_property
    def read_id(self) -> UUID:
        """Past the first impression."""
        read_id = self.blind_read
        if 'id="impression"' in self.browser.get(reverse("read", args=[SLUG, read_id])).text:
            self.browser.post(reverse("impression", args=[SLUG, read_id]), self.impression(read_id), JSON)
        return read_id

    @cached_property
    def grading_read(self) -> UUID:
        return self.next_read(Phase.TRAJECTORY)

    def submission(self, read_id: UUID, route: str = "read") -> dict[str, Any]:
        page = self.browser.get(reverse(route, args=[SLUG, read_id])).text
        note = {"note": "A reason"} if self.me.adjudicates else {}
        replies = {question: reply | note for question, reply in _replies(page).items()}
        return {"key": re.findall(r'data-key="([\w-]+)"', page)[0], "replies": replies}

    def submit(self, read_id: UUID) -> UUID:
        sent = self.browser.post(reverse("submit", args=[SLUG, read_id]), self.submission(read_id), JSON)
        assert sent.status_code == 200, sent.text
        return read_id

    def regraded(self) -> dict[str, Any]:
        """Submits the trajectory read, and gives its diagnoses another grade."""
        sent = self.submission(self.grading_read)
        self.submit(self.grading_read)
        graded = Read.objects.get(pk=self.grading_read).questions.filter(kind="diagnosis_grade")
        again = {"value": 0, "version": {"script": 2}}
        return {"replies": {each.pk: sent["replies"][str(each.pk)] | again for each in graded}}

    @cached_property
    def submitted_read(self) -> UUID:
        return self.submit(self.read_id)

    @cached_property
    def amended_read(self) -> UUID:
        amendments.begin(Read.objects.get(pk=self.submitted_read), "A slip")
        return self.submitted_read

    @cached_property
    def training_read(self) -> UUID:
        self.train_on_the_case()
        self.browser.post(reverse("start-training", args=[SLUG]))
        self.blind_read = self.me.reads.get().pk
        return self.submitted_read

    def train_on_the_case(self) -> None:
        address = reverse("api-training", args=[SLUG])
        Scene("lead").program.post(address, {"case_id": self.case.key}, JSON)

    @property
    def question_id(self) -> int:
        return self.case.questions.get(kind="diagnosis").pk

    @property
    def concern_id(self) -> int:
        return self.case.concerns.create(raised_by=self.member("reader"), text="Blurred.").pk

    # Cases.

    @property
    def sha256(self) -> str:
        return self.case.revision.record.evidence[0].images[0].sha256

    @cached_property
    def stack(self) -> str:
        manifest = Manifest(
            rows=64,
            columns=64,
            values="int16",
            frames=tuple(Frame(position=(0, 0, 5 * z)) for z in range(5)),
            across=(1, 0, 0),
            down=(0, 1, 0),
            calibrated=True,
            frame_of_reference="2.25.1",
            window=Window(level=400, width=1000),
        )
        found = FoundStack(manifest, "0" * 32, lambda z: pack(np.full((64, 64), z, np.int16)))
        stack, record = store_stack(self.project, found), self.case.revision.record
        key_image = middle_key_image(self.project.stacks.get(sha256=stack.sha256))
        unit = Evidence(id="u9", key="Figure 9", modality="MRI", stack=stack, pictures=(key_image,))
        changed = record.model_copy(update={"evidence": (*record.evidence, unit)})
        revise(self.case, changed, based_on=1, by=None, reason="A series.")
        return stack.sha256

    @cached_property
    def finding(self) -> CaseFinding:
        return next(row for row in project_findings(self.project) if row.finding.can_be_waived)

    @cached_property
    def labelled_picture(self) -> str:
        return BurnedInText.objects.values_list("search__sha256", flat=True)[0]

    @property
    def waiver(self) -> str:
        return str(waive_image(self.lead, self.labelled_picture, "A watermark")["undo"])

    @cached_property
    def draft(self) -> Draft:
        return drafts.start_change(self.case, by=self.lead)

    @property
    def draft_id(self) -> int:
        return self.draft.pk

    @property
    def imported_judge(self) -> dict[str, str]:
        report = import_grades(self.lead.project, self.file("grades.csv").read(), "grades.csv", "theirs")
        return {"judge": report["judge"], "version": report["judge_version"]}

    @property
    def held_grades(self) -> int:
        return hold(
            self.lead, "grades", self.file("grades.csv"), "grades.csv", judge="theirs", encoding=""
        ).pk

    @property
    def upload_id(self) -> int:
        sheet = SimpleUploadedFile("cases.csv", b"id,history,diagnosis\nnew,Headache.,Migraine\n")
        return hold(self.lead, "cases", sheet, "cases.csv", name="").pk

    @property
    def terminology_id(self) -> int:
        return self.project.terminologies.create(name="Ours", of="site").pk

    # Runs.

    @cached_property
    def _agent(self) -> tuple[Play, str]:
        return admit_agent(self.project, by=None, model="agent", setting=self.setting)

    @property
    def agents_play(self) -> Play:
        return self._agent[0]

    @cached_property
    def doctors_play(self) -> Play:
        cases, doctor = self.project.cases.all(), Play.Player.DOCTOR
        return start_play(
            self.project, player=doctor, member=self.me, cases=cases, model="doctor", setting=_AT_ONCE
        )

    @property
    def episode_id(self) -> UUID:
        episode = next_episode(self.agents_play if self.who == "agent" else self.doctors_play)
        assert episode
        return episode.token

    @property
    def stepwise_episode(self) -> UUID:
        self.setting = "official"
        return self.episode_id

    @property
    def withdrawn_run(self) -> int:
        address = reverse("api-withdraw-run", args=[SLUG, self.number])
        self.program.post(address, {"reason": "Mistaken"}, JSON)
        return self.number

    # The team, and jobs.

    @cached_property
    def secret(self) -> str:
        return invitations.invite(by=self.lead, roles=[Role.READER]).split("/")[-2]

    @property
    def invitation_id(self) -> int:
        assert self.secret
        return self.project.invitations.get().pk

    @cached_property
    def reset_secret(self) -> str:
        address = reverse("api-reset-link", args=[SLUG, self.member("reader").number])
        return str(Scene("lead").program.post(address).json()["link"].split("/")[-2])

    @property
    def reset_id(self) -> int:
        assert self.reset_secret
        return self.lead.resets.get().pk

    @property
    def token_id(self) -> int:
        assert self.program
        assert self.me.user
        return self.me.user.tokens.get().pk

    @property
    def job_id(self) -> int:
        return self.project.jobs.create(started_by=self.lead, title="Import", lease_until=self.later).pk

    @property
    def failed_job(self) -> int:
        Job.objects.filter(pk=(pk := self.job_id)).update(state=Job.State.FAILED, retry_until=self.later)
        return pk
