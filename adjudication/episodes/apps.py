from django.apps import AppConfig


class EpisodesConfig(AppConfig):
    name = "adjudication.episodes"

    def ready(self) -> None:
        """What holds an episode back must be a finding, though its case may have moved on."""
        from adjudication.episodes.withheld import pinned_revisions
        from cases.text_search.places import PINNED_REVISIONS

        PINNED_REVISIONS.add(pinned_revisions)
