"""A lead admits an agent, or replaces its token, in the browser."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from adjudication.episodes.agents import AGENT_TOKENS, admit_agent, agents_of, example_line, replace_token
from adjudication.episodes.models import Play
from adjudication.episodes.player import (
    player_of,
)
from adjudication.episodes.runner.forms import release_field
from adjudication.episodes.runs import LONGEST_NAME
from adjudication.episodes.workup_pages import for_workups
from cases.revisions import benchmark_of
from projects.access import for_roles, full_address
from projects.authentication.tokens import curl_line
from projects.models import Member, Project, Role
from scoring.errors import InputError


class AgentForm(forms.Form):
    model = forms.CharField(max_length=LONGEST_NAME, help_text="What the results call it.")
    setting = forms.ChoiceField()
    name = forms.CharField(
        label="Name of the run",
        max_length=LONGEST_NAME,
        required=False,
        help_text="By default, the model and setting.",
    )

    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data, auto_id="agent_%s")
        self.fields["setting"] = forms.ChoiceField(choices=player_of(benchmark_of(project)).settings)
        self.fields |= release_field(project)


@for_roles(Role.LEAD)
@for_workups(AGENT_TOKENS, "runs")
def admit(request: HttpRequest, me: Member) -> HttpResponse:
    form = AgentForm(me.project, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return _token_page(request, *admit_agent(me.project, by=me, **form.cleaned_data))
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "episodes/admit.html", {"admission": form})


@for_roles(Role.LEAD)
@require_POST
def new_token(request: HttpRequest, me: Member, number: int) -> HttpResponse:
    play = get_object_or_404(agents_of(me.project), run__number=number)
    return _token_page(request, play, replace_token(play, by=me))


def _token_page(request: HttpRequest, play: Play, token: str) -> HttpResponse:
    episodes = full_address(request, reverse("api-episodes", args=[play.run.project.slug]))
    context = {
        "number": play.run.number,
        "token": token,
        "line": example_line(play, token, full_address(request, "/"), "agent.py"),
        "first_call": f"{curl_line(token, episodes)} -X POST",
    }
    return render(request, "episodes/agent_token.html", context)


routes = [
    path("agents/", admit, name="admit-agent"),
    path("agents/<int:number>/token/", new_token, name="agent-token"),
]
