"""Storing a project's template, and showing what it would make."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from adjudication.benchmarks.workup.records import Site, WorkupCase
from adjudication.benchmarks.workup.rubrics.template import DEFAULT, RUBRICS, checked, from_template
from cases import drafts
from cases.proposing import context_of, latest_template
from cases.revisions import check_benchmark
from projects import audit
from projects.models import Member, Project
from projects.transactions import writing
from projects.versions import require_seen

# Invented, since a curator may also be a blind reader of the project's own cases.
EXAMPLE = WorkupCase(
    history="",
    diagnosis="Glioblastoma",
    differential=("Metastasis", "Abscess"),
    site=Site(side="left", side_wording="Left", region="Temporal lobe", substructure="Hippocampus"),
)


def current_template(project: Project) -> tuple[int, dict[str, str]]:
    """With its version, which is 0 for Workup's own."""
    latest = latest_template(project)
    return (latest.number, DEFAULT | latest.texts) if latest else (0, DEFAULT)


def preview(project: Project, texts: Mapping[str, str]) -> dict[str, dict[str, str]]:
    context = replace(context_of(project), rubric_template=checked(texts))
    return {of: from_template(EXAMPLE, of, context).rubric(of) for of in RUBRICS}


def described(project: Project) -> dict[str, Any]:
    version, texts = current_template(project)
    return {"version": version, **texts, "preview": preview(project, texts)}


def save_template(changes: Mapping[str, str], *, by: Member, seen: int | None) -> int:
    """Returns the number of drafts whose proposed rubrics have followed it."""
    project = by.project
    with writing(project):
        check_benchmark(project, EXAMPLE.kind)
        version, before = current_template(project)
        if (texts := checked({**before, **changes})) == before:
            return 0
        require_seen(seen, version, "Someone else has changed the template. Look at it, and save again.")
        project.rubric_templates.create(number=version + 1, texts=texts, member=by)
        audit.record(project, by, "template.changed", f"Made version {version + 1} of the rubric template")
        context, followed = context_of(project), 0
        for draft in project.drafts.filter(case=None):
            record = cast(WorkupCase, draft.record)
            for of in RUBRICS:
                if record.proposed.get(f"{of}_rubric") == "rules":
                    record = from_template(record, of, context)
            followed += record != draft.record
            drafts.follow(draft, record, None)
        return followed
