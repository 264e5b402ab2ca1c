from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.insights import services
from apps.venues.ownership import venue_for
from locpromo.web.api import user_of

BUSY = OpenApiResponse(description="The worker is busy. Ask the same again.")


def _count(help_text: str = "") -> serializers.IntegerField:
    return serializers.IntegerField(allow_null=True, help_text=help_text or None)


def _numbers(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.IntegerField(), help_text=help_text)


class PartSerializer(serializers.Serializer):
    summary = serializers.CharField(help_text="What it shows, in plain words.")


class PeriodSerializer(serializers.Serializer):
    start = serializers.DateField()
    visits = _count()
    new = _count("First visits.")
    returning = _count("All other visits.")


class VisitsSerializer(PartSerializer):
    unit = serializers.CharField(help_text="week, month or quarter: the shortest that holds enough people.")
    periods = PeriodSerializer(many=True)


class TimesSerializer(PartSerializer):
    hours = serializers.ListField(child=_count(), help_text="People, by local hour. Empty if times are only dates.")
    weekdays = serializers.ListField(child=_count(), help_text="People, by day from Monday.")
    busy_days = _numbers("Days above the average by more than chance. Monday is 0.")
    quiet_days = _numbers("Days below it by more than chance.")
    rush_hours = _numbers("Hours above the average of the twelve busiest by more than chance.")
    lull_hour = _count("An hour below busier ones on both sides by more than chance.")


class AreaSerializer(PartSerializer):
    cells = serializers.JSONField(help_text="GeoJSON cells of at least five people, with a `level` from 1 to 4.")


class OtherVenueSerializer(serializers.Serializer):
    name = serializers.CharField()
    categories = serializers.ListField(child=serializers.CharField())
    km = serializers.FloatField()
    customers = serializers.IntegerField(help_text="At least this many. It stops at half of all customers.")


class ElsewhereSerializer(PartSerializer):
    venues = OtherVenueSerializer(many=True)


class StandingSerializer(serializers.Serializer):
    venues = serializers.IntegerField(help_text="All others within the radius that share a category with it.")
    customers = _count("In the 52 weeks to `last_day`, or as many as the data covers.")
    typical_customers = _count("The others' median.")
    ahead_of = _count("How many of the others had fewer, once counts are rounded.")
    behind = _count("How many had more.")
    came_back = serializers.FloatField(allow_null=True, help_text="The share of customers who came again.")
    typical_came_back = serializers.FloatField(allow_null=True)


class PeersSerializer(PartSerializer):
    radius_km = serializers.IntegerField()
    by_category = serializers.BooleanField()
    standing = StandingSerializer(allow_null=True)


class PortraitSerializer(serializers.Serializer):
    last_day = serializers.DateField(help_text="The end of the data's last whole week.")
    time_zone = serializers.CharField()
    customers = _count("Ever, rounded down.")
    visits = VisitsSerializer()
    times = TimesSerializer()
    trade_area = AreaSerializer()
    elsewhere = ElsewhereSerializer()
    peers = PeersSerializer()


class ProspectsSerializer(AreaSerializer):
    by_similar_venues = serializers.BooleanField(help_text="Similar venues nearby stood in for this one.")


class PortraitView(APIView):
    permission_classes = (IsAuthenticated,)

    @extend_schema(responses={200: PortraitSerializer, 202: BUSY})
    def get(self, request: Request, venue: int) -> Response:
        """A venue's customers. Counts are rounded to five, and null where fewer than five people are behind them."""
        return _answer(request, venue, services.portrait_of, PortraitSerializer)


class ProspectsView(APIView):
    permission_classes = (IsAuthenticated,)

    @extend_schema(responses={200: ProspectsSerializer, 202: BUSY})
    def get(self, request: Request, venue: int) -> Response:
        """Where a venue's likeliest new customers are, by the live recommender."""
        return _answer(request, venue, services.prospects_of, ProspectsSerializer)


def _answer(request: Request, venue: int, ask: Callable[..., Any], form: type[serializers.Serializer]) -> Response:
    user = user_of(request)
    return Response(form(ask(venue=venue_for(user, venue), user=user)).data)
