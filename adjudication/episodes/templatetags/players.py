"""The Runs page's forms for those who play by themselves: agents and doctors.

Django loads every library of tags with the first page, so these import what they use late.
"""

from datetime import datetime

from django import template
from django.forms import BaseForm

from projects.models import ApiToken, Project

register = template.Library()


@register.simple_tag
def admission_form(project: Project) -> BaseForm:
    from adjudication.episodes.forms import AgentForm

    return AgentForm(project)


@register.simple_tag
def enrolment_form(project: Project) -> BaseForm:
    from adjudication.episodes.forms import EnrolmentForm

    return EnrolmentForm(project)


@register.simple_tag
def token_expiry(project: Project, number: int) -> datetime | None:
    """An agent has no account page on which to see it."""
    from adjudication.episodes.agents import agents_of

    agent = agents_of(project).filter(run__number=number).values("member__user")
    token = ApiToken.objects.filter(user__in=agent, revoked_at=None).last()
    return token.expires_at if token else None
