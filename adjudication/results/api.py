"""The API for scores, tables of results, training cut-offs, reading plans and progress."""

from typing import Any

from django.http import Http404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from adjudication.episodes.agent_api import AgentView
from adjudication.judges.verdicts import JUDGE_HELP
from adjudication.results.agent_scores import own_scores
from adjudication.results.agreement import statistics
from adjudication.results.costs import run_costs
from adjudication.results.cutoffs import cutoff_of, cutoff_version, set_cutoff
from adjudication.results.drilldown import DrilldownForm, cases_behind
from adjudication.results.pages import pages_of, table_of
from adjudication.results.plans import check_has_run, choose_plan, plan_rows
from adjudication.results.progress import summary
from adjudication.results.selection import select
from adjudication.results.slices import scores_document
from adjudication.results.table_files import table_document
from adjudication.review.blinding.visibility import Scope, reveal
from adjudication.review.models import ExposureType, ReadingPlan
from cases.benchmark_types import benchmark_types
from projects.api_base import ProjectAPIView, VersionedSerializer
from projects.models import Role
from scoring.protocol import DEPTHS

_OWN = "Each kind of benchmark has its own."
_SELECTING = [
    OpenApiParameter("judge", default="best", description=JUDGE_HELP),
    OpenApiParameter(
        "release", description="A version, perhaps followed by `:held-out`. By default, current gold."
    ),
    OpenApiParameter("by", description=f"What to slice by. {_OWN}"),
    OpenApiParameter("value", description="Only this slice."),
    OpenApiParameter("matched", bool, description="Leave out trajectories with a wrongly matched request."),
]
_OF_TABLES = [
    OpenApiParameter("table", location="path", description=f"Such as `leaderboard`. {_OWN}"),
    OpenApiParameter("metric", description=f"A headline metric. {_OWN}"),
    OpenApiParameter("outcome", description="Only the trajectories that ended so, where they have outcomes."),
    OpenApiParameter("wrong_lesion", description="With 1, only right diagnoses whose point scores 0."),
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


class Tables(ProjectAPIView):
    @extend_schema(parameters=[*_SELECTING, *_OF_TABLES], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str, table: str) -> Response:
        """One of the tables of the Results pages."""
        if not any(table in pages_of(each).tables for each in benchmark_types()):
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


class AgentScores(AgentView):
    @extend_schema(
        responses={
            200: OpenApiTypes.OBJECT,
            409: OpenApiResponse(description="The run is unfinished, or its scores would give a case away."),
        }
    )
    def get(self, request: Request, slug: str) -> Response:
        """The finished run's means, over its cases that are not held out."""
        return Response(own_scores(self.play), headers={"Cache-Control": "no-store"})


class ReadingPlanSerializer(VersionedSerializer):
    run = serializers.IntegerField(min_value=1, max_value=2**31 - 1, help_text="The run's number.")
    kind = serializers.ChoiceField(ReadingPlan.Kind.choices, required=False)
    depth = serializers.ChoiceField(
        DEPTHS, required=False, allow_null=True, help_text="Null is the protocol's. Left out, it stays."
    )
    size = serializers.IntegerField(default=None, allow_null=True, help_text="For `sample`.")
    half_width = serializers.FloatField(default=None, allow_null=True, help_text="For `until_narrow`.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "kind" not in attrs and ("depth" not in attrs or attrs["size"] or attrs["half_width"]):
            raise serializers.ValidationError({"kind": "This field is required."})
        return attrs


class Plans(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """Each run's reading plan, by the run's number."""
        return Response({"plans": plan_rows(self.me.project)})

    @extend_schema(request=ReadingPlanSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Choose how much of one run is read, how deeply, or both."""
        chosen = self.valid(ReadingPlanSerializer)
        if "depth" in chosen:
            chosen["depth"] = chosen["depth"] or ""
        choose_plan(self.me, chosen.pop("run"), seen=chosen.pop("version", None), **chosen)
        return self.get(request, slug)


class Costs(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str, number: int) -> Response:
        """What reading this run at each depth would cost, in answers, rulings and hours."""
        check_has_run(self.me.project, number)
        return Response(run_costs(self.me.project, number, Scope.as_stored(self.me)))


class Progress(ProjectAPIView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The figures of the Progress page, without the cases that you may still be asked."""
        scope = Scope.of(self.me)
        return Response(summary(scope) | statistics(scope))


class ProgressCases(ProjectAPIView):
    @extend_schema(
        parameters=[OpenApiParameter(name) for name in DrilldownForm.base_fields],
        responses=OpenApiTypes.OBJECT,
    )
    def get(self, request: Request, slug: str) -> Response:
        """The cases behind one figure. A list that tells answers records that you have seen them."""
        return Response(cases_behind(self.me, request.query_params))
