"""Proposals for a project's cases. The rules are each kind's own."""

from cases.benchmark_types import ProposalContext
from cases.records import BaseCase
from projects.models import Project


def context_of(project: Project) -> ProposalContext:
    return ProposalContext()


def after_edit(project: Project, before: BaseCase, record: BaseCase) -> BaseCase:
    """What was edited is no longer a proposal, and the proposals that rest on it follow."""
    record = record.edited_from(before)
    return record.benchmark.follow(before, record, context_of(project)) if record.proposed else record
