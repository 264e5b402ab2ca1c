import polars as pl
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.datasets.access import InDataset
from apps.jobs.api import JobSerializer, accepted
from apps.training import scoring
from apps.training.models import Run
from apps.training.services import make_live, start_training
from locpromo.engine import catalogue
from locpromo.web import rates
from locpromo.web.api import user_of
from locpromo.web.inputs import Number, checked

MAX_SCORED = 10_000


class FittingSerializer(serializers.Serializer):
    seed = serializers.IntegerField(default=0, min_value=0, max_value=2**31 - 1)
    parameters = serializers.DictField(
        child=serializers.DictField(child=Number()), default=dict, help_text='Such as {"lore": {"decay": 0.1}}.'
    )


class TrainingSerializer(FittingSerializer):
    seed = serializers.IntegerField(required=False, min_value=0, max_value=2**31 - 1, help_text="Else the live run's.")
    defaults = serializers.BooleanField(default=False, help_text="Start from the defaults, and not the live run.")


class GoLiveSerializer(serializers.Serializer):
    anyway = serializers.BooleanField(default=False, help_text="Needed for a run that was held.")


class RunSerializer(serializers.ModelSerializer):
    live = serializers.BooleanField(source="is_live")
    servable = serializers.BooleanField(source="is_servable", help_text="If not, it is rebuilt before it serves.")
    held_because = serializers.ListField(child=serializers.CharField())
    facts = serializers.SerializerMethodField()

    class Meta:
        model = Run
        fields = (
            *("id", "live", "status", "held_because", "servable", "rebuild_job", "data_version", "checkins"),
            *("seed", "parameters", "facts", "inferred_ties", "created_at"),
        )

    def get_facts(self, run: Run) -> dict[str, dict[str, str]]:
        return {key: dict(facts) for key, facts in run.facts.items()}


class RunViewSet(InDataset, viewsets.ReadOnlyModelViewSet):
    """Trained models. One run is live."""

    queryset = Run.objects.none()
    serializer_class = RunSerializer
    lookup_url_kwarg = "run"
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet:
        return self.dataset.runs.select_related("deployment")

    @extend_schema(request=TrainingSerializer, responses={202: JobSerializer})
    def create(self, request: Request, dataset: str) -> Response:
        """Train on all the data, and make the result live. What is not given stays as the live run has it."""
        job = start_training(dataset=self.dataset, user=user_of(request), **checked(TrainingSerializer, request.data))
        return accepted(request, job)

    @extend_schema(request=GoLiveSerializer, responses={200: RunSerializer, 202: JobSerializer})
    @action(detail=True, methods=["post"], url_path="go-live")
    def go_live(self, request: Request, dataset: str, run: int) -> Response:
        """Serve this run, be it newer or older than the live one. If it is not servable, a job rebuilds it first."""
        number, asked = self.get_object().pk, checked(GoLiveSerializer, request.data)
        if job := make_live(dataset=self.dataset, number=number, user=user_of(request), **asked):
            return accepted(request, job)
        return Response(self.get_serializer(self.get_object()).data)


class ScoredRowSerializer(serializers.Serializer):
    seed_id = serializers.CharField()
    friend_id = serializers.CharField()
    venue_id = serializers.CharField()
    score = serializers.FloatField(read_only=True, help_text="The model's own value.")
    probability = serializers.FloatField(read_only=True, help_text="Of a first visit within 30 days of the seed's.")


class ScoresSerializer(serializers.Serializer):
    model = serializers.CharField(required=False, write_only=True)
    rows = serializers.ListSerializer(child=ScoredRowSerializer(), max_length=MAX_SCORED)  # type: ignore[var-annotated]


class ScoresView(InDataset, APIView):
    @extend_schema(request=ScoresSerializer, responses=ScoresSerializer)
    def post(self, request: Request, dataset: str) -> Response:
        """How likely each friend is to follow each seed to each venue."""
        rates.spend("scores", request.user.pk)
        asked = checked(ScoresSerializer, request.data)
        table = pl.DataFrame(asked["rows"], dict.fromkeys(scoring.COLUMNS, pl.String)).with_row_index("line", 1)
        scored = scoring.score(dataset=self.dataset, table=table, model=asked.get("model"))
        return Response({"rows": scored.to_dicts()})


class ParameterSerializer(serializers.Serializer):
    name = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    default = serializers.FloatField(allow_null=True, help_text="Null where it is learned.")
    low = serializers.FloatField()
    high = serializers.FloatField()


class RecipeSerializer(serializers.Serializer):
    name = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    summary = serializers.CharField()
    served = serializers.BooleanField()
    parameters = ParameterSerializer(many=True)


class ModelsView(APIView):
    @extend_schema(responses=RecipeSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Every model, with its parameters."""
        recipes = [vars(recipe) | {"name": key} for key, recipe in catalogue.MODELS.items()]
        return Response(RecipeSerializer(recipes, many=True).data)
