"""The leaderboard, its charts and tables, comparisons, slices and flags."""

import csv
import io
import re
from datetime import date
from html import unescape
from xml.etree import ElementTree

import openpyxl
import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from adjudication.benchmarks.workup.metrics.trajectory import HEADLINE
from adjudication.benchmarks.workup.results.charts import CHARTS
from adjudication.benchmarks.workup.results.tables import TABLES
from adjudication.results import project_scores as live
from adjudication.results.slices import scores_document, side_of_cutoff
from cases.revisions import set_retired
from projects.membership import set_roles
from projects.models import Role
from tests.factories import Team, case_entry, result_entry
from tests.judges.test_rule_judge import bearer
from tests.open_form import OpenForm
from tests.results.fresh import fresh_board

RIGHT, WRONG = "Glioblastoma", "Migraine"
ESSENTIAL, OPTIONAL = ("Figure 2",), ("Figure 1",)
SVG = "{http://www.w3.org/2000/svg}"


def play(team, model, finals, requests=ESSENTIAL, **config):
    """A run that ends c1, c2 and so on with these diagnoses."""
    results = [result_entry(f"c{n}", requests, final) for n, final in enumerate(finals, 1) if final]
    team.import_run(results, model, **config)


class Viewer:
    def __init__(self, member):
        self.client = Client(headers=bearer(member))
        self.client.force_login(member.user)

    def get(self, route, *arguments, **query):
        return self.client.get(reverse(route, args=["bench", *arguments]), query)

    def rows(self, table, **query):
        response = self.get("api-results", table, **query)
        assert response.status_code == 200, response.text
        return response.json()["rows"]

    def means(self, metric="S_dx", **query):
        return {row["run"]: row[metric]["mean"] for row in self.rows("leaderboard", **query)}

    def cases_behind(self, address):
        return re.findall(r'data-case="(.*?)"', self.client.get(address).text)


@pytest.fixture
def team(db, tmp_path):
    """Run 1, lucky, is right in three cases without the essential unit. Run 2, careful, is right in two."""
    facts = [
        ("normal", "2019-05-01", ["teaching"]),
        ("normal", "2023", ["teaching", "pilot"]),
        ("hard", "2024-02", []),
        ("hard", "2025-01-02", []),
    ]
    cases = [
        case_entry(f"c{n}", difficulty=difficulty, workup={"published": published, "tags": tags})
        for n, (difficulty, published, tags) in enumerate(facts, 1)
    ]
    team = Team.create(tmp_path, cases=cases)
    play(team, "lucky", [RIGHT, RIGHT, RIGHT, WRONG], OPTIONAL)
    play(team, "careful", [RIGHT, WRONG, RIGHT, WRONG])
    return team


@pytest.fixture
def lead(team):
    return Viewer(team.lead)


def test_a_runs_page_opens_with_its_means(lead):
    row = lead.get("run-results", 1).text.partition('id="means"')[2].partition("</tr>")[0]
    assert re.findall("<strong>(.*?)</strong>", row)[0] == "0.75"


def test_the_leaderboard_has_the_commands_figures_with_the_best_first(team, lead, command):
    play(team, "best", [RIGHT] * 4)
    rows, scored = lead.rows("leaderboard"), {run["name"]: run for run in command("score", "bench")["runs"]}
    assert [(row["run"], row["S_dx"]["mean"]) for row in rows] == [
        ("best", 1),
        ("lucky", 0.75),
        ("careful", 0.5),
    ]
    for row in rows:
        for metric in HEADLINE:
            assert row[metric].items() <= scored[row["run"]]["metrics"][metric].items()
    assert lead.means(judge="imported:rule") == {"best": 0, "lucky": 0, "careful": 0}
    assert lead.means(judge="physicians") == {"best": 1, "lucky": None, "careful": None}


