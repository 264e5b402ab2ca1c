from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiResponse, extend_schema, extend_schema_view
from rest_framework import generics, mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.datasets import link_decisions, services, uploads
from apps.datasets.access import InDataset
from apps.datasets.jobs import start_export, start_upload
from apps.datasets.models import Dataset, Person
from apps.datasets.people import PeopleSerializer, find_people
from apps.jobs.api import JobSerializer, accepted
from locpromo.intake.layouts import FIELDS
from locpromo.intake.options import Options
from locpromo.web import rates
from locpromo.web.api import user_of
from locpromo.web.inputs import checked

MAX_BATCH = 10_000


class DatasetSerializer(serializers.ModelSerializer):
    """A data set, with its counts of rows."""

    people = serializers.IntegerField(source="counts.people", read_only=True)
    venues = serializers.IntegerField(source="counts.venues", read_only=True)
    friendships = serializers.IntegerField(source="counts.friendships", read_only=True)
    checkins = serializers.IntegerField(source="counts.checkins", read_only=True)
    weaknesses = serializers.ListField(source="summary.weaknesses", child=serializers.CharField(), read_only=True)

    class Meta:
        model = Dataset
        fields = ("name", "generated", "version", "people", "venues", "friendships", "checkins", "weaknesses")
        read_only_fields = ("generated", "version")


class ExportSerializer(serializers.Serializer):
    """How to write an export."""

    spreadsheet = serializers.BooleanField(
        default=False, help_text="Write a table whose text looks like a formula as a workbook, and not as CSV."
    )


class DatasetViewSet(mixins.CreateModelMixin, mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Named data sets. An import creates one by itself; create an empty one to fill it with live batches."""

    queryset = Dataset.objects.none()
    serializer_class = DatasetSerializer
    lookup_field, lookup_url_kwarg = "name", "dataset"

    def get_queryset(self) -> QuerySet:
        return Dataset.objects.visible_to(user_of(self.request))

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        serializer.instance = services.create_empty(name=serializer.validated_data["name"], by=user_of(self.request))

    def perform_destroy(self, instance: Dataset) -> None:
        services.delete(instance, user_of(self.request))

    @extend_schema(request=ExportSerializer, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def exports(self, request: Request, dataset: str) -> Response:
        """The three tables, as the job's zip file."""
        job = start_export(dataset=self.get_object(), user=user_of(request), **checked(ExportSerializer, request.data))
        return accepted(request, job)


def _data_sets(meaning: str) -> serializers.Field:
    name = serializers.CharField(max_length=60)
    return serializers.ListField(child=name, required=False, max_length=1000, help_text=meaning)


def _pop_answers(asked: dict[str, Any]) -> link_decisions.Answers:
    return link_decisions.as_answers(asked.pop("same_people_as", ()), asked.pop("other_people_than", ()))


class RowOptionsSerializer(serializers.Serializer):
    """What imports and live batches may both say about their rows."""

    timezone = serializers.CharField(required=False, help_text="Of times that name none. Else they are local.")
    date_order = serializers.ChoiceField(["dmy", "mdy"], required=False)
    same_people_as = _data_sets("Data sets of the same people, whose erasures and opt-outs then hold here too.")
    other_people_than = _data_sets("Data sets in which the same ids mean other people.")


class ImportSerializer(RowOptionsSerializer):
    """Files to import, and how to read them."""

    checkins = serializers.FileField(required=False, allow_empty_file=True)
    venues = serializers.FileField(required=False, allow_empty_file=True)
    friendships = serializers.FileField(required=False, allow_empty_file=True)
    encoding = serializers.CharField(required=False)
    separator = serializers.CharField(required=False, trim_whitespace=False)
    sheet = serializers.CharField(required=False)
    columns = serializers.JSONField(required=False, help_text='Such as {"checkins": {"time": "visited_at"}}.')
    preview = serializers.BooleanField(default=False, help_text="Only show how the files would be read.")


class ImportView(APIView):
    """Imports of files."""

    parser_classes = (MultiPartParser,)
    body_limit = uploads.BODY_LIMIT

    @extend_schema(request=ImportSerializer, responses={202: JobSerializer, 200: dict})
    def post(self, request: Request, dataset: str) -> Response:
        """Create the data set from files, or add to it. All or nothing."""
        asked = checked(ImportSerializer, request.data)
        files, preview_only = {role: asked.pop(role) for role in FIELDS if role in asked}, asked.pop("preview")
        answers = _pop_answers(asked)
        upload = uploads.save_upload(
            name=dataset, files=list(files.values()), roles=list(files), options=Options(**asked), answers=answers
        )
        if not preview_only:
            return accepted(request, start_upload(upload=upload, user=user_of(request)))
        try:
            return Response(asdict(uploads.preview_upload(upload)[0]))
        finally:
            upload.delete()


class Records(serializers.ListField):
    """The reader checks records by column, which is far faster than a serializer for each."""

    def __init__(self, fields: str) -> None:
        super().__init__(child=serializers.DictField(), required=False, max_length=MAX_BATCH, help_text=fields)

    def run_child_validation(self, data: Any) -> Any:
        return data


class BatchSerializer(RowOptionsSerializer):
    """Live rows to store."""

    checkins = Records("user_id, venue_id and time")
    venues = Records("venue_id, lat and lon, and optionally name and categories")
    friendships = Records("user_id and friend_id")

    def validate(self, asked: dict[str, Any]) -> dict[str, Any]:
        """A misspelt list would otherwise be dropped, with a reply that looks like a harmless retry."""
        if unknown := sorted(self.initial_data.keys() - self.fields.keys()):
            raise serializers.ValidationError(f"A batch has no {unknown[0]!r}. It may have: {', '.join(self.fields)}.")
        return asked


class BatchReplySerializer(serializers.Serializer):
    """What came of a live batch."""

    added = serializers.DictField(child=serializers.IntegerField())
    set_aside = serializers.ListField(child=serializers.DictField(), help_text="list, record (from 1) and reason")
    notes = serializers.ListField(child=serializers.CharField())


class BatchView(InDataset, APIView):
    """Live batches."""

    @extend_schema(
        request=BatchSerializer,
        responses={200: BatchReplySerializer, 409: OpenApiResponse(description="An import is running. Send it again.")},
    )
    def post(self, request: Request, dataset: str) -> Response:
        """Live check-ins, venues and friendships, in any order. It is safe to retry: repeated rows add nothing."""
        rates.spend("batches", request.user.pk)
        target, asked = self.dataset, checked(BatchSerializer, request.data)
        records = {role: asked.pop(role) for role in FIELDS if role in asked}
        answers, user = _pop_answers(asked), user_of(request)
        options = Options(**asked)
        result = services.add_batch(dataset=target, records=records, options=options, answers=answers, user=user)
        return Response(asdict(result))


class PersonSerializer(serializers.ModelSerializer):
    """A person in the data."""

    user_id = serializers.CharField(source="external_id")

    class Meta:
        model = Person
        fields = ("user_id", "checkin_count", "opted_out")


@extend_schema_view(get=extend_schema(parameters=[PeopleSerializer]))
class PeopleView(InDataset, generics.ListAPIView):
    """The people in a data set, the most active first."""

    queryset = Person.objects.none()
    serializer_class = PersonSerializer

    def get_queryset(self) -> QuerySet:
        return find_people(self.dataset, **checked(PeopleSerializer, self.request.query_params))
