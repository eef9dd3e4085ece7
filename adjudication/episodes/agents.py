"""Agent tokens. Each plays one run, so that an agent cannot mine a case by playing it twice."""

import uuid
from collections.abc import Sequence

from django.contrib.auth.hashers import make_password

from adjudication.episodes.models import Play
from adjudication.episodes.plays import chosen_cases, start_play
from projects.membership import add_member
from projects.models import Member, Role, User
from projects.tokens import create_token, revoke_token
from projects.transactions import writing
from scoring.errors import InputError


def admit_agent(
    *,
    by: Member,
    model: str,
    name: str = "",
    setting: str = "official",
    seed: int = 0,
    cases: Sequence[str] = (),
) -> tuple[Play, str]:
    """Return the new run and its token, which is not stored."""
    project = by.project
    with writing(project):
        play = start_play(
            project,
            player=Play.Player.AGENT,
            model=model,
            name=name,
            setting=setting,
            seed=seed,
            cases=chosen_cases(project, cases),
            by=by,
        )
        # Named for the run's number, since the team and the audit trail must not name a model.
        label = f"Agent of run {play.run.number}"
        user = User.objects.create(
            username=f"agent:{uuid.uuid4().hex}", name=label, password=make_password(None)
        )
        play.member = add_member(project, name=label, roles=[Role.AGENT], user=user)
        play.save(update_fields=["member"])
        return play, create_token(user, label)


def replace_token(play: Play) -> str:
    user = play.member.user if play.member else None
    if play.player != Play.Player.AGENT or user is None:
        raise InputError(f"Run {play.run.number} is not played by an agent, so it has no token.")
    with writing(play.run.project):
        for token in user.tokens.filter(revoked_at=None):
            revoke_token(token)
        return create_token(user, user.name)
