from django.apps import AppConfig


class TrajectoriesConfig(AppConfig):
    name = "adjudication.trajectories"

    def ready(self) -> None:
        """The app below cannot see trajectories, so it is told of the pictures that only they hold."""
        from adjudication.trajectories.played_pictures import drawn_from, in_trajectories, is_played
        from cases.picture_holders import DRAWN_FROM, OTHER_HOLDERS, TOOL_PICTURES

        DRAWN_FROM.add(drawn_from)
        OTHER_HOLDERS.add(is_played)
        TOOL_PICTURES.add(in_trajectories)
