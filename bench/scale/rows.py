"""How to call each route.

One that is not here is fetched by the lead, and must answer 200 in the same time at either size. So a route
needs a row if it is about the whole project, is for another role, or takes only a POST.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from adjudication.curation.decisions import decisions_version
from adjudication.releases.placements import placements_version
from adjudication.releases.statements import StatementForm, statement_of
from adjudication.results.cutoffs import cutoff_version
from bench.scale.costs import Growth
from bench.scale.scene import Scene

_OWN_QUESTION = {"name": "safe", "prompt": "Is it safe?", "about": "trajectory", "type": "yes_no"}
Data = Mapping[str, object] | bytes | Callable[[Scene], object]


@dataclass(frozen=True)
class Row:
    route: str
    growth: Growth = Growth.FLAT
    who: str = "lead"
    method: str = "GET"
    query: str = ""
    data: Data = field(default_factory=dict)
    # The API's routes take JSON, and pages a form, unless this says otherwise.
    is_json: bool | None = None
    # The values of parameters, where the scene's attribute of the same name will not do.
    given: Mapping[str, Callable[[Scene], object]] = field(default_factory=dict)
    note: str = ""
    status: int | None = None

    @property
    def title(self) -> str:
        method, query = self.method * (self.method != "GET"), f"?{self.query}" * bool(self.query)
        return f"{method} {self.route}{query}{f', {self.note}' * bool(self.note)}".strip()


def _get(routes: str, growth: Growth = Growth.FLAT, **more: Any) -> list[Row]:
    return [Row(route, growth, **more) for route in routes.split()]


def _post(routes: str, data: Data | None = None, method: str = "POST", **more: Any) -> list[Row]:
    return _get(routes, method=method, data=data or {}, **more)


def _number_of(name: str) -> dict[str, Callable[[Scene], object]]:
    return {"number": lambda s: s.member(name).number}


def _read(attribute: str, who: str = "reader") -> dict[str, Any]:
    return {"who": who, "given": {"read_id": lambda s: getattr(s, attribute)}}


def _file(name: str, **more: str) -> dict[str, Any]:
    return {"data": lambda s: {"file": s.file(name), **more}, "is_json": False}


def _assignment(s: Scene) -> dict[str, object]:
    return {"member": s.member("reader").number, "cases": ["case-19"], "reason": "My patient"}


SUMMARY, LINEAR = Growth.SUMMARY, Growth.LINEAR
_WHY = {"reason": "A reason"}
_STEP = {"turn": 1, "current_differential": [{"diagnosis": "Glioma", "probability": 1}]}
_GRADING: dict[str, Any] = _read("grading_read") | {"note": "grading"}
_RULING: dict[str, Any] = {"who": "adjudicator", "note": "ruling"}
_BLIND: dict[str, Any] = {"who": "reading-lead", "note": "a lead who reads"}
_IMPORTED = "Simulated reader 1"

ROWS = [
    # About the project.
    *_get("project cases checks unmatched contact-sheet contact-sheet-card text-search", SUMMARY),
    *_get("project", SUMMARY, who="reader", note="a reader"),
    *_get("project cases progress", SUMMARY, **_BLIND),
    *_get("cases", SUMMARY, query="q=pulse&status=settled&tag=batch+1"),
    *_get("progress progress-statistics progress-pairs api-progress api-agreement", SUMMARY),
    *_get("progress-cases api-progress-cases", SUMMARY, query="figure=agreement&kind=diagnosis_grade"),
    *_get("results compare-runs result-slices result-flags result-chart result-table api-results", SUMMARY),
    *_get("results", SUMMARY, query="release=1"),
    *_get("judge-audit api-judge-audit reading-plans api-reading-plans", SUMMARY),
    *_get("depth-costs api-run-costs", SUMMARY),
    *_get("runs run api-runs api-run withdraw-run enrol-doctor api-baselines", SUMMARY),
    *_get("restore-run", SUMMARY, given={"number": lambda s: s.withdrawn_run}),
    *_get("assignments api-assignments reminders api-reminders training api-training", SUMMARY),
    *_get("releases api-readiness faces api-faces exports purge api-purge api-burned-in-text", SUMMARY),
    # With something of every case.
    *_get("run-results api-scores api-gold api-checks api-audit api-verify-audit", LINEAR),
    *_get("card-preview api-card", LINEAR, query="provisional=true"),
    *_get("download export-cases export-training export-run", LINEAR),
    *_get("api-download api-export-cases api-export-training api-export-run", LINEAR),
    *_post("api-withdraw-run", _WHY, growth=LINEAR),
    *_post("api-restore-run", growth=LINEAR, given={"number": lambda s: s.withdrawn_run}),
    *_post("api-reading-plans", {"run": 1, "kind": "sample", "size": 10}, growth=LINEAR),
    *_post(
        "api-same-person",
        lambda s: {"other": s.member(_IMPORTED).number, **_WHY},
        growth=LINEAR,
        given=_number_of("reader"),
    ),
    *_post("api-purge", {"text": "pulse was 77 and"}, growth=LINEAR),
    *_post("api-agents", {"model": "agent"}, growth=LINEAR),
    # Reading.
    *_post("start-reading", who="reader"),
    *_post("start-reading", {"grading": 1}, who="reader", note="grading"),
    *_post("start-ruling", who="adjudicator"),
    *_post("impression", lambda s: s.impression(s.blind_read), **_read("blind_read")),
    *_get("read", who="reader"),
    *_get("read", **_GRADING),
    *_get("read", **_RULING),
    *_post("ahead leave acknowledge", {"version": 1}, who="reader"),
    *_post("ahead", **_GRADING),
    *_post("draft submit", lambda s: s.submission(s.read_id), who="reader", is_json=True),
    *_post("draft submit", lambda s: s.submission(s.grading_read), is_json=True, **_GRADING),
    *_post("submit", lambda s: s.submission(s.read_id), is_json=True, **_RULING),
    *_post("regrade", Scene.regraded, is_json=True, **_GRADING),
    *_post("recuse", _WHY, who="reader"),
    *_post("act-on-dispute", {"action": "exclude", **_WHY}, who="adjudicator", is_json=True),
    *_post("rule-again", who="adjudicator"),
    *_get(
        "own-reads own-qualifications baseline-card baseline-terms baseline-room baseline-image", who="reader"
    ),
    *_get("own-read", **_read("submitted_read")),
    *_get("amendment", **_read("amended_read")),
    *_post(
        "amendment-draft amendment-submit",
        lambda s: s.submission(s.amended_read, "amendment"),
        is_json=True,
        **_read("amended_read"),
    ),
    *_post("amendment-leave", **_read("amended_read")),
    *_post("start-training", Scene.train_on_the_case, who="reader"),
    *_get("feedback", **_read("training_read")),
    *_post("unblind", lambda s: {"what": "reference", "case": s.case_id}, who="reading-lead"),
    # Curating.
    *_get("stack frame dicom contact-sheet-frame", given={"sha256": lambda s: s.stack}),
    *_get("terms", query="field=region"),
    *_get("reconfirm", status=302),
    *_post("new-case edit-case close-concern api-close-concern remove-terminology"),
    *_post("decide", lambda s: {"action": "retire", "seen": decisions_version(s.case), **_WHY}),
    *_post("bulk", lambda s: {"action": "add_tag", "value": "teaching", "case": s.case_id}),
    *_post("autosave", lambda s: {"shown": s.shown("editor", "shown", s.draft_id)}),
    *_post("finish-draft", lambda s: {"shown": s.shown("editor", "shown", s.draft_id), "discard": ""}),
    *_get("review-draft", status=302),
    *_post("synonym api-synonyms", {"term": "Glioma", "synonym": "Glial tumour"}),
    *_post("api-remove-terminology", lambda s: {"name": s.terminology_id and "Ours", "of": "site"}),
    *_post("rubric-template api-rubric-template", {"diagnosis_3": "{diagnosis}.", "version": 0}),
    *_post("try-request", {"request": "MRI brain"}),
    *_post("try-grade", {"kind": "diagnosis", "answer": "Glioma"}),
    *_post("add-alias", {"unit": "u1", "wording": "The first scan", "revision": 1}),
    *_post(
        "waive",
        lambda s: {"fingerprint": s.finding.finding.fingerprint, **_WHY},
        given={"case_id": lambda s: s.finding.case_id},
    ),
    *_post("upload-images", b"[4]\nDICM"),
    *_post("api-match", {"requests": [{"case_id": "case-1", "request": "MRI brain"}]}),
    *_post("api-grade", {"answers": [{"case_id": "case-1", "diagnosis": "Glioma"}]}),
    *_post("api-black-out", lambda s: {"image": s.sha256, "boxes": [[0, 0, 2, 2]]}),
    *_post("api-waive-text", lambda s: {"image": s.labelled_picture, **_WHY}),
    *_post("api-undo-text", lambda s: {"undo": s.waiver}),
    *_post("contact-sheet-act", lambda s: {"action": "undo", "undo": s.waiver}, is_json=True),
    # These start a job, whose work is timed as its command.
    *_post("api-import-cases api-import-runs api-import-reads", **_file("one.jsonl")),
    *_post("import-release api-import-release", **_file("one.jsonl")),
    *_post(
        "api-import-ratings",
        **_file("outsider.csv", mapping='{"files": {"outsider.csv": {"reader": "Outsider"}}}'),
    ),
    *_post("paste-report api-import-report", {"text": "History: A headache."}, is_json=False),
    *_post("api-import-images", **_file("one.jsonl", case="case-1")),
    *_post("upload-grades api-import-grades", **_file("grades.csv", judge="theirs")),
    *_get("grades-preview", LINEAR, given={"upload_id": lambda s: s.held_grades}),
    *_post("choose-jury", {"version": 0}),
    *_post("withdraw-judge", lambda s: {"judge": " ".join(s.imported_judge.values()), **_WHY}),
    *_post("api-withdraw-judge", lambda s: s.imported_judge | _WHY),
    *_post("api-jury", {"members": []}, method="PUT"),
    *_post("start-llm api-judge", {"model": "judge"}),
    *_post("api-releases", {"version": "2", "provisional": True}),
    *_post("cancel-job api-cancel-job"),
    *_post("retry-job api-retry-job", given={"job_id": lambda s: s.failed_job}),
    # Agents and doctors.
    *_post("agent-token api-agent-token", given={"number": lambda s: s.agents_play.run.number}),
    *_post("start-baseline", who="reader", given={"number": lambda s: s.doctors_play.run.number}),
    *_post("api-episodes", who="agent"),
    *_get("api-episode api-episode-image", who="agent"),
    *_post(
        "api-request",
        {"requested_examination": "MRI brain", **_STEP},
        who="agent",
        given={"episode_id": lambda s: s.stepwise_episode},
    ),
    *_post("api-stop", _STEP, who="agent"),
    # Leading.
    *_post("questions", {"action": "add:Potential harm"}),
    *_post("api-questions", {"questions": [_OWN_QUESTION], "reason": "A new question"}, "PUT"),
    *_post("cutoffs", {"run-1": "2023-06-30", "seen-1": cutoff_version(None)}),
    *_post("api-cutoff", {"date": "2023-06-30"}, "PUT"),
    *_post("place-cases", lambda s: {"part": "held_out", "cases": "case-1", "seen": placements_version([])}),
    *_post("api-placements", {"part": "held_out", "cases": ["case-1"]}),
    *_post(
        "release-statement",
        lambda s: {"seen": StatementForm(shown=statement_of(s.project)).initial["seen"], "ethics": "Waived"},
    ),
    *_post("api-assignments api-take-back api-release-leases api-recusals", _assignment),
    *_get("qualifications api-qualifications", given=_number_of("reader")),
    *_post(
        "set-roles",
        lambda s: {"roles": "curator", "version": s.member("reader").version},
        given=_number_of("reader"),
    ),
    *_post("invite-member", lambda s: {"version": s.member(_IMPORTED).version}, given=_number_of(_IMPORTED)),
    *_post("reset-link api-reset-link", given=_number_of("reader")),
    *_post("withdraw withdraw-reset require-two-step revoke-token"),
    *_get("reset", who="reader", given={"secret": lambda s: s.reset_secret}),
]
_NO_PROJECT = "It reads no project."
NOT_TIMED = {
    **dict.fromkeys(("api-search-pacs", "api-import-pacs"), "They need a PACS."),
    **dict.fromkeys(("sign-in-code", "sign-out", "demo-sign-in"), _NO_PROJECT),
    **dict.fromkeys(("oidc", "oidc-callback", "oidc-disconnect"), _NO_PROJECT),
    **dict.fromkeys(("measurement-rules", "api-measurement-rules"), "It is for tool-using agents."),
    "api-agent-scores": "An agent would first have to play every case.",
}
