"""Releases lie above results, and yet its pages show a release's board, and what blocks the next."""

from typing import NamedTuple

from django.dispatch import Signal

# Sent by a project, with `version`, `judge` and `held_out`. Its one receiver returns the board.
release_board_wanted = Signal()
# Sent by a member, with `public` if it wants `of_public` too. Its one receiver returns `Blockers`.
blockers_wanted = Signal()


class Blocker(NamedTuple):
    title: str
    cases: int
    # The words and address of the page on which it can be put right.
    remedy: str
    fix: str


class Blockers(NamedTuple):
    """The rest is looked for only once no case is unsettled."""

    unsettled: int
    of_final: tuple[Blocker, ...] = ()
    of_public: tuple[Blocker, ...] = ()
    # The cases whose findings are kept from this member.
    not_checked: int = 0
