from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "adjudication.review"

    def ready(self) -> None:
        from adjudication.review.blinding.visibility import record_drafts_answers
        from adjudication.review.drawn_boxes import boxes_drawn_on
        from cases.drafts import SAW_ANSWERS
        from cases.picture_holders import DRAWN_BOXES

        DRAWN_BOXES.add(boxes_drawn_on)
        SAW_ANSWERS.add(record_drafts_answers)
