from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.permissions import IsAdmin
from apps.operations import alerts, status
from apps.operations.models import Alert
from locpromo.web.api import user_of


class ServiceSerializer(serializers.Serializer):
    name = serializers.CharField()
    up = serializers.BooleanField(allow_null=True, help_text="Null where it cannot be told, since the broker is down.")


class QueueLengthSerializer(serializers.Serializer):
    name = serializers.CharField()
    queued = serializers.IntegerField()
    running = serializers.IntegerField()
    oldest_queued_at = serializers.DateTimeField(allow_null=True)


class DiskSerializer(serializers.Serializer):
    free_bytes = serializers.IntegerField()
    total_bytes = serializers.IntegerField()
    low = serializers.BooleanField()
    database_bytes = serializers.IntegerField()


class LiveModelSerializer(serializers.Serializer):
    dataset = serializers.CharField()
    run = serializers.IntegerField(allow_null=True)
    trained_at = serializers.DateTimeField(allow_null=True)
    ready = serializers.BooleanField(help_text="It has a live run that can be served.")
    data_changed = serializers.BooleanField()
    next_run_at = serializers.DateTimeField(allow_null=True)


class UndeliveredMailSerializer(serializers.Serializer):
    waiting = serializers.IntegerField(help_text="These will be tried again.")
    failed = serializers.IntegerField()
    latest_error = serializers.CharField()


class InstallationSerializer(serializers.Serializer):
    healthy = serializers.BooleanField(help_text="Every service is up, there are no problems, and the disk has room.")
    problems = serializers.ListField(
        child=serializers.CharField(), help_text="Failing requests, overdue housekeeping, and models that cannot serve."
    )
    alerts = serializers.IntegerField(help_text="How many need attention.")
    pending_requests = serializers.IntegerField()
    mail = UndeliveredMailSerializer(allow_null=True, help_text="Null unless some could not be delivered.")
    leftover_files = serializers.ListField(
        child=serializers.CharField(), help_text="Keys in the bucket that no installation owns, and none will delete."
    )
    services = ServiceSerializer(many=True)
    queues = QueueLengthSerializer(many=True)
    disk = DiskSerializer()
    models = LiveModelSerializer(many=True)


class StatusView(APIView):
    permission_classes = (IsAdmin,)

    @extend_schema(responses=InstallationSerializer)
    def get(self, request: Request) -> Response:
        """Services, queues, disk and live models."""
        return Response(InstallationSerializer(status.current()).data)


class AlertSerializer(serializers.ModelSerializer):
    title = serializers.CharField(source="__str__")
    reason = serializers.CharField()

    class Meta:
        model = Alert
        fields = ("id", "title", "reason", "job", "held", "run", "created_at")


class AlertViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """Failed jobs and held runs that still need attention. Deleting one dismisses it."""

    permission_classes = (IsAdmin,)
    queryset = Alert.objects.none()
    serializer_class = AlertSerializer
    lookup_url_kwarg = "alert"
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet:
        return Alert.objects.visible_to(user_of(self.request)).open().select_related("job__dataset")

    def perform_destroy(self, instance: Alert) -> None:
        alerts.dismiss(instance, user_of(self.request))
