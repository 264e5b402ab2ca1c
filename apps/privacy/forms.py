from django import forms

from apps.privacy.api import ChoiceSerializer, PersonIdSerializer
from locpromo.web.forms import SerializerForm


class EraseForm(SerializerForm):
    """Asks for the id to erase."""

    serializer = PersonIdSerializer
    user_id = forms.CharField(label="Person id", widget=forms.TextInput({"autocomplete": "off"}))


class PersonChoiceForm(SerializerForm):
    """Opts the person on a page out, or back in."""

    serializer = ChoiceSerializer
    shown = forms.IntegerField(required=False)
