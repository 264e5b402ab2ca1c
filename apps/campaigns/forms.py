"""The forms of the planner, the launch page and the till. Their rules are those of the API's serializers."""

from typing import Any

from django import forms
from django.conf import settings
from django.template.defaultfilters import floatformat

from apps.campaigns.launch import LaunchSerializer
from apps.campaigns.till import TypedCodeSerializer
from apps.planning.options import RADII_KM, PlanOptionsSerializer
from locpromo.web.forms import SerializerForm

MAX_KEPT_CHARACTERS = 300


class PlanOptionsForm(SerializerForm):
    """The planner's controls. Its pins and exclusions are drawn in the list of people."""

    serializer = PlanOptionsSerializer
    radius_km = forms.ChoiceField(label="Seen within", choices={"": "Automatic"} | {km: f"{km} km" for km in RADII_KM})
    model = forms.ChoiceField(label="Model", required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, use_required_attribute=False, **kwargs)
        self.fields["pool"].label = "Choose from"
        self.fields["budget"].widget.attrs["placeholder"] = "None"
        self.fields["take_up"].label = "Share who come (%)"
        for name in ("budget", "cost", "worth"):
            self.fields[name].label = f"{self.fields[name].label} ({settings.CURRENCY})"
        self.initial = {name: floatformat(v, "-2u") if type(v) is float else v for name, v in self.initial.items()}


class LaunchForm(SerializerForm):
    """An offer and its terms."""

    serializer = LaunchSerializer
    plan = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer, terms = self.fields["offer"], self.fields["terms"]
        offer.label, offer.widget.attrs["placeholder"] = "What do people get?", "A free pastry with any coffee"
        terms.label, terms.widget.attrs["placeholder"] = "Small print (optional)", "Weekdays only"
        self.fields["cap"].widget.attrs["aria-describedby"] = "cap-hint"
        self.fields["hold_back"].widget.attrs["aria-describedby"] = "control-hint"
        for name in ("starts_on", "ends_on", "cap"):  # the page fills in the defaults, so a blank is a slip
            self.fields[name].required = self.fields[name].show_hidden_initial = True

    def typed(self) -> dict[str, str]:
        """Return what was typed, valid or not, less the dates and cap where they were left as shown."""
        names = {"offer", "terms", "hold_back", *self.changed_data} - {"plan"}
        return {name: self.data.get(name, "")[:MAX_KEPT_CHARACTERS] for name in names}


class TillForm(SerializerForm):
    """A code, typed or scanned."""

    serializer = TypedCodeSerializer

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        as_typed = {"autocomplete": "off", "autocapitalize": "characters", "autocorrect": "off", "spellcheck": "false"}
        look = {"class": "code till-code", "enterkeyhint": "go", "aria-describedby": "code_error code-hint"}
        self.fields["code"].widget.attrs |= as_typed | look
