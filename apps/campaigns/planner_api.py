from typing import Any

from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.campaigns.planner import plan_for_user
from apps.planning.options import PlanOptions, PlanOptionsSerializer
from apps.planning.plans import Plan, Seed
from apps.venues import cells
from apps.venues.crowds import MIN_PEOPLE_IN_CELL
from apps.venues.ownership import venue_for
from locpromo.web.api import user_of


class SeedSerializer(serializers.Serializer):
    rank = serializers.IntegerField()
    name = serializers.CharField(help_text="The person's id. Owners get a pseudonym, which differs per venue.")
    gain = serializers.FloatField(help_text="Rounded for owners.")
    total = serializers.FloatField(help_text="Expected followers of the seeds so far, if they all come.")
    reason = serializers.CharField()
    pinned = serializers.BooleanField()
    cell = serializers.CharField(
        allow_null=True,
        help_text="The H3 cell where the person is usually seen: about a kilometre wide, and for owners as much wider"
        f" as it takes to hold {MIN_PEOPLE_IN_CELL} people. Null if none does.",
    )
    cell_centre = serializers.SerializerMethodField(help_text="[lon, lat]")

    def get_cell_centre(self, seed: Seed) -> list[float] | None:
        return cells.centre(seed.cell) if seed.cell else None


class ForecastSerializer(serializers.Serializer):
    take_up = serializers.SerializerMethodField(help_text="Per cent.")
    expected = serializers.FloatField(help_text="Followers within 30 days, at that take-up.")
    low = serializers.FloatField(help_text="The number is from low to high at least four times in five.")
    high = serializers.FloatField()
    anyway = serializers.FloatField(help_text="How many of them would probably have come with no seed.")
    cost = serializers.FloatField()
    cost_per_follower = serializers.FloatField(allow_null=True)
    paying_seeds = serializers.IntegerField(help_text="Past this many, offers cost more than they bring.")
    regulars = serializers.FloatField(help_text="Followers of as many regulars.")
    best_connected = serializers.FloatField(help_text="Followers of as many of the people with most friends.")
    curve = serializers.ListField(child=serializers.FloatField(), help_text="Followers of 1, 2, 3... seeds.")

    def get_take_up(self, plan: Plan) -> float:
        return round(100 * plan.take_up.share, 6)


class PlanSerializer(serializers.Serializer):
    warnings = serializers.ListField(child=serializers.CharField())
    seeds = SeedSerializer(many=True)
    forecast: Any = ForecastSerializer(source="*")
    followers = serializers.JSONField(help_text="GeoJSON cells that hold at least five friends of the seeds.")
    pool_size = serializers.IntegerField()
    radius_km = serializers.FloatField(allow_null=True)
    inferred_ties = serializers.BooleanField()


class PlanView(APIView):
    permission_classes = (IsAuthenticated,)

    @extend_schema(
        parameters=[PlanOptionsSerializer],
        responses={200: PlanSerializer, 202: OpenApiResponse(description="The worker is busy. Ask the same again.")},
    )
    def get(self, request: Request, venue: int) -> Response:
        """Whom to invite to a venue, and what to expect."""
        user = user_of(request)
        found = venue_for(user, venue)
        plan = plan_for_user(venue=found, options=PlanOptions.read(request.query_params), user=user)
        return Response(PlanSerializer(plan).data)
