"""Searching for a venue, and dropping a pin for one that is not listed."""

from typing import Any

from django import forms
from rest_framework import serializers

from apps.venues.search import SearchSerializer
from locpromo.web.forms import SerializerForm
from locpromo.web.inputs import Number

MAX_NAME_LENGTH = 200
MAX_NOTE_LENGTH = 1000
MAX_LATITUDE = 85  # where web maps end
CATEGORY_MENUS = 3
SEARCH_BOX = {"class": "w-100", "placeholder": "Search by name", "aria-label": "Venue name", "autocomplete": "off"}


class SearchForm(SerializerForm):
    """The search box. Its category and area are drawn by templates/parts, which other pages share."""

    serializer = SearchSerializer
    q = forms.CharField(label="Name", required=False, max_length=MAX_NAME_LENGTH, widget=forms.SearchInput(SEARCH_BOX))


class PinSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=MAX_NAME_LENGTH)
    lat = Number(min_value=-MAX_LATITUDE, max_value=MAX_LATITUDE)
    lon = Number(min_value=-180, max_value=180)
    categories = serializers.ListField(
        child=serializers.RegexField(r"^[^|]+$", max_length=200), max_length=10, default=list
    )
    note = serializers.CharField(max_length=MAX_NOTE_LENGTH, default="", allow_blank=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if (attrs["lat"], attrs["lon"]) == (0, 0):
            raise serializers.ValidationError({"lat": "Move the pin to where the venue is."}, "not_placed")
        return attrs


def _degrees(label: str, limit: int) -> forms.FloatField:
    out_of_range = f"A {label.lower()} is a number from -{limit} to {limit}."
    return forms.FloatField(
        label=label,
        min_value=-limit,
        max_value=limit,
        widget=forms.NumberInput({"placeholder": "Tap the map"}),
        error_messages={"required": f"Tap the map, or type the {label.lower()}."}
        | dict.fromkeys(("invalid", "min_value", "max_value"), out_of_range),
    )


class CategoriesField(forms.MultipleChoiceField):
    """Several menus under one name, any of which may be left blank."""

    def to_python(self, value: Any) -> list[str]:
        return [category for category in super().to_python(value) or () if category]


class PinForm(SerializerForm):
    """The page for dropping a pin. It offers only the categories that the data set has."""

    serializer = PinSerializer
    name = forms.CharField(max_length=MAX_NAME_LENGTH, error_messages={"required": "Give the venue's name."})
    categories = CategoriesField(required=False, error_messages={"invalid_choice": "Choose a kind from the list."})
    lat = _degrees("Latitude", MAX_LATITUDE)
    lon = _degrees("Longitude", 180)
    note = forms.CharField(
        label="A note for the admin (optional)",
        required=False,
        max_length=MAX_NOTE_LENGTH,
        widget=forms.Textarea({"rows": 2, "placeholder": "The address, and when you open"}),
    )

    def __init__(self, data: Any, categories: list[str]) -> None:
        super().__init__(data)
        self.category_names = categories
        self.fields["categories"].choices = [(name, name) for name in categories]  # type: ignore[attr-defined]

    def category_menus(self) -> list[str]:
        """List what is chosen in each of the category menus."""
        return [*(self["categories"].value() or ()), *[""] * CATEGORY_MENUS][:CATEGORY_MENUS]

    def clean(self) -> dict[str, Any]:
        return self.cleaned_data if self.errors else super().clean()  # the fields' own words suit an owner better
