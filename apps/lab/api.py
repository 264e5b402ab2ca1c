from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from apps.datasets.access import InDataset
from apps.jobs.api import JobSerializer
from apps.lab.jobs import start_evaluation
from apps.lab.models import Evaluation
from apps.training.api import FittingSerializer
from locpromo.engine.catalogue import INFLUENCE, RECOMMEND
from locpromo.engine.evaluation.study import EXPERIMENTS, PAPERS_SPLITS, SPLIT_BOUNDS, Study
from locpromo.web.api import user_of
from locpromo.web.inputs import Number, checked


def _split(task: str) -> Number:
    low, high = SPLIT_BOUNDS
    return Number(min_value=low, max_value=high, default=PAPERS_SPLITS[task], help_text="The share before the cut.")


class StudySerializer(FittingSerializer):
    models = serializers.ListField(child=serializers.CharField(), default=list, help_text="With nothing named, all.")
    experiments = serializers.ListField(child=serializers.ChoiceField(["all", *EXPERIMENTS]), default=list)
    influence_split = _split(INFLUENCE)
    recommend_split = _split(RECOMMEND)


class EvaluationSerializer(serializers.ModelSerializer):
    job = JobSerializer(allow_null=True)

    class Meta:
        model = Evaluation
        fields: tuple[str, ...] = ("id", "settings", "data_version", "job", "created_at")


class ReportedEvaluationSerializer(EvaluationSerializer):
    class Meta(EvaluationSerializer.Meta):
        fields = (*EvaluationSerializer.Meta.fields, "report")


class EvaluationViewSet(InDataset, viewsets.ReadOnlyModelViewSet):
    """Comparisons of models on a split by time. A finished one has a report of tables and curves."""

    queryset = Evaluation.objects.none()
    lookup_url_kwarg = "evaluation"
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet:
        evaluations = self.dataset.evaluations.select_related("job__dataset")
        return evaluations.defer("report") if self.action == "list" else evaluations

    def get_serializer_class(self) -> type[EvaluationSerializer]:
        return ReportedEvaluationSerializer if self.action == "retrieve" else EvaluationSerializer

    @extend_schema(request=StudySerializer, responses={202: EvaluationSerializer})
    def create(self, request: Request, dataset: str) -> Response:
        """Start an evaluation."""
        asked: dict = {"dataset": self.dataset, "study": Study.of(**checked(StudySerializer, request.data))}
        return Response(self.get_serializer(start_evaluation(user=user_of(request), **asked)).data, 202)
