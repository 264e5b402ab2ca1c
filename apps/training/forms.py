from django import forms

from apps.training.api import GoLiveSerializer
from locpromo.web.forms import SerializerForm


class GoLiveForm(SerializerForm):
    """What the button beside a run sends. `shown_live` is the run that was live on its page."""

    serializer = GoLiveSerializer
    shown_live = forms.IntegerField(required=False, widget=forms.HiddenInput)
