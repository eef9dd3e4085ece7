"""Hostile text in every field comes out as text: in pages, SVG, headers, spreadsheets and LaTeX."""

import csv
import io
import re
from html.parser import HTMLParser

import openpyxl
from defusedxml import ElementTree
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from adjudication.benchmarks.workup.results.charts import CHARTS
from adjudication.benchmarks.workup.results.tables import TABLES
from adjudication.curation.imports.tasks import import_runs_job, start_import
from adjudication.releases.freezing import freeze
from adjudication.review import queue, submitting
from adjudication.review.concerns import raise_concern
from cases import drafts
from cases.uploads import hold
from projects.authentication import tokens
from projects.models import Member, Project, Role, User
from tests import factories
from tests.test_access import IN_PROJECT, routes

HOSTILE = "=1+1\"'></textarea></script><planted onplanted=x>&\\input{x}$"


def hostile(document, keep=("image_paths", "essential", "source", "figure", "action", "outcome", "label")):
    if isinstance(document, dict):
        return {key: value if key in keep else hostile(value) for key, value in document.items()}
    if isinstance(document, list):
        return list(map(hostile, document))
    return f"{HOSTILE} {document}" if isinstance(document, str) else document


class Markup(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.faults = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        is_inline_script = tag == "script" and "src" not in given and given.get("type") != "application/json"
        if (
            tag in ("planted", "style")
            or is_inline_script
            or any(re.match("on|style$", name) for name in given)
        ):
            self.faults.append(self.get_starttag_text())


def faults_in(response):
    kind, body = response["Content-Type"], response.getvalue()
    if any("<planted" in value for value in response.headers.values()):
        yield "a header"
    if kind.startswith("text/html"):
        yield from Markup(body.decode()).faults
    elif kind.startswith("image/svg"):
        yield from (
            each.tag
            for each in ElementTree.fromstring(body).iter()
            if "planted" in each.tag + str(each.keys())
        )
    elif kind.startswith("text/csv"):
        yield from (
            cell
            for row in csv.reader(io.StringIO(body.decode("utf-8-sig")))
            for cell in row
            if cell[:1] == "="
        )
    elif "spreadsheetml" in kind:
        cells = (cell for sheet in openpyxl.load_workbook(io.BytesIO(body)) for row in sheet for cell in row)
        yield from (cell.value for cell in cells if cell.data_type == "f")
    elif "tex" in kind.partition("/")[2]:
        yield from re.findall(r"\\input\{", body.decode())


def furnish(folder):
    """Returns the team, and the values that an address can have."""
    team = factories.Team.create(
        folder, cases=[hostile(factories.case_entry()) | {"case_id": f"{HOSTILE}{n}"} for n in (1, 2)]
    )
    Project.objects.update(name=HOSTILE)
    for model in (User, Member):
        for row in model.objects.all():
            model.objects.filter(pk=row.pk).update(name=f"{HOSTILE} {row.pk}")
    team.set_protocol(accept_reference=True)
    for number in (1, 2):
        result = hostile(factories.result_entry()) | {"case_id": f"{HOSTILE}1"}
        result["requests"][0]["matched_exam_id"] = "Figure 1"
        factories.write_run(folder / "runs" / str(number), [result], f"{HOSTILE} {number}")
    factories.import_runs(team.project, folder / "runs")
    for reader, grade in ((team.first, 1), (team.second, 2)):
        read = queue.next_read(reader, Role.READER)
        replies = factories.replies(read, {"diagnosis_grade": grade})
        noted = {
            id_: each.model_copy(update={"note": HOSTILE, "concern": HOSTILE})
            for id_, each in replies.items()
        }
        submitting.submit(read, submitting.Submission(replies=noted))
    raise_concern(team.first, read.case, HOSTILE)
    tokens.create_token(team.lead.user, HOSTILE)
    freeze(team.project, "1.0", provisional=True)
    sheet = SimpleUploadedFile(
        f"{HOSTILE.replace('/', '')}.csv", f"id,history,{HOSTILE}\nnew,{HOSTILE},x\n".encode()
    )
    job = start_import(team.lead, "runs", sheet)
    import_runs_job(job.pk)
    return team, {
        "slug": ["bench"],
        "case_id": [read.case_id],
        "question_id": [read.questions.first().pk],
        "number": [1],
        "version": ["1.0"],
        "job_id": [job.pk],
        "draft_id": [drafts.start_change(read.case, by=team.lead).pk],
        "upload_id": [hold(team.lead, "cases", sheet, sheet.name, name=HOSTILE).pk],
        "what": ["cases", "runs", "reads"],
        "ending": ["csv", "xlsx", "tex"],
        "chart": CHARTS,
        "table": TABLES,
    }


def addresses(values):
    for name, parameters in routes():
        if (
            IN_PROJECT.get(name, ("",))[0] == "GET"
            and not name.startswith("api-")
            and set(parameters) <= values.keys()
        ):
            combinations = [{}]
            for parameter in parameters:
                combinations = [
                    each | {parameter: value} for each in combinations for value in values[parameter]
                ]
            yield from (reverse(name, kwargs=each) for each in combinations)


def test_every_page_and_download_keeps_it_as_text(db, tmp_path):
    team, values = furnish(tmp_path)
    dispute = queue.next_read(team.adjudicator, Role.ADJUDICATOR)
    own = team.first.reads.get()
    visits = [
        *((team.lead, address) for address in addresses(values)),
        *((team.lead, address) for address in ("/", "/account/", "/p/bench/audit/?export=csv")),
        (team.lead, reverse("cases", args=["bench"], query={"q": HOSTILE, "tag": HOSTILE})),
        (team.adjudicator, reverse("read", args=["bench", dispute.pk])),
        (team.first, reverse("own-read", args=["bench", own.pk])),
    ]
    clients, faults, shown_in = {}, {}, []
    for member, address in visits:
        if member not in clients:
            clients[member] = Client()
            clients[member].force_login(member.user)
        response = clients[member].get(address, follow=True)
        body = response.getvalue()
        response.getvalue = lambda body=body: body
        faults |= {address: found} if (found := list(faults_in(response))) else {}
        shown_in += [response["Content-Type"].partition(";")[0]] * (
            b"planted" in body or "sheet" in response["Content-Type"]
        )
    assert faults == {}
    assert shown_in.count("text/html") > 25
    assert len(set(shown_in) - {"application/zip", "application/json"}) >= 5, set(shown_in)
    assert Markup(HOSTILE).faults
