"""The API routes that take a plan's query: the plan itself, and launching it."""

from typing import Any

from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.campaigns import launch
from apps.campaigns.api import CampaignSerializer
from apps.campaigns.planner import plan_for_user
from apps.campaigns.services import campaign_for
from apps.planning.options import PlanOptions, PlanOptionsSerializer
from apps.planning.plans import Plan, PlannedSeed
from apps.venues import cells
from apps.venues.crowds import MIN_PEOPLE_IN_CELL
from apps.venues.ownership import venue_for
from locpromo.web.api import user_of
from locpromo.web.inputs import checked

BUSY = OpenApiResponse(description="The worker is busy, and nothing was launched. Ask the same again.")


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

    def get_cell_centre(self, seed: PlannedSeed) -> list[float] | None:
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
        plan = plan_for_user(venue=venue_for(user, venue), options=PlanOptions.read(request.query_params), user=user)
        return Response(PlanSerializer(plan).data)


class LaunchPreviewSerializer(serializers.Serializer):
    plan = serializers.CharField(source="fingerprint", help_text="Stands for these people. Send it back to launch.")
    seeds = SeedSerializer(many=True)
    starts_on = serializers.DateField()
    ends_on = serializers.DateField()
    cap = serializers.IntegerField(help_text="The default.")
    no_control = serializers.CharField(
        source="why_no_control", help_text="Why nobody can be held back. Blank if they can."
    )
    detectable = serializers.IntegerField(
        allow_null=True, help_text="The fewest extra visitors that a control group would show four times in five."
    )
    expected = serializers.FloatField(help_text="The visitors that the plan expects with half of its people invited.")


class LaunchView(APIView):
    permission_classes = (IsAuthenticated,)

    @extend_schema(
        parameters=[PlanOptionsSerializer, launch.DatesSerializer], responses={200: LaunchPreviewSerializer, 202: BUSY}
    )
    def get(self, request: Request, venue: int) -> Response:
        """What launching this plan would do, and the smallest lift that it could detect."""
        user, query = user_of(request), request.query_params
        plan = plan_for_user(venue=venue_for(user, venue), options=PlanOptions.read(query), user=user)
        preview = launch.preview(plan, **checked(launch.DatesSerializer, query))
        return Response(LaunchPreviewSerializer(preview).data)

    @extend_schema(
        parameters=[PlanOptionsSerializer],
        request=launch.LaunchSerializer,
        responses={
            201: CampaignSerializer,
            202: BUSY,
            409: OpenApiResponse(description="The plan has changed, or was launched on other terms."),
        },
    )
    def post(self, request: Request, venue: int) -> Response:
        """Launch the plan that the query describes. The same request again gives the same campaign."""
        user = user_of(request)
        place, options = venue_for(user, venue), PlanOptions.read(request.query_params)
        spec = launch.CampaignSpec(**checked(launch.LaunchSerializer, request.data))
        try:
            campaign = launch.launch(venue=place, options=options, spec=spec, user=user)
        except launch.PlanChanged as changed:
            return Response({"detail": str(changed)}, status=409)
        except launch.AlreadyLaunched as earlier:
            if not spec.describes(campaign := earlier.campaign):
                return Response({"detail": str(earlier)}, status=409)
        return Response(CampaignSerializer(campaign_for(user, campaign.pk)).data, status=201)
