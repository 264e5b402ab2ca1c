from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.permissions import IsAdmin
from apps.datasets.access import InDataset
from apps.datasets.people import opt_out_id
from apps.jobs.api import JobSerializer, accepted
from apps.privacy.services import erase_id
from locpromo.intake.limits import ID_CHARACTERS
from locpromo.web.api import user_of
from locpromo.web.inputs import checked


class PersonIdSerializer(serializers.Serializer):
    """The id that a request is about."""

    user_id = serializers.CharField(label="Person id", max_length=ID_CHARACTERS)


class ChoiceSerializer(serializers.Serializer):
    """Whether to opt out, or back in."""

    opted_out = serializers.BooleanField(default=True, help_text="False opts back in.")


class OptOutSerializer(PersonIdSerializer, ChoiceSerializer):
    """An opt-out of an id, and what came of it."""

    detail = serializers.CharField(read_only=True, help_text="What came of it, and whether nobody had the id.")


class LinkSerializer(serializers.Serializer):
    """An admin's answer to whether another data set holds the same people."""

    other = serializers.CharField(max_length=60)
    same = serializers.BooleanField()


class ErasureSerializer(JobSerializer):
    """The job that follows an erasure."""

    detail = serializers.CharField(help_text="What came of it, also in other data sets that have the id.")

    class Meta(JobSerializer.Meta):
        fields = (*JobSerializer.Meta.fields, "detail")  # type: ignore[assignment]


class NobodySerializer(serializers.Serializer):
    """An erasure of an id that nobody had."""

    detail = serializers.CharField(help_text="Nobody had the id. Later imports drop its rows.")


class OptOutView(InDataset, APIView):
    """Opt-outs by id."""

    @extend_schema(request=OptOutSerializer, responses=OptOutSerializer)
    def post(self, request: Request, dataset: str) -> Response:
        """Someone who has opted out is never a seed. It holds for an id that is imported only later, too."""
        target, asked = self.dataset, checked(OptOutSerializer, request.data)
        return Response(asked | {"detail": opt_out_id(dataset=target, by=user_of(request), **asked)})


class ErasureView(InDataset, APIView):
    """Erasures by id."""

    permission_classes = (IsAdmin,)

    @extend_schema(request=PersonIdSerializer, responses={202: ErasureSerializer, 200: NobodySerializer})
    def post(self, request: Request, dataset: str) -> Response:
        """Remove a person for good, at once. The job rebuilds the models without them."""
        erasure = erase_id(dataset=self.dataset, user=user_of(request), **checked(PersonIdSerializer, request.data))
        response = accepted(request, erasure.job) if erasure.job else Response({})
        response.data["detail"] = erasure.message
        return response
