from django.db.models import QuerySet
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.permissions import IsAdmin
from apps.datasets.access import named_dataset
from apps.jobs.api import JobSerializer, accepted
from apps.schedules import services, timing
from apps.schedules.models import RUNS_SHOWN, Schedule
from locpromo.web.api import user_of
from locpromo.web.inputs import checked


class ScheduleSerializer(serializers.ModelSerializer):
    dataset: serializers.Field = serializers.SlugRelatedField(slug_field="name", read_only=True)
    next_runs = serializers.ListField(child=serializers.DateTimeField())

    class Meta:
        model = Schedule
        fields = (
            *("id", "dataset", "cron", "time_zone", "paused", "skip_unchanged", "parameters"),
            *("next_runs", "skipped_at", "skipped_because"),
        )


class NewScheduleSerializer(services.ChoicesSerializer):
    dataset = serializers.CharField(max_length=60)


class PreviewSerializer(serializers.Serializer):
    cron = serializers.CharField(write_only=True)
    time_zone = serializers.CharField(write_only=True, max_length=64)
    next_runs = serializers.ListField(child=serializers.DateTimeField(), read_only=True)


class ScheduleViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """When each data set is retrained."""

    permission_classes = (IsAdmin,)
    queryset = Schedule.objects.none()
    serializer_class = ScheduleSerializer
    lookup_url_kwarg = "schedule"
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet:
        return Schedule.objects.visible_to(user_of(self.request)).select_related("dataset")

    @extend_schema(request=NewScheduleSerializer, responses={201: ScheduleSerializer})
    def create(self, request: Request) -> Response:
        """A data set has one schedule. If it has one already, that is changed."""
        choices = checked(NewScheduleSerializer, request.data)
        dataset = named_dataset(choices.pop("dataset"))
        schedule = services.set_schedule(dataset=dataset, user=user_of(request), **choices)
        return Response(self.get_serializer(schedule).data, status=201)

    @extend_schema(request=services.ChoicesSerializer)
    def partial_update(self, request: Request, schedule: int) -> Response:
        """Change it, pause it or resume it."""
        before, choices = self.get_object(), checked(services.ChoicesSerializer, request.data)
        return Response(self.get_serializer(services.change(schedule=before, user=user_of(request), **choices)).data)

    def perform_destroy(self, instance: Schedule) -> None:
        services.delete(schedule=instance, user=user_of(self.request))

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def run(self, request: Request, schedule: int) -> Response:
        """Run it now. The job's `result.details.outcome` will be live or held."""
        return accepted(request, services.run_now(schedule=self.get_object(), user=user_of(request)))

    @extend_schema(request=PreviewSerializer, responses=PreviewSerializer)
    @action(detail=False, methods=["post"])
    def preview(self, request: Request) -> Response:
        """When a schedule would fire. Nothing is saved."""
        runs = timing.next_runs(**checked(PreviewSerializer, request.data), after=timezone.now(), count=RUNS_SHOWN)
        return Response(PreviewSerializer({"next_runs": runs}).data)