def test_each_figure_says_how_much_of_it_rests_on_physicians(team, lead):
    def coverage(metric):
        row = lead.get("results").text.partition('data-run="careful"')[2]
        return re.search(rf'data-metric="{metric}".*?"hint detail">(\d+% \w+)', row, re.DOTALL)[1]

    assert (coverage("S_ER"), coverage("S_loc")) == ("0% physicians", "0% physicians")
    team.read_twice()
    assert (coverage("S_ER"), coverage("S_loc")) == ("25% physicians", "0% physicians")


def test_the_kept_board_follows_every_change_and_scores_only_the_changed_case_again(team, lead, monkeypatch):
    scored, score_cases = [], live.score_cases
    monkeypatch.setattr(live, "score_cases", lambda *given: scored.append(given[1]) or score_cases(*given))

    def rescored():
        afresh = {"synthetic": False, **scores_document(fresh_board(team.project, "best"), {})}
        scored.clear()
        assert lead.get("api-scores").json() == afresh
        return {key for pks in scored for key in team.project.cases.filter(pk__in=pks).values_list("key")}

    assert (len(rescored()), rescored()) == (4, set())
    team.import_reads([("c2", reader, "diagnosis_grade", WRONG, 2) for reader in ("Reader A", "Reader B")])
    assert rescored() == {("c2",)}
    assert lead.means()["careful"] == pytest.approx((2 + 2 / 3) / 4)
    team.import_reads([("c2", "Adjudicator", "diagnosis_grade", WRONG, 1, "yes", "Only the family.")])
    assert rescored() == {("c2",)}
    assert lead.means()["careful"] == pytest.approx((2 + 1 / 3) / 4)
    team.import_cases([case_entry("c3", diagnostic_steps=[{"source": "Figure 1", "essential": "essential"}])])
    assert rescored() == {("c3",)}
    play(team, "late", [RIGHT])
    assert rescored() == {("c1",)}
    set_retired(team.case("c4"), True, by=team.curator, reason="A duplicate.")
    assert (rescored(), lead.means()["lucky"]) == (set(), 1)
    team.set_protocol(accept_reference=True)
    assert len(rescored()) == 3


def test_the_pages_queries_do_not_grow_with_the_runs(team, lead):
    def queries():
        lead.get("results")
        with CaptureQueriesContext(connection) as made:
            assert lead.get("results").status_code == 200
        return len(made)

    before = queries()
    team.import_cases([case_entry("c5")])
    for model in "abc":
        play(team, model, [RIGHT] * 5)
    assert queries() == before


def test_a_release_keeps_its_figures_while_gold_moves_on(team, lead, release):
    release("--provisional")
    team.import_reads([("c2", reader, "diagnosis_grade", WRONG, 3) for reader in ("Reader A", "Reader B")])
    play(team, "late", [RIGHT])
    assert lead.means() == {"late": 1, "lucky": 0.75, "careful": 0.75}
    assert lead.means(release="1.0") == {"lucky": 0.75, "careful": 0.5}


def test_every_mark_of_a_chart_has_words_and_opens_its_trajectories(lead):
    page = lead.get("results").text
    marks = {}
    for name in ("recall", "outcomes", "turns", "reliability"):
        inline = re.search(rf'id="chart-{name}".*?(<svg.*?</svg>)', page, re.DOTALL)[1]
        marks |= {a.get("aria-label"): a.get("href") for a in ElementTree.fromstring(inline).iter(f"{SVG}a")}
    behind = {words: lead.cases_behind(address) for words, address in marks.items()}
    assert behind["lucky: unsupported guess in 3 of 4"] == ["c1", "c2", "c3"]
    assert behind["lucky: premature closure in 1 of 4"] == ["c4"]
    assert behind["careful: supported diagnosis in 2 of 4"] == ["c1", "c3"]
    assert behind["careful: confidence 0.60 scored 0.50 (0.07 to 0.93), in 4 trajectories"] == [
        "c1",
        "c2",
        "c3",
        "c4",
    ]
    assert any(
        re.fullmatch(r"lucky: diagnosis score 0.75 .*essential recall 0.00.*", each) for each in behind
    )
    assert all(behind.values())


