"""Template tags that every page has."""

from dataclasses import asdict, is_dataclass
from datetime import timedelta
from typing import Any

from django import template
from django.conf import settings
from django.templatetags.static import static
from django.utils.html import format_html, json_script

register = template.Library()


@register.simple_tag
def icon(name: str, classes: str = "") -> str:
    """Draw one of the sprite's icons."""
    sprite = static("vendor/tabler-icons/sprite.svg")
    return format_html('<svg class="icon {}" aria-hidden="true"><use href="{}#{}"/></svg>', classes, sprite, name)


@register.simple_tag
def basemap() -> str:
    """Give the address of the street map's style, or nothing."""
    return settings.BASEMAP


@register.simple_tag
def chart(data: Any, classes: str = "") -> str:
    """Place a `report.Chart`, or its dict, for static/js/charts.js to draw."""
    data = asdict(data) if is_dataclass(data) and not isinstance(data, type) else data
    return format_html(
        '<div class="chart {}" data-chart="{}" role="group" aria-label="Chart: {}">{}</div>',
        classes,
        data["key"],
        data["title"],
        json_script(data),
    )


@register.filter
def duration(span: timedelta | None) -> str:
    """Format a length of time, as in "2 min 5 s"."""
    if span is None:
        return ""
    seconds = span.total_seconds()
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"


@register.simple_tag
def currency() -> str:
    """Give the currency's sign."""
    return settings.CURRENCY


@register.filter
def money(amount: float) -> str:
    """Format an amount, as in "$1,200.50"."""
    return f"{settings.CURRENCY}{amount:,.2f}".removesuffix(".00")


@register.filter
def rough_money(amount: float) -> str:
    """Format an amount that rests on a forecast, to two significant digits."""
    return money(float(f"{amount:.2g}"))


@register.filter
def about(people: float) -> str:
    """Word an expected number of people, as in "about 3"."""
    return f"about {int(people + 0.5):,}" if people >= 0.95 else "fewer than 1"


@register.filter
def few(people: float) -> str:
    """Format an expected number of people for a list, where small ones must still differ."""
    return f"{people:.1f}" if people >= 0.095 else f"{people:.2f}"


@register.filter
def percent(share: float) -> str:
    """Format a share as a whole percentage."""
    return f"{share:.0%}"


@register.filter
def figure(value: float | None) -> str:
    """Format a number to three significant digits, with no exponent for ordinary sizes."""
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:#.3g}"
