"""The API for scores, tables of results and training cut-offs."""

from django.http import Http404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.benchmarks.workup.metrics.trajectory import OUTCOMES
from adjudication.judges.grades import JUDGE_NAMES
from adjudication.results.benchmarks.schemes import SCHEMES
from adjudication.results.leaderboard.cutoffs import cutoff_of, cutoff_version, set_cutoff
from adjudication.results.leaderboard.layouts import table_of
from adjudication.results.leaderboard.selecting import select
from adjudication.results.leaderboard.slices import scores_document
from adjudication.results.leaderboard.table_files import table_document
from adjudication.results.leaderboard.tables import TABLES
from adjudication.review.blinding.visibility import reveal
from adjudication.review.models import ExposureType
from projects.api_base import ProjectAPIView, VersionedSerializer

_FACETS = list(dict.fromkeys(facet for scheme in SCHEMES.values() for facet in scheme.facets))
_METRICS = [metric for scheme in SCHEMES.values() for metric in scheme.headline]
_SELECTING = [
    OpenApiParameter("judge", enum=JUDGE_NAMES, default="best"),
    OpenApiParameter(
        "release", description="A version, perhaps followed by `:held-out`. By default, current gold."
    ),
    OpenApiParameter("by", enum=_FACETS, description="What to slice by. Each kind of benchmark has its own."),
    OpenApiParameter("value", description="Only this slice."),
    OpenApiParameter("matched", bool, description="Leave out trajectories with a wrongly matched request."),
]
_OF_TABLES = [
    OpenApiParameter("table", location="path", enum=list(TABLES)),
    OpenApiParameter("metric", enum=_METRICS),
    OpenApiParameter("outcome", enum=OUTCOMES),
    *(OpenApiParameter(name, int, description="A run's number.") for name in ("run", "a", "b")),
]


class CutoffSerializer(VersionedSerializer):
    date = serializers.DateField(allow_null=True)


class Scores(ProjectAPIView):
    @extend_schema(parameters=_SELECTING, responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Every run's metrics, as `workup score --json` gives them."""
        selection = select(self.me, request.query_params.dict())
        document = scores_document(selection.board, selection.cutoffs)
        return Response({"synthetic": self.me.project.is_synthetic, **document})


class ResultTable(ProjectAPIView):
    @extend_schema(parameters=[*_SELECTING, *_OF_TABLES], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str, table: str) -> Response:
        """One of the tables of the Results pages."""
        if table not in TABLES:
            raise Http404
        selection = select(self.me, request.query_params.dict())
        return Response(table_document(table_of(selection, table), selection.caption))


class Cutoff(ProjectAPIView):
    @extend_schema(responses=CutoffSerializer)
    def get(self, request: Request, slug: str, number: int) -> Response:
        """The training cut-off of this run's model."""
        day = cutoff_of(self.me.project, number)
        # The date can tell which model it is.
        reveal(self.me, [ExposureType.RUN_IDENTITY])
        return Response(CutoffSerializer({"date": day, "version": cutoff_version(day)}).data)

    @extend_schema(request=CutoffSerializer, responses=CutoffSerializer)
    def put(self, request: Request, slug: str, number: int) -> Response:
        """Set the training cut-off of this run's model, or remove it with null."""
        given = self.valid(CutoffSerializer)
        set_cutoff(number, given["date"], by=self.me, seen=given.get("version"))
        return Response(CutoffSerializer(given | {"version": cutoff_version(given["date"])}).data)
