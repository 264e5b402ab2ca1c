from django import forms

from apps.datasets.people import PeopleSerializer
from apps.recommendations.services import FilteredListSerializer, ListSerializer
from locpromo.web.forms import SerializerForm

DISTANCES = [("", "Any distance"), *((km, f"Within {km} km") for km in (1, 2, 5, 10, 25))]
LENGTHS = [(k, f"Top {k}") for k in (10, 20, 50)]


class PeopleSearchForm(SerializerForm):
    """The search for a person by id."""

    serializer = PeopleSerializer
    q = forms.CharField(label="Person id", required=False, max_length=200, widget=forms.SearchInput)
    q.widget.attrs.update(placeholder="Find a person by id, to see their recommendations", autocomplete="off")


class EveryoneForm(SerializerForm):
    """The request for everyone's lists."""

    serializer = ListSerializer


class FilterForm(SerializerForm):
    """The filters above one list. `models` are the live recommenders' labels by name, the default first."""

    serializer = FilteredListSerializer
    within_km = forms.ChoiceField(label="Distance", required=False, choices=DISTANCES)
    k = forms.ChoiceField(label="How many", required=False, choices=LENGTHS)

    def __init__(self, data: dict | None, models: dict[str, str]) -> None:
        super().__init__(data)
        choices = [(name if place else "", label) for place, (name, label) in enumerate(models.items())]
        self.fields["model"] = forms.ChoiceField(label="Model", required=False, choices=choices)
        for name in ("lat", "lon"):
            self.fields[name].widget.attrs["placeholder"] = self.fields[name].label
