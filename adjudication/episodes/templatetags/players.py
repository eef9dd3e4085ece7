"""The Runs page's forms for those who play by themselves: agents and doctors."""

from django import template

from adjudication.episodes.admission_views import AgentForm
from adjudication.episodes.doctors.forms import EnrolmentForm
from projects.models import Project

register = template.Library()


@register.simple_tag
def admission_form(project: Project) -> AgentForm:
    return AgentForm(project)


@register.simple_tag
def enrolment_form(project: Project) -> EnrolmentForm:
    return EnrolmentForm(project)
