"""Proposals for a project's cases. The rules are each kind's own."""

from cases.benchmark_types import ProposalContext
from cases.models import RubricTemplate
from cases.records import BaseCase
from cases.terms.thesaurus import thesaurus_of
from projects.models import Project


def context_of(project: Project) -> ProposalContext:
    latest = latest_template(project)
    return ProposalContext(
        rubric_template=latest.texts if latest else {}, synonyms=thesaurus_of(project).diseases
    )


def latest_template(project: Project) -> RubricTemplate | None:
    return project.rubric_templates.order_by("number").last()


def after_edit(project: Project, before: BaseCase, record: BaseCase) -> BaseCase:
    """What was edited is no longer a proposal, and the proposals that rest on it follow."""
    record = record.edited_from(before)
    return record.benchmark.follow(before, record, context_of(project)) if record.proposed else record
