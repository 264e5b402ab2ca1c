from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.campaigns import launch
from apps.campaigns.api import CampaignSerializer
from apps.campaigns.planner import plan_for_user
from apps.campaigns.planner_api import SeedSerializer
from apps.campaigns.services import campaign_for
from apps.planning.options import PlanOptions, PlanOptionsSerializer
from apps.venues.ownership import venue_for
from locpromo.web.api import user_of
from locpromo.web.inputs import checked

BUSY = OpenApiResponse(description="The worker is busy, and nothing was launched. Ask the same again.")


class LaunchPreviewSerializer(serializers.Serializer):
    plan = serializers.CharField(help_text="Stands for these people. Send it back to launch.")
    seeds = SeedSerializer(many=True)
    starts_on = serializers.DateField()
    ends_on = serializers.DateField()
    cap = serializers.IntegerField(help_text="The default.")
    no_control = serializers.CharField(help_text="Why nobody can be held back. Blank if they can.")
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
        return Response(LaunchPreviewSerializer(vars(preview) | {"seeds": plan.seeds}).data)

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
        found, options = venue_for(user, venue), PlanOptions.read(request.query_params)
        asked = launch.CampaignSpec.read(request.data)
        try:
            campaign = launch.launch(venue=found, options=options, spec=asked, user=user)
        except launch.AlreadyLaunched as earlier:
            if not asked.describes(campaign := earlier.campaign):
                raise
        return Response(CampaignSerializer(campaign_for(user, campaign.pk)).data, status=201)

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, launch.PlanChanged | launch.AlreadyLaunched):
            return Response({"detail": str(exc)}, status=409)
        return super().handle_exception(exc)
