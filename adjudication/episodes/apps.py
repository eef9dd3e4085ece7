from django.apps import AppConfig


class EpisodesConfig(AppConfig):
    name = "adjudication.episodes"

    def ready(self) -> None:
        """What holds an episode back must be a finding, though its case may have moved on."""
        from adjudication.episodes.runs import pinned_revisions
        from cases.picture_holders import PINNED_REVISIONS

        PINNED_REVISIONS.add(pinned_revisions)
