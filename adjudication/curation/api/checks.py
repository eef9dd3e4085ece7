"""The API for a project's checks."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.curation.check_reports import findings_open_to, record_showing, report
from cases.text_search.searching import search_progress
from projects.api_base import ProjectAPIView


class Checks(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """What `workup check_cases --json` gives, less the `hidden_cases` that you may yet read blind."""
        rows, hidden = findings_open_to(self.me)
        record_showing(self.me, rows)
        pending = search_progress(self.me.project)["pending"]
        return Response(report(rows) | {"hidden_cases": hidden, "unsearched_images": pending})
