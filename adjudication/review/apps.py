from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "adjudication.review"

    def ready(self) -> None:
        from adjudication.review.drawn_boxes import boxes_drawn_on
        from cases.picture_holders import DRAWN_BOXES

        DRAWN_BOXES.add(boxes_drawn_on)
