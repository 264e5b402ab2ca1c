"""Django's forms in Tabler's styles, and forms that share their rules with the API."""

import zoneinfo
from functools import cache
from typing import Any, ClassVar

from django import forms
from django.forms.renderers import TemplatesSetting
from rest_framework import serializers

from locpromo.web.inputs import Invalid, checked


class SerializerForm(forms.Form):
    """A form that takes its fields, labels, limits and defaults from the serializer that the API uses.

    A field that the form declares takes the place of the serializer's on the page. The serializer still checks its
    value. A declared field that the serializer lacks is the form's own.
    """

    serializer: ClassVar[type[serializers.Serializer]]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("auto_id", "%s")
        super().__init__(*args, **kwargs)
        self.rules = dict(self.serializer().fields.items())
        self.fields = {name: _form_field(rule) for name, rule in self.rules.items()} | self.fields

    def clean(self) -> dict[str, Any]:
        """Return the serializer's values beside the form's own, or put the serializer's errors at their fields."""
        own = {name: value for name, value in self.cleaned_data.items() if name not in self.rules}
        for name in self.rules:
            self.errors.pop(name, None)
        try:
            return own | checked(self.serializer, self.data)
        except Invalid as invalid:
            raise forms.ValidationError(invalid.by_field or invalid.in_words) from None


def cleaned(form: forms.BaseForm) -> dict[str, Any]:
    """Return a bound form's values, or raise `Invalid`, which the page's script shows at the fields."""
    if not form.is_valid():
        fields = {name: field.label or name for name, field in form.fields.items()}
        errors = {name: list(messages) for name, messages in form.errors.items()}
        raise Invalid(errors, {name: serializers.Field(label=label) for name, label in fields.items()})
    return form.cleaned_data


def _form_field(rule: Any) -> forms.Field:
    """Make the Django field that shows a serializer's field."""
    initial = None if rule.default is serializers.empty or callable(rule.default) else rule.default
    shared: dict[str, Any] = {"label": rule.label, "required": rule.required, "initial": initial}
    if isinstance(rule, serializers.ChoiceField):
        return forms.ChoiceField(choices=rule.choices.items(), **shared)
    if isinstance(rule, serializers.BooleanField):
        return forms.BooleanField(label=rule.label, initial=initial, required=False)
    if isinstance(rule, serializers.IntegerField | serializers.FloatField):
        kind: Any = forms.IntegerField if isinstance(rule, serializers.IntegerField) else forms.FloatField
        return kind(min_value=rule.min_value, max_value=rule.max_value, **shared)
    if isinstance(rule, serializers.DateField):
        return forms.DateField(widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **shared)
    if isinstance(rule, serializers.ListField):
        return forms.Field(widget=forms.MultipleHiddenInput, **shared)
    return forms.CharField(max_length=getattr(rule, "max_length", None), **shared)


class BoundField(forms.BoundField):
    """A field whose widget has Tabler's classes, beside any of its own."""

    def build_widget_attrs(self, attrs: dict, widget: forms.Widget | None = None) -> dict:
        widget = widget or self.field.widget
        if isinstance(widget, forms.CheckboxInput | forms.RadioSelect):
            style = "form-check-input"
        else:
            style = "form-select" if isinstance(widget, forms.Select) else "form-control"
        classes = [style, widget.attrs.get("class", ""), "is-invalid" if self.errors else ""]
        # A phone's number pad has no minus sign.
        if isinstance(widget, forms.NumberInput) and float(widget.attrs.get("min", -1)) >= 0:
            attrs = attrs | {"inputmode": "decimal" if "step" in widget.attrs else "numeric"}
        return super().build_widget_attrs(attrs, widget) | {"class": " ".join(filter(None, classes))}


class Renderer(TemplatesSetting):
    """Renders forms and fields with our own templates."""

    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"
    bound_field_class = BoundField


@cache
def time_zones() -> list[str]:
    """List the names of the time zones, with UTC first."""
    return ["UTC", *sorted(zoneinfo.available_timezones() - {"UTC", "localtime", "Factory"})]
