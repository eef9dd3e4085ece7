"""Agent tokens. Each plays one run, so that an agent cannot mine a case by playing it twice."""

import uuid
from collections.abc import Sequence

from django.contrib.auth.hashers import make_password
from django.db.models import QuerySet

from adjudication.episodes.models import Play
from adjudication.episodes.runs import chosen_cases, plays_of, require_engine, start_play
from adjudication.review.blinding.visibility import reveal as record_exposure
from adjudication.review.models import ExposureType
from projects import audit
from projects.authentication.tokens import create_token, revoke_token
from projects.membership import add_member
from projects.models import Member, Project, Role, User
from projects.transactions import writing
from scoring.errors import InputError

TOKEN_DAYS = 365
AGENT_TOKENS = "An agent token"
# What playing shows in these settings. Whoever makes a token can play with it.
_SHOWN = {"oracle-findings": ExposureType.REFERENCE, "gold-order-reveal": ExposureType.CASE_ANSWERS}
_REPLACED = "Replaced the token of run {}"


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
    points: bool = False,
    reveal: str = "",
) -> tuple[Play, str]:
    """Return the new run and its token, which is not stored."""
    require_engine(project, AGENT_TOKENS)
    _reveal_setting(by, setting)
    with writing(project):
        play = start_play(
            project,
            player=Play.Player.AGENT,
            model=model,
            name=name,
            setting=setting,
            seed=seed,
            release=release,
            points=points,
            reveal=reveal,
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
    _reveal_setting(by, play.run.settings.setting)
    with writing(play.run.project):
        for token in user.tokens.filter(revoked_at=None):
            revoke_token(token)
        audit.record(play.run.project, by, "token.replaced", _REPLACED.format(play.run.number))
        return create_token(user, user.name, project=play.run.project, days=TOKEN_DAYS)


def token_maker(play: Play) -> Member | None:
    """The member who was shown the token that is in force. None for a command."""
    replaced = play.run.project.events.filter(
        action="token.replaced", summary=_REPLACED.format(play.run.number)
    )
    last = replaced.order_by("number").last()
    maker = last.actor if last else play.run.imported_by
    return (maker.same_as or maker) if maker else None


def _reveal_setting(by: Member | None, setting: str) -> None:
    if by and setting in _SHOWN:
        record_exposure(by, [_SHOWN[setting]])
