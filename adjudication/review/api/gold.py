"""The API for gold and agreement."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.gold.reports import agreement_by_kind, label_rows
from adjudication.review.loading import each_gold
from adjudication.review.visibility import ANSWERS, reveal
from projects.api_base import ProjectAPIView


class Gold(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Every current question, as `workup gold --json` gives them."""
        labels = label_rows(each_gold(self.me.project))
        reveal(self.me, ANSWERS)
        return Response({"labels": labels})


class Agreement(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Agreement for each kind of question, as `workup agreement --json` gives it."""
        return Response({"questions": agreement_by_kind(each_gold(self.me.project))})
