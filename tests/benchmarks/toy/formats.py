"""JSON Lines, with a line for each referral. A run's file is named for its model."""

from pathlib import PurePath

from adjudication.trajectories.formats import FoundRun, ReadTrajectory, RunFile, RunFormat
from adjudication.trajectories.records import RunSettings
from cases.formats.case_format import CaseFormat
from cases.formats.detection import having
from cases.formats.fields import Fields
from cases.formats.own_fields import OURS, own_fields, read_units, with_ours, with_own_fields, write_units
from tests.benchmarks.toy.records import URGENCIES, TriageCase, TriageTrajectory


def _urgency(fields, name):
    if (urgency := fields.text(name)) not in URGENCIES:
        raise fields.error(name, f"give one of: {', '.join(URGENCIES)}.")
    return urgency


def _read_case(fields, pictures, warnings):
    ours = fields.detached(OURS)
    case = TriageCase(
        history=fields.text("referral"),
        urgency=_urgency(fields, "urgency"),
        evidence=read_units(ours, pictures),
        extra=fields.rest(),
    )
    return with_own_fields(case, ours)


def _entry_of(case_id, case, path_of):
    """What the format has no field for, such as a title or an image, goes under Workup's own key."""
    ours = own_fields(case, {"history": case.history, "urgency": case.urgency})
    ours |= {"evidence": write_units(case.evidence, path_of)} if case.evidence else {}
    return with_ours(
        case.extra | {"case_id": case_id, "referral": case.history, "urgency": case.urgency}, ours
    )


def _runs_in(file, pictures):
    model = PurePath(file.name).stem

    def read(cases, earlier):
        run, unknown = RunFile(RunSettings(model=model)), []
        for place, entry in file.entries:
            fields = Fields(entry, place)
            record = TriageTrajectory(urgency=_urgency(fields, "triaged_as"), reason=fields.text("reason"))
            if (case_id := fields.text("case_id")) in run.trajectories:
                raise fields.error("case_id", f"“{case_id}” is answered twice. Keep one line.")
            if case_id in cases:
                run.trajectories[case_id] = ReadTrajectory(record)
            else:
                unknown.append(case_id)
        run.warn_of_unknown(file.name, unknown)
        return run

    return [FoundRun(model, file.name, read)]


CASE_FORMATS = [
    CaseFormat(
        title="Triage",
        file_name="referrals.jsonl",
        sign_in=having("referral"),
        read_case=_read_case,
        entry_of=_entry_of,
    )
]
RUN_FORMATS = [RunFormat(title="Triage", sign_in=having("triaged_as"), runs_in=_runs_in)]