def test_every_figure_opens_its_trajectories_with_the_lowest_first(lead):
    row = lead.get("results", judge="rules").text.partition('data-run="careful"')[2].partition("</tr>")[0]
    links = dict(re.findall(r'data-metric="(\w+)"><a href="(.*?)"', row))
    assert list(links) == list(HEADLINE)
    assert "judge=rules" in links["S_dx"]
    assert lead.cases_behind(unescape(links["S_dx"])) == ["c2", "c4", "c1", "c3"]


def test_a_downloaded_chart_stands_alone_and_names_its_source(team, lead):
    play(team, "<b>lucky</b> & co", [RIGHT] * 4)
    play(team, "careful", [RIGHT] * 4, setting="oracle-findings")
    for name, chart in CHARTS.items():
        response = lead.get("result-chart", name, judge="rules")
        root = ElementTree.fromstring(response.content)
        assert (response["Content-Type"], root.find(f"{SVG}title").text) == ("image/svg+xml", chart.title)
        assert "careful" in root.find(f"{SVG}desc").text
        assert "Judge: rules" in " ".join(" ".join(root.itertext()).split())
        assert "var(--" not in response.text
        assert "href" not in response.text
    assert "<b>" not in lead.get("results").text


def test_two_runs_are_compared_on_the_cases_that_both_have(team, lead):
    play(team, "partial", [WRONG, RIGHT, None, RIGHT])
    (row,) = (row for row in lead.rows("comparison", a=1, b=3) if row["metric"] == "S_dx")
    assert [(row[name]["mean"], row[name]["n"]) for name in ("A", "B", "difference")] == [
        (pytest.approx(2 / 3), 3),
        (pytest.approx(2 / 3), 3),
        (0, 3),
    ]
    assert row["difference"]["low"] < 0 < row["difference"]["high"]
    differing = [(row["case_id"], row["difference"]) for row in lead.rows("differences", a=1, b=3)]
    assert differing == [("c1", 1), ("c4", -1)]
    page = lead.get("compare-runs", a=1, b=3).text
    assert reverse("trajectory", args=["bench", team.case("c4").pk, 3]) in page
    assert reverse("trajectory", args=["bench", team.case("c2").pk, 3]) not in page


def test_long_lists_of_cases_come_in_pages_and_their_tables_whole(team, lead, monkeypatch):
    monkeypatch.setattr("adjudication.results.views.leaderboard._PAGE_SIZE", 1)

    def listed(route, **query):
        pages = [lead.get(route, page=number, **query).text for number in (1, 2)]
        assert "Page 1 of 2" in pages[0]
        links = {key: reverse("case", args=["bench", team.case(key).pk]) + '"' for key in ("c1", "c4")}
        return sorted([key for key, link in links.items() if link in page] for page in pages)

    for model in ("one", "two", "three"):
        play(team, model, [RIGHT, WRONG], (), setting="history-only")
    assert listed("result-flags") == [["c1"], ["c4"]]
    play(team, "partial", [WRONG, RIGHT, None, RIGHT])
    assert listed("compare-runs", a=1, b=6) == [["c1"], ["c4"]]
    assert len(lead.rows("differences", a=1, b=6)) == 2


def test_slices_divide_the_cases_and_each_opens_its_own(team, lead):
    def sliced(by):
        rows = (row for row in lead.rows("slices", by=by) if row["run"] == "lucky")
        return [(row[by], row["S_dx"]["mean"], row["S_dx"]["n"]) for row in rows]

    assert sliced("difficulty") == [("normal", 1, 2), ("hard", 0.5, 2)]
    assert sliced("tag") == [("pilot", 1, 1), ("teaching", 1, 2), ("not stated", 0.5, 2)]
    team.import_reads([("c4", reader, "supported", "", "no") for reader in ("Reader A", "Reader B")])
    assert sliced("supported") == [("no", 0, 1), ("not stated", 1, 3)]
    links = re.findall(r'href="([^"]*/results/1/[^"]*value=hard[^"]*)"', lead.get("result-slices").text)
    assert [lead.cases_behind(unescape(link)) for link in links] == [["c4", "c3"]]


