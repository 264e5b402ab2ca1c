"""What each figure shows, in plain words. They are made from the rounded figures alone, and so give nothing more."""

import math
from calendar import day_name
from datetime import date
from itertools import groupby
from typing import Annotated

from django.contrib.humanize.templatetags.humanize import apnumber
from django.utils.text import get_text_list

from apps.datasets.models import MIN_GROUP_SIZE, Venue
from apps.insights.maps import CellMap, km_from
from apps.venues.cells import centre
from locpromo.engine.audience import BusyTimes, Calendar, PeerComparison, RecentChange

COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
AROUND_KM = 0.75  # a cell nearer than this is "right around the venue"
NO_WHOLE_WEEK = "The check-ins do not cover a whole week, from Monday to Sunday."

Summary = Annotated[str, "What it shows, in plain words."]


def trend(unit: str, change: RecentChange | None) -> str:
    """Say how many visits the latest periods had, and whether that is a rise or a fall."""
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


def visits(unit: str, change: RecentChange | None) -> str:
    """Say the trend, and how many of the visits were first visits."""
    if not (change and change.first_visits):
        return trend(unit, change)
    return f"{trend(unit, change)} About {change.first_visits:,} of the {change.visits:,} were first visits."


def times(busy: BusyTimes, calendar: Calendar) -> str:
    """Name the busy and quiet days, the rush hours and the lull."""
    if calendar.year_start >= calendar.until:
        return NO_WHOLE_WEEK
    if not any(busy.weekdays):
        return f"In {_year(calendar)}, no day of the week had {apnumber(MIN_GROUP_SIZE)} customers or more."
    said = []
    if busy.busy_days:
        said.append(f"{_weekdays(busy.busy_days)} were busier than your average day.")
    if busy.quiet_days:
        said.append(f"{_weekdays(busy.quiet_days)} were quieter than your average day.")
    if busy.rush_hours:
        said.append(f"There was a rush {_hours(busy.rush_hours)}.")
    if busy.lull_hour is not None:
        said.append(f"There was a lull {_hours([busy.lull_hour])}.")
    nothing = f"No day {'or hour ' if busy.hours else ''}stands out clearly enough to rule out chance."
    return f"These are your customers in {_year(calendar)}. {' '.join(said) or nothing}"


def trade_area(venue: Venue, cell_map: CellMap) -> str:
    """Say what the map of customers shows."""
    if cell_map.is_empty:
        return "No area has enough of your customers, and enough people in all, to show."
    return "Where your customers usually check in when they are not with you." + _leading_area(venue, cell_map)


def prospects(venue: Venue, cell_map: CellMap, by_similar_venues: bool) -> str:
    """Say what the map of likely new customers shows."""
    if cell_map.is_empty:
        return "No area has enough likely new customers, and enough people in all, to show."
    liked = "places like yours nearby, since it suggests yours to too few" if by_similar_venues else "your venue"
    who = f"People nearby who had not been when the recommender was trained, and to whom it would suggest {liked}."
    return who + _leading_area(venue, cell_map)


def other_venues(places: list[tuple[Venue, int]]) -> str:
    """Name the other venue that most customers have been to, from (venue, customers) pairs with the most first."""
    if not places:
        return "No other public place has enough of your customers to name."
    other, customers = next((place for place in places if place[0].name), places[0])
    return f"At least {customers:,} of your customers have also been to {other}."


def peers(radius_km: int, by_category: bool, comparison: PeerComparison | None, calendar: Calendar) -> str:
    """Say how many similar venues nearby had more customers, about as many, and fewer."""
    if calendar.year_start >= calendar.until:
        return NO_WHOLE_WEEK
    kind = f"other venues within {radius_km} km{' that share a category with yours' if by_category else ''}"
    if not comparison:
        return f"In {_year(calendar)}, too few {kind} had enough customers to compare with."
    there_are = f"There are {comparison.venues:,} {kind}. In {_year(calendar)}"
    if comparison.ahead_of is None or comparison.behind is None:
        return f"{there_are}, you had too few customers to compare."
    more, fewer = comparison.behind, comparison.ahead_of
    level = comparison.venues - more - fewer
    groups = [(more, "more", "than"), (level, "about as many", "as"), (fewer, "fewer", "than")]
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


def _leading_area(venue: Venue, cell_map: CellMap) -> str:
    if not cell_map.leading_cell:
        return ""
    lon, lat = centre(cell_map.leading_cell)
    km = km_from(venue, lat, lon)
    if km < AROUND_KM:
        return " The area with the most of them is right around the venue."
    here, there, east = math.radians(venue.lat), math.radians(lat), math.radians(lon - venue.lon)
    north = math.cos(here) * math.sin(there) - math.sin(here) * math.cos(there) * math.cos(east)
    bearing = math.degrees(math.atan2(math.sin(east) * math.cos(there), north))
    return f" The area with the most of them is about {km:,.0f} km to the {COMPASS[round(bearing / 45) % 8]}."
