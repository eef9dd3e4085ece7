"""For pages whose views know nothing of the kind of a project's cases, such as the protocol's."""

from django import template

from cases.revisions import kind_of
from projects.models import Project

register = template.Library()


@register.filter
def holds_workups(project: Project) -> bool:
    return kind_of(project) == "workup"