def test_each_model_is_sliced_at_its_own_cutoff(team, lead):
    def counts():
        return {(row["run"], row["cutoff"]): row["S_dx"]["n"] for row in lead.rows("slices", by="cutoff")}

    form = OpenForm(lead.client, reverse("result-slices", args=["bench"], query={"by": "cutoff"}), "run-1")
    form.send(run__1="2023-06-30", run__2="soon")
    assert counts() == {("lucky", "not stated"): 4, ("careful", "not stated"): 4}
    form.send(run__1="2023-06-30")
    lead.client.put(reverse("api-cutoff", args=["bench", 2]), {"date": "2024-12-31"}, "application/json")
    assert counts() == {
        ("lucky", "published before"): 1,
        ("lucky", "published after"): 2,
        ("lucky", "not stated"): 1,
        ("careful", "published before"): 3,
        ("careful", "published after"): 1,
        ("careful", "not stated"): 0,
    }


@pytest.mark.parametrize(
    ("published", "side"),
    [
        ("2024-02-29", "published before"),
        ("2024-02", "published before"),
        ("2024-03-01T08:00", "published after"),
        ("2024", "not stated"),
        ("2024-13", "not stated"),
        ("0000", "not stated"),
        ("", "not stated"),
    ],
)
def test_a_date_is_on_one_side_only_if_all_of_it_is(published, side):
    assert side_of_cutoff(published, date(2024, 2, 29)) == side


def test_cases_that_all_fail_or_that_need_no_evidence_are_flagged(team, lead):
    def flags(**query):
        return {row["case_id"]: (row["flag"], row["runs"], row["of"]) for row in lead.rows("flags", **query)}

    assert flags() == {"c4": ("Every model fails", 2, 2)}
    assert flags(judge="physicians") == {}
    for model in ("one", "two", "three"):
        play(team, model, [RIGHT, WRONG], (), setting="history-only")
    assert flags()["c1"] == ("Solved from the history alone", 3, 5)
    assert "c2" not in flags()
    play(team, "four", [WRONG, None, RIGHT], (), setting="history-only")
    assert "c3" not in flags(judge="physicians")
    assert (
        reverse("case", args=["bench", team.case("c4").pk]) in Viewer(team.curator).get("result-flags").text
    )


@pytest.mark.parametrize(
    ("cases", "ordered", "told", "bottleneck"),
    [
        (12, 11, 11, None),
        (12, 1, 12, "reading the images"),
        (12, 1, 1, "reasoning"),
        (30, 30, 15, "planning"),
    ],
)
def test_the_settings_name_a_bottleneck_only_if_it_stands_out(db, tmp_path, cases, ordered, told, bottleneck):
    team = Team.create(tmp_path, cases=[case_entry(f"c{n}") for n in range(1, cases + 1)])
    for setting, right in (("official", 1), ("gold-order-reveal", ordered), ("oracle-findings", told)):
        play(team, "model", [RIGHT] * right + [WRONG] * (cases - right), setting=setting)
    lead = Viewer(team.lead)
    gaps = {
        row["setting or gap"].partition(":")[0]: row["S_dx"]["mean"] * cases for row in lead.rows("settings")
    }
    assert [gaps[cause] for cause in ("Planning", "Reading the images", "Reasoning")] == pytest.approx(
        [ordered - 1, told - 1, cases - told]
    )
    assert re.findall("Bottleneck: ([a-z ]+)", lead.get("results").text) == [bottleneck] * bool(bottleneck)


def test_trajectories_with_a_wrongly_matched_request_can_be_left_out(team, lead):
    team.set_protocol(accept_reference=True, depth="full")
    for _ in range(2):
        team.read_twice({"request_match": "u2"})
    counts = {row["run"]: row["trajectories"] for row in lead.rows("leaderboard", matched="1")}
    assert counts == {"lucky": 2, "careful": 4}


