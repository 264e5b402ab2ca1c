"""What each figure shows, in plain words. They are made from the rounded figures alone, and so give nothing more."""

import math
from calendar import day_name
from datetime import date
from itertools import groupby

from django.contrib.humanize.templatetags.humanize import apnumber
from django.utils.text import get_text_list

from apps.datasets.models import MIN_GROUP_SIZE, Venue
from apps.venues.cells import centre
from locpromo.engine.audience import Calendar, Change, Rhythm, Standing
from locpromo.engine.geo import distances_km, to_points

COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
AROUND_KM = 0.75
NO_WHOLE_WEEK = "The check-ins do not cover a whole week, from Monday to Sunday."


def trend(unit: str, change: Change | None) -> str:
    if not change:
        return NO_WHOLE_WEEK
    periods = _periods(change.periods, unit)
    when = f"in the {periods} to {_day(change.last_day)}"
    if not change.visits:
        return f"Too few customers came {when}, or in part of that time, to give a total."
    visits = f"About {change.visits:,} visits {when}"
    if not change.visits_before:
        return f"{visits}."
    before = f"about {change.visits_before:,} in the {periods} before"
    if change.direction:
        return f"{visits}, {'up' if change.direction > 0 else 'down'} from {before}."
    if change.visits == change.visits_before:
        return f"{visits}, as in the {periods} before."
    return f"{visits}, and {before}. The difference could be chance."


def visits(unit: str, change: Change | None) -> str:
    if not (change and change.first_visits):
        return trend(unit, change)
    return f"{trend(unit, change)} About {change.first_visits:,} of the {change.visits:,} were first visits."


def times(rhythm: Rhythm, calendar: Calendar) -> str:
    if calendar.year_start >= calendar.until:
        return NO_WHOLE_WEEK
    if not any(rhythm.weekdays):
        return f"In {_year(calendar)}, no day of the week had {apnumber(MIN_GROUP_SIZE)} customers or more."
    said = []
    if rhythm.busy_days:
        said.append(f"{_weekdays(rhythm.busy_days)} were busier than your average day.")
    if rhythm.quiet_days:
        said.append(f"{_weekdays(rhythm.quiet_days)} were quieter than your average day.")
    if rhythm.rush_hours:
        said.append(f"There was a rush {_hours(rhythm.rush_hours)}.")
    if rhythm.lull_hour is not None:
        said.append(f"There was a lull {_hours([rhythm.lull_hour])}.")
    nothing = f"No day {'or hour ' if rhythm.hours else ''}stands out clearly enough to rule out chance."
    return f"These are your customers in {_year(calendar)}. {' '.join(said) or nothing}"


def trade_area(venue: Venue, has_cells: bool, leading_cell: str | None) -> str:
    if not has_cells:
        return "No area has enough of your customers, and enough people in all, to show."
    return "Where your customers usually check in when they are not with you." + _leading_area(venue, leading_cell)


def prospects(venue: Venue, has_cells: bool, leading_cell: str | None, by_similar_venues: bool) -> str:
    if not has_cells:
        return "No area has enough likely new customers, and enough people in all, to show."
    liked = "places like yours nearby, since it suggests yours to too few" if by_similar_venues else "your venue"
    who = f"People nearby who had not been when the recommender was trained, and to whom it would suggest {liked}."
    return who + _leading_area(venue, leading_cell)


def elsewhere(places: list[tuple[Venue, int]]) -> str:
    if not places:
        return "No other public place has enough of your customers to name."
    other, customers = next((place for place in places if place[0].name), places[0])
    return f"At least {customers:,} of your customers have also been to {other}."


def peers(radius_km: int, by_category: bool, standing: Standing | None, calendar: Calendar) -> str:
    if calendar.year_start >= calendar.until:
        return NO_WHOLE_WEEK
    kind = f"other venues within {radius_km} km{' that share a category with yours' if by_category else ''}"
    if not standing:
        return f"In {_year(calendar)}, too few {kind} had enough customers to compare with."
    there_are = f"There are {standing.venues:,} {kind}. In {_year(calendar)}"
    if standing.ahead_of is None or standing.behind is None:
        return f"{there_are}, you had too few customers to compare."
    level = standing.venues - standing.ahead_of - standing.behind
    groups = [(standing.behind, "more", "than"), (level, "about as many", "as"), (standing.ahead_of, "fewer", "than")]
    (count, amount, than), *others = (group for group in groups if group[0])
    first = f"{f'{count:,}' if others else 'all'} of them had {amount} customers {than} you"
    rest = [f"{count:,} had {amount}" for count, amount, _ in others]
    return f"{there_are}, {get_text_list([first, *rest], 'and')}."


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _periods(count: int, unit: str) -> str:
    return unit if count == 1 else f"{count} {unit}s"


def _year(calendar: Calendar) -> str:
    return f"the {_periods((calendar.until - calendar.year_start).days // 7, 'week')} to {_day(calendar.last)}"


def _weekdays(days: list[int]) -> str:
    return str(get_text_list([f"{day_name[day]}s" for day in days], "and"))


def _hours(hours: list[int]) -> str:
    """Join neighbouring hours into spans, across midnight too."""
    gap = min({*range(24)} - {*hours})
    from_a_gap = [hour % 24 for hour in range(gap, gap + 24)]
    spans = [list(span) for chosen, span in groupby(from_a_gap, hours.__contains__) if chosen]
    return str(get_text_list([f"from {span[0]:02}:00 to {(span[-1] + 1) % 24:02}:00" for span in spans], "and"))


def _leading_area(venue: Venue, cell: str | None) -> str:
    if not cell:
        return ""
    lon, lat = centre(cell)
    km = float(distances_km(to_points(venue.lat, venue.lon), to_points(lat, lon)))
    if km < AROUND_KM:
        return " The area with the most of them is right around the venue."
    here, there, east = math.radians(venue.lat), math.radians(lat), math.radians(lon - venue.lon)
    north = math.cos(here) * math.sin(there) - math.sin(here) * math.cos(there) * math.cos(east)
    bearing = math.degrees(math.atan2(math.sin(east) * math.cos(there), north))
    return f" The area with the most of them is about {km:,.0f} km to the {COMPASS[round(bearing / 45) % 8]}."
