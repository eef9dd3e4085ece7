from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "adjudication.review"

    def ready(self) -> None:
        from adjudication.review.tool_pictures import in_trajectories, is_in_a_trajectory
        from adjudication.trajectories.played_pictures import drawn_from
        from cases.blackouts import DRAWN_FROM
        from cases.pictures import OTHER_HOLDERS
        from cases.text_search.places import TOOL_PICTURES

        DRAWN_FROM.add(drawn_from)
        OTHER_HOLDERS.add(is_in_a_trajectory)
        TOOL_PICTURES.add(in_trajectories)
