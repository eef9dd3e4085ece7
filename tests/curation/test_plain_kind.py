"""What a kind gets from curation when it gives nothing of its own, and how it adds a check."""

from django.urls import reverse

from cases.benchmark_types import Pages, benchmark_type
from cases.checks.findings import Check
from tests.benchmarks import samples
from tests.curation.test_editor import picture
from tests.editor_tab import Tab


def test_a_kind_without_a_form_has_a_plain_editor_a_list_and_a_page(db, tmp_path, monkeypatch):
    kind = benchmark_type("tools")
    monkeypatch.setitem(vars(kind), "pages", Pages())
    crew = samples.empty_team(tmp_path)
    before = samples.tool_case(crew.project)
    samples.add_case(crew.project, before)
    tab = Tab(crew.curator, crew.case())
    tab.save(history="A cough.", explanation="It is an AP film.", diagnosis="Unknown", u1__caption="Supine.")
    assert "A cough." in tab.save("add-pictures:", [picture(10)])["panel"]
    assert "is open for reading" in tab.publish()
    case = crew.case().revision.record
    assert (case.history, case.explanation, case.answer) == ("A cough.", "It is an AP film.", "Unknown")
    assert ([unit.caption for unit in case.evidence], case.stages) == (["Supine.", ""], before.stages)
    assert "Title and history" in tab.client.get(tab.url("cases")).text
    assert "A cough." in tab.client.get(tab.url("case", crew.case().pk)).text
    assert "nothing to reconfirm" in tab.client.get(tab.url("reconfirm", crew.case().pk), follow=True).text


def test_a_kinds_own_check_is_listed_counted_and_blocks(db, tmp_path, monkeypatch, command):
    def find(record, budget):
        if len(record.history) > budget:
            yield wordy.finding("The note is long.", record.history, place="history")

    wordy = Check("wordy", "Too many words", find, settings=("budget",), blocks=True)
    monkeypatch.setitem(vars(benchmark_type("explained")), "checks", (wordy,))
    crew = samples.empty_team(tmp_path)
    samples.add_case(crew.project, samples.explained_case())
    counts = command("check_cases", "bench")["counts"]
    assert (counts["wordy"], counts["over_budget"]) == (1, 0)
    tab = Tab(crew.curator, crew.case())
    assert "Too many words" in tab.client.get(reverse("checks", args=["bench"])).text
    tab.save(history="Another note, which is as long.")
    assert "is open for reading" not in (page := tab.publish())
    assert "The note is long." in page
