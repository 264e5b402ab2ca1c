from typing import Any

from django import forms
from django.utils import timezone

from apps.schedules import timing
from apps.schedules.models import RUNS_SHOWN, Schedule
from locpromo.engine import catalogue
from locpromo.errors import Refusal
from locpromo.web.forms import time_zones

CRON_INPUT = forms.TextInput({"class": "font-monospace", "autocomplete": "off", "spellcheck": "false"})


class TimingForm(forms.Form):
    """When a schedule fires: at a preset's times, or else at a cron expression's."""

    preset = forms.ChoiceField(label="How often", choices=timing.PRESETS | {"": "Other times, in cron"}, required=False)
    cron = forms.CharField(
        label="Cron expression",
        help_text="Minute, hour, day of the month, month, day of the week.",
        max_length=timing.MAX_LENGTH,
        required=False,
        widget=CRON_INPUT,
    )
    time_zone = forms.ChoiceField(choices=lambda: [(zone, zone) for zone in time_zones()])

    def clean(self) -> dict[str, Any]:
        """Settle on one cron expression, and work out its `next_runs`."""
        values = self.cleaned_data
        if {"preset", "cron", "time_zone"} <= values.keys():
            values["cron"] = values["preset"] or values["cron"]
            try:
                values["next_runs"] = timing.next_runs(values["cron"], values["time_zone"], timezone.now(), RUNS_SHOWN)
            except Refusal as refusal:
                self.add_error("cron", str(refusal))
        return values


class ScheduleForm(TimingForm):
    """All that can be chosen for a schedule. `shown` is the fingerprint of the schedule that the page started from."""

    shown = forms.CharField(required=False, widget=forms.HiddenInput)
    skip_unchanged = forms.BooleanField(label="Skip a run when nothing has changed", required=False)
    own_parameters = forms.BooleanField(
        label="Use parameters of its own",
        help_text="Otherwise each run keeps those of the live models.",
        required=False,
    )

    def __init__(self, data: Any, schedule: Schedule, live_parameters: catalogue.Parameters) -> None:
        initial = {name: getattr(schedule, name) for name in ("cron", "time_zone", "skip_unchanged")}
        initial["preset"] = schedule.cron if schedule.cron in timing.PRESETS else ""
        initial |= {"shown": schedule.fingerprint, "own_parameters": schedule.parameters is not None}
        super().__init__(data, initial=initial, auto_id="%s")
        chosen = live_parameters if schedule.parameters is None else schedule.parameters
        self.models = {key: catalogue.MODELS[key].parameters for key in catalogue.SERVED}
        for key, parameters in self.models.items():
            for parameter in parameters:
                placeholder = "Learned" if parameter.default is None else parameter.default
                self.fields[f"{key}.{parameter.name}"] = forms.FloatField(
                    label=parameter.label,
                    required=False,
                    initial=chosen.get(key, {}).get(parameter.name),
                    widget=forms.TextInput({"inputmode": "decimal", "placeholder": placeholder}),
                )

    def fields_by_model(self) -> dict[str, list[forms.BoundField]]:
        """Group the parameters' fields under their models' labels."""
        return {
            catalogue.label_of(key): [self[f"{key}.{parameter.name}"] for parameter in parameters]
            for key, parameters in self.models.items()
            if parameters
        }

    def clean(self) -> dict[str, Any]:
        """Check each parameter at its field, and gather them as `parameters`: None unless they are its own."""
        values, chosen = super().clean(), {key: dict[str, float]() for key in self.models}
        for key, parameters in self.models.items():
            for parameter in parameters:
                name = f"{key}.{parameter.name}"
                if not values["own_parameters"]:
                    self.errors.pop(name, None)  # the field is hidden
                elif (value := values.get(name)) is not None:
                    try:
                        chosen[key][parameter.name] = parameter.checked(value)
                    except Refusal as refusal:
                        self.add_error(name, str(refusal))
        return values | {"parameters": chosen if values["own_parameters"] else None}
