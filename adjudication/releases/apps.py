from typing import Any

from django.apps import AppConfig

from adjudication.results.signals import blockers_wanted, release_board_wanted


class ReleasesConfig(AppConfig):
    name = "adjudication.releases"

    def ready(self) -> None:
        release_board_wanted.connect(_give_board)
        blockers_wanted.connect(_give_blockers)


def _give_board(sender: Any, version: str, judge: str, held_out: bool, **_: object) -> object:
    # Imported here, so that a command which scores nothing does not load it.
    from adjudication.releases.scores import release_board

    return release_board(sender, version, judge, held_out=held_out)


def _give_blockers(sender: Any, public: bool, **_: object) -> object:
    from adjudication.releases.readiness import blockers

    return blockers(sender, public=public)
