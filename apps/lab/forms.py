"""The lab's forms: starting an evaluation, and choosing some to compare."""

from collections.abc import Iterator
from typing import Any

from django import forms

from apps.lab.api import StudySerializer
from apps.lab.models import Evaluation
from locpromo.engine import catalogue
from locpromo.engine.evaluation.study import CONTROLS, EXPERIMENTS, Study, task_of_part
from locpromo.web.forms import SerializerForm, cleaned

MAX_COMPARED = 4
TICK_SOME = f"Tick from two to {MAX_COMPARED} finished evaluations to compare them."


class EvaluationForm(SerializerForm):
    """The API's fields, and one called `MODEL.PARAMETER` for each parameter. It opens with the values of `like`."""

    serializer = StudySerializer

    def __init__(self, data: Any, like: Study) -> None:
        super().__init__(data, initial=vars(like) | {f"{task}_split": share for task, share in like.splits.items()})
        self.fields["seed"].label = "Random seed"
        for task, label in catalogue.TASKS.items():
            self.fields[f"{task}_split"].label = f"{label}: share before the cut"
        for key, recipe in catalogue.MODELS.items():
            for parameter in recipe.parameters:
                field_class: Any = forms.IntegerField if parameter.whole else forms.FloatField
                default = "Learned" if parameter.default is None else parameter.default
                self.fields[f"{key}.{parameter.name}"] = field_class(
                    label=parameter.label,
                    required=False,
                    initial=like.parameters.get(key, {}).get(parameter.name),
                    min_value=parameter.low,
                    max_value=parameter.high,
                    widget=forms.NumberInput({"placeholder": default}),
                )

    def study(self) -> Study:
        """Make the study that was asked for, or raise `Invalid`. Parameters count only for the ticked models."""
        values = cleaned(self)
        for key in values["models"]:
            typed = {field.name.removeprefix(f"{key}."): values[field.name] for field in self._parameters(key)}
            values["parameters"][key] = {name: value for name, value in typed.items() if value is not None}
        return Study.of(**{name: values[name] for name in self.rules})

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        if not (values["models"] or values["experiments"]):
            raise forms.ValidationError("Choose at least one model or experiment.")
        return values

    def sections(self) -> Iterator[dict[str, Any]]:
        """Group the page's choices by task: its models, with their parameters' fields, and its experiments."""
        for task, label in catalogue.TASKS.items():
            models = [
                (key, catalogue.MODELS[key], self._parameters(key), key in CONTROLS.values())
                for key in catalogue.keys_named(task)
            ]
            experiments = {name: each for name, each in EXPERIMENTS.items() if task_of_part(name) == task}
            yield {"task": task, "label": label, "models": models, "experiments": experiments}

    def _parameters(self, model: str) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(f"{model}.")]


class ComparisonForm(forms.Form):
    """The finished evaluations to set side by side. Its pages are for analysts, who may see them all."""

    id = forms.ModelMultipleChoiceField(
        Evaluation.objects.filter(data_version__isnull=False).select_related("dataset").order_by("id"),
        error_messages=dict.fromkeys(("required", "invalid_choice", "invalid_pk_value"), TICK_SOME),
    )

    def clean_id(self) -> list[Evaluation]:
        if not 2 <= len(self.cleaned_data["id"]) <= MAX_COMPARED:
            raise forms.ValidationError(TICK_SOME)
        return list(self.cleaned_data["id"])
