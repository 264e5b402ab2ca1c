"""Checking what users send. Pages, the API and the command line use the same serializers."""

import math
from collections.abc import Iterator, Mapping
from typing import IO, Any

from django.utils.datastructures import MultiValueDict
from rest_framework import parsers, serializers
from rest_framework.exceptions import ErrorDetail, ParseError, ValidationError

from locpromo.errors import Refusal

EXPECTED_VALUES = {
    serializers.IntegerField: "a whole number",
    serializers.FloatField: "a number",
    serializers.DateField: "a date, such as 2030-12-31",
}


class JSONParser(parsers.JSONParser):
    """DRF's parser, which here refuses deep nesting in place of crashing."""

    def parse(self, stream: IO[Any], *args: Any, **kwargs: Any) -> dict[str, Any]:
        try:
            return super().parse(stream, *args, **kwargs)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None


class Number(serializers.FloatField):
    """A float that is neither NaN, which passes every bound, nor infinite."""

    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if not math.isfinite(value):
            self.fail("invalid")
        return value


class Box(serializers.CharField):
    """An area as `west,south,east,north`, in degrees. West is greater than east across the antimeridian."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            west, south, east, north = map(float, super().to_internal_value(data).split(","))
        except ValueError:
            raise ValidationError("Give four numbers: west,south,east,north.") from None
        if not (-90 <= south <= north <= 90 and -180 <= west <= 180 and -180 <= east <= 180):
            raise ValidationError("Give west,south,east,north in degrees.")
        return west, south, east, north


class Invalid(Refusal):
    """What a serializer found wrong. The message names fields as programs do, and `in_words` as pages do."""

    def __init__(self, fields: Any, declared: Mapping[str, serializers.Field] | None = None) -> None:
        super().__init__(" ".join(_sentences(fields)))
        self.fields = fields
        self._declared = declared or {}

    @property
    def by_field(self) -> dict[str, str]:
        """What to show under each field."""
        return {
            name: " ".join(_in_plain_words(error, field) for error in _errors(self.fields[name]))
            for name, field in self._declared.items()
            if name in self.fields
        }

    @property
    def in_words(self) -> str:
        """The whole message, with each field under its label."""
        labelled = [f"{self._declared[name].label}: {words}" for name, words in self.by_field.items()]
        others = [error for name in self.fields.keys() - self._declared.keys() for error in _errors(self.fields[name])]
        return " ".join(labelled + others)


def checked(serializer: type[serializers.Serializer], data: Any) -> dict[str, Any]:
    """Validate data with a serializer, and return its values or raise `Invalid`. Blank ones count as not given."""
    if hasattr(data, "lists"):
        fields = serializer().fields
        given = {name: [v for v in values if not _is_blank(v, fields.get(name))] for name, values in data.lists()}
        data = MultiValueDict({name: values for name, values in given.items() if values})
    form = serializer(data=data)
    if not form.is_valid():
        raise Invalid(form.errors, form.fields)
    return dict(form.validated_data)


def _is_blank(value: Any, field: serializers.Field | None) -> bool:
    if isinstance(value, str) and getattr(field, "trim_whitespace", True):
        value = value.strip()
    return value == ""


def _in_plain_words(error: ErrorDetail, field: Any) -> str:
    """Reword DRF's message, which is written for programmers."""
    if error.code in ("required", "blank", "null"):
        return "Fill this in."
    if error.code in ("min_value", "max_value") and (limit := getattr(field, error.code, None)) is not None:
        return f"It must be {'at least' if error.code == 'min_value' else 'at most'} {limit:,}."
    if error.code == "max_length" and isinstance(field, serializers.CharField):
        return f"Use at most {field.max_length:,} characters."
    if error.code == "invalid":
        for kind, words in EXPECTED_VALUES.items():
            if isinstance(field, kind):
                return f"It must be {words}."
    return str(error)


def _errors(detail: Any) -> Iterator[ErrorDetail]:
    if isinstance(detail, Mapping | list):
        for inner in detail.values() if isinstance(detail, Mapping) else detail:
            yield from _errors(inner)
    else:
        yield detail if isinstance(detail, ErrorDetail) else ErrorDetail(detail)


def _sentences(detail: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(detail, Mapping):
        for name, inner in detail.items():
            yield from _sentences(inner, prefix if name == "non_field_errors" else f"{prefix}{name}: ")
    elif isinstance(detail, list):
        for inner in detail:
            yield from _sentences(inner, prefix)
    else:
        yield f"{prefix}{detail}"
