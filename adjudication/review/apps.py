from typing import Any

from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "adjudication.review"

    def ready(self) -> None:
        from adjudication.review.drawn_boxes import boxes_drawn_on
        from cases.answers_seen import SAW_ANSWERS
        from cases.filing import CARRIED_OVER
        from cases.picture_holders import DRAWN_BOXES

        CARRIED_OVER.add(_keep_held)
        DRAWN_BOXES.add(boxes_drawn_on)
        SAW_ANSWERS.add(_record_drafts_answers)


def _record_drafts_answers(member: Any, case: Any) -> None:
    # Late, since blinding brings in the imaging libraries.
    from adjudication.review.blinding.visibility import record_drafts_answers

    record_drafts_answers(member, case)


def _keep_held(case: Any, earlier: int) -> None:
    from adjudication.review.disputes import keep_held

    keep_held(case, earlier)
