"""The protocol's page belongs to `projects`, which knows nothing of the kind of a project's cases."""

from django import template

from cases.revisions import benchmark_of
from projects.forms import ProtocolForm
from projects.models import Project

register = template.Library()


@register.filter
def shown_for(form: ProtocolForm, project: Project) -> ProtocolForm:
    form.show_for(benchmark_of(project))
    return form
