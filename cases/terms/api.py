"""The API for a project's terminologies and synonyms."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from cases.models import Terminology
from cases.terms import terminologies
from cases.terms.term_files import MAX_BYTES
from projects.api_base import ProjectAPIView
from projects.models import Role


class ListsSerializer(serializers.Serializer[None]):
    of = serializers.ChoiceField(Terminology.Of.values, default=Terminology.Of.DIAGNOSIS.value)


class TerminologyFileSerializer(ListsSerializer):
    file = serializers.FileField(help_text="A sheet of terms, or an OBO file.")
    name = serializers.CharField(default="", max_length=100, help_text="A name in use replaces that list.")
    encoding = serializers.CharField(default="")


class TerminologyNameSerializer(ListsSerializer):
    name = serializers.CharField(max_length=100)


class SynonymSerializer(ListsSerializer):
    term = serializers.CharField()
    synonym = serializers.CharField()
    remove = serializers.BooleanField(default=False)


class Terminologies(ProjectAPIView):
    roles = (Role.LEAD,)
    parser_classes = [MultiPartParser]

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, slug: str) -> Response:
        """The terminologies, and each version of the synonyms, as `workup terms --json`."""
        return Response(terminologies.listed_terms(self.me.project, self.me))

    @extend_schema(request=TerminologyFileSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Load a terminology."""
        given = self.valid(TerminologyFileSerializer)
        file = given.pop("file")
        data = file.read(MAX_BYTES + 1)
        return Response(
            terminologies.load_terminology(self.me.project, data, file_name=file.name, by=self.me, **given)
        )


class RemoveTerminology(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(request=TerminologyNameSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Remove a terminology."""
        found = terminologies.terminology_named(self.me.project, **self.valid(TerminologyNameSerializer))
        return Response(terminologies.remove_terminology(found, by=self.me))


class Synonyms(ProjectAPIView):
    roles = (Role.LEAD,)

    @extend_schema(request=SynonymSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, slug: str) -> Response:
        """Add one synonym, or remove one."""
        given = self.valid(SynonymSerializer)
        removes = given.pop("remove")
        return Response(terminologies.change_synonym(self.me.project, removes=removes, by=self.me, **given))
