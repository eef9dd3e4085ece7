"""Rule 3: what is submitted is never changed."""

import pytest

from adjudication.releases.freezing import freeze
from adjudication.releases.models import Release
from adjudication.review.models import Answer, Exposure, Ruling
from adjudication.trajectories.models import Trajectory, Verdict
from cases.models import Revision
from projects.append_only import AppendOnlyError
from projects.models import AuditEvent, Protocol


@pytest.mark.parametrize(
    "model", [Answer, Ruling, Revision, Release, Exposure, Trajectory, Verdict, Protocol, AuditEvent]
)
def test_a_record_cannot_be_changed_or_deleted(model, team):
    team.import_run()
    team.read_twice()
    team.rule_again("laterality", "right")
    freeze(team.project, "1.0", provisional=False)
    record, everything = model.objects.first(), model.objects.all()
    trajectories = (
        record.save,
        record.delete,
        everything.delete,
        lambda: everything.update(created_at=record.created_at),
        lambda: model.objects.bulk_update([record], ["created_at"]),
    )
    for trajectory in trajectories:
        with pytest.raises(AppendOnlyError):
            trajectory()


def test_related_records_are_guarded_too(team):
    team.read(team.first)
    with pytest.raises(AppendOnlyError):
        team.first.answers.update(value="changed")


def test_a_new_ruling_supersedes_the_old_which_stays_on_record(team):
    team.read_twice()
    team.rule_again("laterality", "right")
    team.rule_again("laterality", "midline")
    old, new = Ruling.objects.order_by("pk")
    assert (old.value, new.value, new.supersedes, new.reason) == ("right", "midline", old, "Because.")
    assert team.labels()["laterality", None]["value"] == "midline"
