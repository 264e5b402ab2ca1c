from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import generics, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.permissions import IsAnalyst
from apps.campaigns import invitations, results, services, till
from apps.campaigns.models import Campaign, Code
from apps.campaigns.services import campaign_for
from apps.venues.ownership import venue_for
from locpromo.web.api import user_of
from locpromo.web.inputs import checked


class LiftSerializer(serializers.Serializer):
    verdict = serializers.ChoiceField(results.Verdict.choices)
    reason = serializers.CharField()
    extra = serializers.IntegerField(allow_null=True, help_text="Visitors who would not have come without the offer.")
    low = serializers.IntegerField(allow_null=True, help_text="The 95% interval.")
    high = serializers.IntegerField(allow_null=True)
    campaigns = serializers.IntegerField(help_text="How many measured campaigns it rests on.")
    invited = serializers.IntegerField(help_text="How many invited people took part in the comparison.")
    inferred_ties = serializers.BooleanField()


class CountsSerializer(serializers.Serializer):
    invited = serializers.IntegerField()
    redeemed = serializers.IntegerField(help_text="By the invited themselves.")
    friend_codes = serializers.IntegerField(help_text="Taken from shared links.")
    friends_came = serializers.IntegerField(help_text="Friends' codes that were redeemed.")


class CampaignSerializer(CountsSerializer, serializers.ModelSerializer):
    venue = serializers.IntegerField(source="venue_id")
    stage = serializers.CharField(help_text="scheduled, running or finished.")
    starts_on = serializers.DateField(help_text="In the venue's time zone.")
    ends_on = serializers.DateField(help_text="The last day.")
    generated_data = serializers.BooleanField(source="dataset.generated")

    class Meta:
        model = Campaign
        fields: tuple[str, ...] = (
            *("id", "venue", "offer", "terms", "stage", "starts_on", "ends_on", "zone", "ended_early", "cap"),
            *("invited", "held_back", "redeemed", "friend_codes", "friends_came"),
            *("expected_redeemed", "expected_friends", "inferred_ties", "generated", "generated_data"),
        )


class CampaignResultSerializer(CampaignSerializer):
    lift = serializers.SerializerMethodField()

    class Meta(CampaignSerializer.Meta):
        fields = (*CampaignSerializer.Meta.fields, "lift")

    @extend_schema_field(LiftSerializer)
    def get_lift(self, campaign: Campaign) -> Any:
        return LiftSerializer(results.lift_of(campaign)).data


class PooledSerializer(CountsSerializer):
    lift = LiftSerializer()


class CardSerializer(serializers.Serializer):
    name = serializers.CharField(help_text="A pseudonym.")
    code = serializers.CharField()
    offer_url = serializers.CharField(help_text="What the card's QR code opens.")
    share_url = serializers.CharField(help_text="For them to pass to friends.")
    redeemed = serializers.BooleanField()
    friends_came = serializers.IntegerField()


class ExportedCodeSerializer(CardSerializer):
    name = None  # type: ignore[assignment]
    user_id = serializers.CharField(source="name", help_text="Your own id.")
    offer_url = serializers.CharField(help_text="For this person alone: it can opt them out. Never show it to a venue.")


class CodeSerializer(serializers.Serializer):
    code = serializers.CharField(source="__str__")
    campaign = serializers.IntegerField(source="campaign_id")
    offer = serializers.CharField(source="campaign.offer")
    for_friend = serializers.BooleanField()
    redeemed_at = serializers.DateTimeField(allow_null=True)
    objection = serializers.SerializerMethodField(help_text="Why it cannot be redeemed. Blank if it can, or just was.")

    def get_objection(self, code: Code) -> str:
        return "" if self.context.get("just_redeemed") else till.why_not_redeemable(code)


class VenueCampaignsView(generics.ListAPIView):
    """A venue's campaigns, the latest first."""

    permission_classes = (IsAuthenticated,)
    queryset = Campaign.objects.none()
    serializer_class = CampaignSerializer

    def get_queryset(self) -> QuerySet:
        return Campaign.objects.filter(venue=venue_for(user_of(self.request), self.kwargs["venue"])).with_counts()


class PooledResultsView(APIView):
    permission_classes = (IsAuthenticated,)

    @extend_schema(responses=PooledSerializer)
    def get(self, request: Request, venue: int) -> Response:
        """The results of all of a venue's campaigns together."""
        place = venue_for(user_of(request), venue)
        return Response(PooledSerializer({**results.totals(place), "lift": results.pooled_lift(place)}).data)


class CampaignViewSet(viewsets.ViewSet):
    permission_classes = (IsAuthenticated,)
    lookup_url_kwarg = "campaign"
    lookup_value_converter = "int"

    @extend_schema(responses=CampaignResultSerializer)
    def retrieve(self, request: Request, campaign: int) -> Response:
        """A campaign and its results."""
        return Response(CampaignResultSerializer(campaign_for(user_of(request), campaign)).data)

    @extend_schema(request=None, responses=CampaignResultSerializer)
    @action(detail=True, methods=["post"])
    def end(self, request: Request, campaign: int) -> Response:
        """End a campaign early."""
        services.end(campaign=campaign_for(user_of(request), campaign), user=user_of(request))
        return self.retrieve(request, campaign)

    @extend_schema(responses=CardSerializer(many=True))
    @action(detail=True)
    def cards(self, request: Request, campaign: int) -> Response:
        """Each invited person's code and links, under a pseudonym."""
        return Response(CardSerializer(invitations.cards(campaign_for(user_of(request), campaign)), many=True).data)

    @extend_schema(responses=ExportedCodeSerializer(many=True))
    @action(detail=True, permission_classes=[IsAnalyst])
    def codes(self, request: Request, campaign: int) -> Response:
        """Codes and links under real ids, for your own messaging. It is logged as an export."""
        invitees = invitations.export(campaign=campaign_for(user_of(request), campaign), user=user_of(request))
        return Response(ExportedCodeSerializer(invitees, many=True).data)


@extend_schema(request=till.TypedCodeSerializer, responses=CodeSerializer)
class TillViewSet(viewsets.ViewSet):
    permission_classes = (IsAuthenticated,)

    @action(detail=False, methods=["post"])
    def check(self, request: Request) -> Response:
        """Look a code up, and change nothing."""
        code = till.find_code(user_of(request), checked(till.TypedCodeSerializer, request.data)["code"])
        return Response(CodeSerializer(code).data)

    @action(detail=False, methods=["post"])
    def redeem(self, request: Request) -> Response:
        """Redeem a code. A refusal says why not."""
        user = user_of(request)
        code = till.find_code(user, checked(till.TypedCodeSerializer, request.data)["code"])
        return Response(CodeSerializer(till.redeem(code=code, user=user), context={"just_redeemed": True}).data)

    @extend_schema(request=till.UndoSerializer)
    @action(detail=False, methods=["post"])
    def undo(self, request: Request) -> Response:
        """Undo a redemption of the last 24 hours."""
        user, values = user_of(request), checked(till.UndoSerializer, request.data)
        code = till.undo(code=till.find_code(user, values.pop("code")), user=user, **values)
        return Response(CodeSerializer(code).data)
