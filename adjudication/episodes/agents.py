"""Agent tokens. Each plays one run, so that an agent cannot mine a case by playing it twice."""

import uuid
from collections.abc import Sequence

from django.contrib.auth.hashers import make_password
from django.db.models import QuerySet

from adjudication.episodes.models import Play
from adjudication.episodes.runs import chosen_cases, plays_of, require_engine, start_play
from projects import audit
from projects.authentication.tokens import create_token, revoke_token
from projects.membership import add_member
from projects.models import Member, Project, Role, User
from projects.transactions import writing
from scoring.errors import InputError

TOKEN_DAYS = 365
AGENT_TOKENS = "An agent token"


def admit_agent(
    project: Project,
    *,
    by: Member | None,
    model: str,
    name: str = "",
    setting: str = "official",
    seed: int = 0,
    cases: Sequence[str] = (),
    release: str = "",
) -> tuple[Play, str]:
    """Return the new run and its token, which is not stored."""
    require_engine(project, AGENT_TOKENS)
    with writing(project):
        play = start_play(
            project,
            player=Play.Player.AGENT,
            model=model,
            name=name,
            setting=setting,
            seed=seed,
            release=release,
            cases=chosen_cases(project, cases, release),
            by=by,
        )
        # Named for the run's number, since the team and the audit trail must not name a model.
        label = f"Agent of run {play.run.number}"
        user = User.objects.create(
            username=f"agent:{uuid.uuid4().hex}", name=label, password=make_password(None)
        )
        play.member = add_member(project, name=label, roles=[Role.AGENT], user=user)
        play.save(update_fields=["member"])
        return play, create_token(user, label, project=project, days=TOKEN_DAYS)


def agents_of(project: Project) -> QuerySet[Play]:
    return plays_of(project).filter(player=Play.Player.AGENT)


def example_line(play: Play, token: str, site: str, client: str = "examples/agent.py") -> str:
    return f"WORKUP_TOKEN={token} python {client} {site.rstrip('/')} {play.run.project.slug}"


def replace_token(play: Play, *, by: Member | None = None) -> str:
    user = play.member.user if play.member else None
    if play.player != Play.Player.AGENT or user is None:
        raise InputError(f"Run {play.run.number} is not played by an agent, so it has no token.")
    with writing(play.run.project):
        for token in user.tokens.filter(revoked_at=None):
            revoke_token(token)
        audit.record(play.run.project, by, "token.replaced", f"Replaced the token of run {play.run.number}")
        return create_token(user, user.name, project=play.run.project, days=TOKEN_DAYS)
