from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics, mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.permissions import IsAdmin
from apps.datasets.models import Venue
from apps.venues import claims, search
from apps.venues.directory import directory_for
from apps.venues.forms import PinSerializer
from apps.venues.models import Claim, ClaimStatus
from apps.venues.ownership import owned_by
from locpromo.errors import Refusal
from locpromo.web.api import COUNT_LIMIT, Pagination, user_of
from locpromo.web.inputs import checked


class VenueSerializer(serializers.ModelSerializer):
    id = serializers.IntegerField(help_text="What the routes under `/venues/` take.")
    venue_id = serializers.CharField(source="external_id", help_text="Your own id.")
    lat = serializers.FloatField()
    lon = serializers.FloatField()

    class Meta:
        model = Venue
        fields: tuple[str, ...] = ("id", "venue_id", "name", "categories", "lat", "lon")


class FoundVenueSerializer(VenueSerializer):
    exact = serializers.SerializerMethodField()

    class Meta(VenueSerializer.Meta):
        fields = (*VenueSerializer.Meta.fields, "exact")

    def get_exact(self, venue: Venue) -> bool:
        return self.context["exact"]


class OwnVenueSerializer(VenueSerializer):
    dataset = serializers.CharField()

    class Meta(VenueSerializer.Meta):
        fields = (*VenueSerializer.Meta.fields, "dataset")


class MatchesPagination(Pagination):
    """Pages over a search's matches, which are counted only so far, or over its near misses."""

    request: Request

    def get_count(self, queryset: Any) -> int:
        if isinstance(queryset, search.Matches):
            return queryset.count(self.get_offset(self.request) + COUNT_LIMIT)
        return len(queryset)


@extend_schema_view(get=extend_schema(parameters=[search.SearchSerializer]))
class SearchView(generics.ListAPIView):
    """Search a data set's venues by name, category and area.

    The best matches come first, and of equally good ones the busiest.
    If no name has the words, the closest names are listed instead, and their `exact` is false.
    """

    permission_classes = (IsAuthenticated,)
    queryset = Venue.objects.none()
    serializer_class = FoundVenueSerializer

    def list(self, request: Request, dataset: str) -> Response:
        directory = directory_for(user_of(request), dataset)
        query, pages = checked(search.SearchSerializer, request.query_params), MatchesPagination()
        matches: Any = search.search(directory, **query)
        venues: Any = pages.paginate_queryset(matches, request)
        if not (exact := bool(pages.count)):
            matches = search.near_misses(directory, **query)
            venues = pages.paginate_queryset(matches, request)
        shown = [directory.as_shown(venue) for venue in venues or ()]
        return pages.get_paginated_response(FoundVenueSerializer(shown, many=True, context={"exact": exact}).data)


class MyVenuesView(generics.ListAPIView):
    """The venues that are yours."""

    permission_classes = (IsAuthenticated,)
    queryset = Venue.objects.none()
    serializer_class = OwnVenueSerializer

    def get_queryset(self) -> QuerySet:
        return owned_by(user_of(self.request))


class ClaimSerializer(serializers.ModelSerializer):
    owner = serializers.CharField()
    dataset = serializers.CharField()
    venue = serializers.IntegerField(
        source="venue_id", allow_null=True, help_text="Null for a pin that awaits approval."
    )
    lat = serializers.FloatField(source="location.y")
    lon = serializers.FloatField(source="location.x")

    class Meta:
        model = Claim
        fields = ("id", "owner", "dataset", "venue", "name", "categories", "lat", "lon", "note", "status", "created_at")


class AskSerializer(serializers.Serializer):
    dataset = serializers.CharField()
    venue_id = serializers.CharField(required=False, help_text="A venue that the data set has.")
    note = serializers.CharField(max_length=1000, default="", allow_blank=True)
    pin = PinSerializer(required=False, help_text="Or one that it does not have.")


class ShownSerializer(serializers.Serializer):
    status = serializers.ChoiceField(
        ClaimStatus.choices,
        required=False,
        help_text="The status you last saw. If it has changed, nothing is done.",
    )


@extend_schema_view(destroy=extend_schema(parameters=[ShownSerializer]))
class ClaimViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Owners' requests for venues. Admins see everyone's."""

    permission_classes = (IsAuthenticated,)
    queryset = Claim.objects.none()
    serializer_class = ClaimSerializer
    lookup_url_kwarg = "claim"
    lookup_value_converter = "int"

    def perform_destroy(self, instance: Claim) -> None:
        claims.withdraw(claim=instance, user=user_of(self.request), shown=self._shown())

    def get_queryset(self) -> QuerySet:
        return Claim.objects.visible_to(user_of(self.request)).select_related("owner", "dataset")

    @extend_schema(request=AskSerializer, responses={201: ClaimSerializer})
    def create(self, request: Request) -> Response:
        """Ask for a venue, or drop a pin for one that has not opened yet. A repeat answers with the same request."""
        asked, owner = checked(AskSerializer, request.data), user_of(request)
        directory = directory_for(owner, asked["dataset"])
        if ("pin" in asked) == ("venue_id" in asked):
            raise Refusal("Give either venue_id or pin.")
        if "pin" in asked:
            claim = claims.drop_pin(owner=owner, dataset=directory.dataset, **asked["pin"])
        else:
            claim = claims.ask_for(owner=owner, venue=directory.venue_with_id(asked["venue_id"]), note=asked["note"])
        return Response(ClaimSerializer(claim).data, status=201)

    @extend_schema(request=None, parameters=[ShownSerializer])
    @action(detail=True, methods=["post"], permission_classes=[IsAdmin])
    def approve(self, request: Request, claim: int) -> Response:
        """Give the venue to the owner who asked for it."""
        return self._decide(approve=True)

    @extend_schema(request=None, parameters=[ShownSerializer])
    @action(detail=True, methods=["post"], permission_classes=[IsAdmin])
    def decline(self, request: Request, claim: int) -> Response:
        """Turn a request down, or take an approved venue away."""
        return self._decide(approve=False)

    def _decide(self, approve: bool) -> Response:
        claim = self.get_object()
        claims.decide(claim=claim, approve=approve, user=user_of(self.request), shown=self._shown())
        return Response(ClaimSerializer(claim).data)

    def _shown(self) -> str | None:
        return checked(ShownSerializer, self.request.query_params).get("status")
