from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "adjudication.review"

    def ready(self) -> None:
        from adjudication.review.curation.tool_pictures import in_trajectories, is_in_a_trajectory
        from cases.text_search.places import TOOL_PICTURES
        from cases.unused_images import OTHER_HOLDERS

        OTHER_HOLDERS.add(is_in_a_trajectory)
        TOOL_PICTURES.add(in_trajectories)
