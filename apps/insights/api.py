"""The Customers page's figures by API. Their fields are those of the dataclasses in profiles.py and prospects.py."""

from dataclasses import asdict, is_dataclass
from datetime import date
from types import NoneType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from drf_spectacular.utils import OpenApiResponse, extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.insights import services
from apps.insights.profiles import CustomerProfile
from apps.insights.prospects import Prospects
from apps.venues.ownership import venue_for
from locpromo.web.api import user_of

BUSY = OpenApiResponse(description="The worker is busy. Ask the same again.")
FIELD_CLASSES = {
    bool: serializers.BooleanField,
    int: serializers.IntegerField,
    float: serializers.FloatField,
    str: serializers.CharField,
    date: serializers.DateField,
    dict: serializers.JSONField,
}


def schema_of(hint: Any, **options: Any) -> serializers.Field:
    """Describe a type for the API's schema. The text in an `Annotated` becomes the field's description."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return schema_of(arguments[0], help_text=arguments[1], **options)
    if NoneType in arguments:
        return schema_of(arguments[0], allow_null=True, **options)
    if origin is list:
        return serializers.ListField(child=schema_of(arguments[0]), **options)
    if isinstance(hint, type) and is_dataclass(hint):
        fields = {name: schema_of(inner) for name, inner in get_type_hints(hint, include_extras=True).items()}
        return inline_serializer(hint.__name__, fields, **options)
    return FIELD_CLASSES[origin or hint](**options)


class ProfileView(APIView):
    permission_classes = (IsAuthenticated,)

    @extend_schema(responses={200: schema_of(CustomerProfile), 202: BUSY})
    def get(self, request: Request, venue: int) -> Response:
        """Describe a venue's customers. Counts are rounded to five, and null where fewer people are behind them."""
        user = user_of(request)
        return Response(asdict(services.profile_of(venue=venue_for(user, venue), user=user)))


class ProspectsView(APIView):
    permission_classes = (IsAuthenticated,)

    @extend_schema(responses={200: schema_of(Prospects), 202: BUSY})
    def get(self, request: Request, venue: int) -> Response:
        """Map a venue's likeliest new customers, by the live recommender."""
        user = user_of(request)
        return Response(asdict(services.prospects_of(venue=venue_for(user, venue), user=user)))
