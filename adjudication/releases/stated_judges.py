"""The team's judges in a release: what its manifest states of them, and how they become rows again."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from adjudication.gold.case_data import CaseData
from adjudication.gold.impressions import impressions_in
from adjudication.judges.models import IMPORTED, LlmCall, LlmGrade, LlmJudge
from adjudication.judges.panel import Panel
from adjudication.trajectories.records import Remark
from cases.models import Case
from projects.models import Project
from scoring.judge_names import JURY, is_named

_OF_A_MODEL = re.compile(r"(.{1,200}), prompt ([0-9]{1,4})(?:, (.{1,200}))?")


def stated_judges(project: Project, said: Callable[[str, str], str]) -> dict[str, Any]:
    """Nothing for a project with only the plain `llm`, whose version says it all."""
    panel = Panel.of(project)
    stated: list[dict[str, Any]] = [
        {
            "judge": name,
            "version": each.version,
            "instructions": said(each.instructions, "a judge's instructions"),
        }
        for name, each in panel.judges.items()
        if name != "llm" or each.instructions
    ]
    if panel.seated:
        version = panel.described()["jury"]["judge_version"]
        stated.append({"judge": JURY, "version": version, "members": list(panel.seated)})
    return {"judges": stated} if stated else {}


def has_stored_grades(judge: str) -> bool:
    """The jury's follow from its members'."""
    return judge == "llm" or (is_named(judge) and judge != JURY)


def _of_impressions(case_data: CaseData, judge: str) -> list[Remark]:
    """A release has only their grades."""
    graded = zip(impressions_in(case_data), case_data.impression_grades.get(judge, ()), strict=False)
    return [
        Remark(kind=each.kind.name, subject=each.subject, score=grade, sure=False, reason="")
        for each, grade in graded
        if grade is not None
    ]


class JudgeRestorer:
    def __init__(self, project: Project, stated: list[Mapping[str, Any]]) -> None:
        self._project, self._stated = project, {each["judge"]: each for each in stated}
        self._judges: dict[str, LlmJudge | None] = {}
        for name, each in self._stated.items():
            if name == JURY:
                members = sorted(each.get("members", ()))
                project.llm_judges.create(source=JURY, prompt_version=0, options={"members": members})
            elif has_stored_grades(name):
                self._judge(name, each["version"])

    def restore(self, case_data: CaseData, bases: Mapping[str, str], case: Case) -> None:
        names = {name for each in case_data.trajectories for name in each.verdicts}
        for name in sorted(filter(has_stored_grades, names)):
            verdicts = [each.verdicts[name] for each in case_data.trajectories if name in each.verdicts]
            if judge := self._judge(name, verdicts[0].version):
                call = LlmCall.objects.create(case=case, input_tokens=0, output_tokens=0, **judge.of_calls)
                given = (
                    *_of_impressions(case_data, name),
                    *(one for each in verdicts for one in each.remarks),
                )
                remarks = {(each.kind, each.subject): each for each in given}.values()
                LlmGrade.objects.bulk_create(
                    LlmGrade(call=call, basis=bases[each.kind], **dict(each)) for each in remarks
                )

    def _judge(self, key: str, version: str) -> LlmJudge | None:
        if key not in self._judges:
            source, _, name = key.partition(":")
            own: dict[str, Any] = {}
            if source == IMPORTED:
                own = {"model": name, "prompt_version": 0, "variant": version[:200]}
            elif found := _OF_A_MODEL.fullmatch(version):
                own = {"model": found[1], "prompt_version": int(found[2]), "variant": found[3] or ""}
                own["instructions"] = self._stated.get(key, {}).get("instructions", "")
            self._judges[key] = (
                self._project.llm_judges.create(source=source, name=name, **own) if own else None
            )
        return self._judges[key]