def test_every_table_is_the_same_as_csv_and_xlsx_and_is_safe_in_latex(team, lead):
    play(team, "=50%_a&b", [RIGHT] * 3)
    play(team, "careful", [WRONG, RIGHT], setting="oracle-findings")
    for table in TABLES:
        files = {
            end: lead.get("result-table", table, end, a=2, b=3).content for end in ("csv", "xlsx", "tex")
        }
        lines = list(csv.reader(io.StringIO(files["csv"].decode("utf-8-sig"))))
        sheet = openpyxl.load_workbook(io.BytesIO(files["xlsx"])).active
        assert len(lines) == sheet.max_row == len(lead.rows(table, a=2, b=3)) + 1 > 1, table
        for line, cells in zip(lines, sheet.iter_rows(), strict=True):
            assert not any(cell.data_type == "f" for cell in cells)
            assert not any(text.startswith("=") for text in line)
            for text, cell in zip(line, cells, strict=True):
                if isinstance(cell.value, int | float):
                    assert float(text) == pytest.approx(cell.value)
        assert lines[1][-1].startswith("Judge: best")
        latex = files["tex"].decode()
        columns = len(re.search(r"\\begin\{tabular\}\{(\w+)\}", latex)[1])
        rows = [line for line in latex.splitlines() if line.endswith(r" \\")]
        rows = [row for row in rows if not row.startswith(rf"\multicolumn{{{columns}}}")]
        assert {len(re.findall(r"(?<!\\)&", row)) + 1 for row in rows} == {columns}
        assert not re.search(r"(?<!\\)[%_#]", latex.partition("\n")[2])
        assert latex.count("{") == latex.count("}")
    assert r"=50\%\_a\&b & \shortstack{$1.00$" in lead.get("result-table", "leaderboard", "tex").text


def test_two_runs_of_one_model_do_not_make_a_case_suspect(db, tmp_path):
    team = Team.create(tmp_path)
    for setting in ("official", "oracle-findings"):
        play(team, "model", [WRONG], setting=setting)
    assert Viewer(team.lead).rows("flags") == []


def test_whoever_has_seen_results_has_seen_what_readers_said_of_the_cases(team):
    team.read(team.first)
    Viewer(team.curator).get("result-slices", by="supported")
    assert [each.case.key for each in team.curator.exposures.filter(of="case_answers")] == ["c1"]


def test_nothing_reaches_a_lead_who_has_trajectories_to_read(team, lead, release):
    team.set_protocol(accept_reference=True)
    release()
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    routes = [("results",), ("run-results", 1), ("compare-runs",), ("result-slices",), ("result-flags",)]
    routes += [("result-chart", "recall"), ("result-table", "leaderboard", "csv"), ("api-results", "flags")]
    for route in routes:
        for query in ({}, {"release": "1.0"}):
            response = lead.get(*route, **query)
            assert (response.status_code, "lucky" in response.text) == (403, False), route
    assert not team.lead.exposures.exists()
    lead.client.post(reverse("unblind", args=["bench"]), {"what": "run_identity", "next": "/"})
    assert {lead.get(*route).status_code for route in routes} == {200}


@pytest.mark.parametrize(
    ("table", "query", "message"),
    [
        ("leaderboard", {"judge": "me"}, "not a judge"),
        ("leaderboard", {"release": "9"}, "no release"),
        ("slices", {"by": "age"}, "cannot be sliced"),
        ("slices", {"metric": "p_max"}, "not a headline metric"),
        ("comparison", {"a": "1", "b": "7"}, "number of a run"),
        ("comparison", {"a": "²"}, "whole number"),
        ("trajectories", {"outcome": "luck"}, "not an outcome"),
    ],
)
def test_a_bad_query_is_explained(lead, table, query, message):
    response = lead.get("api-results", table, **query)
    assert (response.status_code, message in response.text) == (400, True)
    assert lead.get("result-table", table, "csv", **query).status_code == 404
