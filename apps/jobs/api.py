from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse

from apps.jobs import services
from apps.jobs.models import Job
from apps.jobs.views import file_response
from locpromo.web.api import user_of


class JobSerializer(serializers.ModelSerializer):
    url = serializers.HyperlinkedIdentityField("api:job-detail", lookup_url_kwarg="job")
    dataset: serializers.Field = serializers.SlugRelatedField(slug_field="name", read_only=True, allow_null=True)
    error_options = serializers.ListField(child=serializers.CharField(), help_text="Those that would settle the error.")
    file = serializers.SerializerMethodField()

    class Meta:
        model = Job
        fields = (
            *("id", "url", "kind", "title", "dataset", "status", "progress", "step", "error", "error_options"),
            *("result", "file", "created_at", "started_at", "finished_at"),
        )

    def get_file(self, job: Job) -> str | None:
        return reverse("api:job-file", [job.pk], request=self.context["request"]) if job.file else None


def accepted(request: Request, job: Job) -> Response:
    """Reply 202 to a request that started a job."""
    body = JobSerializer(job, context={"request": request}).data
    return Response(body, status=202, headers={"Location": body["url"]})


class JobViewSet(viewsets.ReadOnlyModelViewSet):
    """Imports, training, evaluations and exports. Poll a job until its status is done, failed or cancelled."""

    queryset = Job.objects.none()
    serializer_class = JobSerializer
    lookup_url_kwarg = "job"
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet:
        jobs = Job.objects.visible_to(user_of(self.request))
        return (jobs.listed() if self.action == "list" else jobs).select_related("dataset")

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, job: int) -> Response:
        """Stop the job. It leaves nothing behind. One that is done or has failed is refused."""
        cancelled = self.get_object()
        services.cancel_on_request(cancelled, user_of(request))
        return Response(self.get_serializer(cancelled).data)

    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    @action(detail=True)
    def file(self, request: Request, job: int) -> FileResponse:
        """What the job wrote: an export, or the rows that an import set aside."""
        return file_response(self.get_object())
