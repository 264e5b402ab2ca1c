from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.datasets.access import InDataset
from apps.datasets.models import Person
from apps.jobs.api import JobSerializer, accepted
from apps.recommendations.jobs import start_lists
from apps.recommendations.services import FilteredListSerializer, ListSerializer, suggest
from apps.training.serving import run_to_serve
from apps.venues.api import VenueSerializer
from locpromo.web.api import user_of
from locpromo.web.inputs import checked


class PersonListSerializer(FilteredListSerializer):
    user_id = serializers.CharField(required=False, help_text="None, or an unknown one, is a newcomer.")


class SuggestionSerializer(serializers.Serializer):
    rank = serializers.IntegerField()
    venue = VenueSerializer()
    score = serializers.FloatField()
    filled = serializers.BooleanField(help_text="Added to fill the list, past the model's own positive scores.")
    reason = serializers.CharField()


class SuggestionsSerializer(serializers.Serializer):
    newcomer = serializers.BooleanField()
    inferred_ties = serializers.BooleanField()
    results = SuggestionSerializer(many=True)


class RecommendationsView(InDataset, APIView):
    @extend_schema(parameters=[PersonListSerializer], responses=SuggestionsSerializer)
    def get(self, request: Request, dataset: str) -> Response:
        """New venues for one person, as of their newest check-in."""
        query, run = checked(PersonListSerializer, request.query_params), run_to_serve(self.dataset)
        person = Person.objects.filter(dataset=self.dataset, external_id=query.pop("user_id", "")).first()
        results = suggest(dataset=self.dataset, run=run, person=person, **query)
        reply = {"newcomer": person is None, "inferred_ties": run.ties_are_inferred, "results": results}
        return Response(SuggestionsSerializer(reply).data)

    @extend_schema(request=ListSerializer, responses={202: JobSerializer})
    def post(self, request: Request, dataset: str) -> Response:
        """Lists for everyone, as the job's CSV file."""
        job = start_lists(dataset=self.dataset, user=user_of(request), **checked(ListSerializer, request.data))
        return accepted(request, job)
