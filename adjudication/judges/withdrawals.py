"""Withdrawing a judge. Its grades stay on record, and importing or starting it again brings it back."""

from typing import Any

from adjudication.episodes.withdrawals import checked_reason
from adjudication.judges.panel import Panel
from projects import audit
from projects.models import Member, Project
from projects.protocols import current_protocol
from projects.transactions import writing
from projects.versions import require_seen
from scoring.errors import InputError
from scoring.judge_names import JURY


def withdraw_judge(
    project: Project, judge: str, reason: str, *, by: Member | None = None, seen: str | None = None
) -> dict[str, Any]:
    """``seen`` is the judge's version, as it was shown."""
    if not (reason := checked_reason(reason)):
        raise InputError("Say why the judge is withdrawn. The reason stays on record.")
    with writing(project):
        panel = Panel.of(project)
        if not (found := panel.latest.get(key := panel.key_of(judge))):
            among = ", ".join(panel.judges) or "none"
            raise InputError(f"“{judge[:100]}” cannot be withdrawn. Those that can: {among}.")
        if found.withdrawn_because:
            return panel.described() | {"summary": f"{key} is withdrawn already."}
        require_seen(seen, found.version, f"{key} has got other grades meanwhile. Check them.")
        fallback = current_protocol(project).settings.fallback_judge
        if fallback == key or (fallback == JURY and key in panel.seated):
            raise InputError(f"The protocol's fallback judge rests on {key}. A lead must change that first.")
        project.llm_judges.create(
            source=found.source, name=found.name, withdrawn_because=reason, **found.of_calls
        )
        audit.record(project, by, "judge.withdrawn", "Withdrew a judge")
        unseated = " It has left the jury." * (key in panel.seated)
        summary = f"Withdrew {key}.{unseated} Earlier releases stay as they are."
        return Panel.of(project).described() | {"summary": summary}
