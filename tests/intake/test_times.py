import pytest
import tzfpy

from locpromo.errors import Refusal
from locpromo.intake.options import is_zone


def visits(*times, venue="v", column="time"):
    return f"user_id,venue_id,{column}\n" + "".join(f'u{n},{venue},"{time}"\n' for n, time in enumerate(times))


def instants(intake):
    return intake.tables.checkins["time"].dt.to_string("%Y-%m-%d %H:%M:%S%.f").to_list()


# fmt: off
SPELLINGS = [
    "2024-03-22T20:40:00Z", "2024-03-22t20:40:00z", "2024-03-22T20:40:00.000Z", "2024-03-22 20:40Z",
    "2024-03-23T02:10:00+05:30", "2024-03-22 21:40:00+0100", "2024-03-22 15:40:00-05", "2024-03-22 20:40:00 UTC",
    "2024-03-22 21:40:00 +0100 CET", "2024-03-22T21:40:00+01:00[Europe/Paris]", "2024-03-22 21:40 Europe/Paris",
    "2024-03-22 16:40:00 EDT", "2024-03-22 22:40 GMT+2", "20240322T204000Z", "20240322144000", "202403221440",
    "2024-03-22 14:40:00", "2024/3/22 14:40", "2024.03.22 14:40", "2024-03-22, 14:40", "2024-03-22 14.40.00",
    "22/03/2024 14:40", "22.03.24 14:40", "22-03-2024 14h40", "22.03.2024, 14:40 Uhr", "3/22/2024 2:40 PM",
    "3/22/24 2:40:00\u202fp.m.", "14:40 22/03/2024", "22 Mar 2024 14:40", "22-MAR-24 02.40.00.000000 PM",
    "March 22nd, 2024 at 2:40pm", "Friday, March 22, 2024 2:40 PM", "22. März 2024 14:40", "22 mars 2024 à 14:40",
    "Fri Mar 22 20:40:00 +0000 2024", "Fri, 22 Mar 2024 20:40:00 GMT", "Fri Mar 22 14:40:00 2024", "22MAR2024:14:40:00",
    "Fri Mar 22 2024 14:40:00 GMT-0600 (Mountain Daylight Time)", "22/Mar/2024:20:40:00 +0000", "2024年3月22日 14:40",
    "1711140000", "1711140000.0", "1711140000000", "1711140000000000", "1711140000000000000", "45373.6111111",
    "Mar 22, 2024 2 PM -0640", "2024-03-22T15:40:00−05:00",
]
# fmt: on


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_same_instant(take, spelling):
    assert instants(take(visits(spelling))) == ["2024-03-22 20:40:00"]


def test_spellings_may_be_mixed(take):
    mixed = [spelling for spelling in SPELLINGS if not spelling.startswith("3/")]
    assert instants(take(visits(*mixed))) == ["2024-03-22 20:40:00"] * len(mixed)


def test_twelve_in_the_morning_is_midnight(take):
    intake = take(visits("2024-01-05 12:10 AM", "2024-01-05 12:10 PM", "2024-01-05 01:02:03.25"), timezone="utc")
    assert instants(intake) == ["2024-01-05 00:10:00", "2024-01-05 12:10:00", "2024-01-05 01:02:03.250"]


def test_each_venue_has_its_own_local_time_and_the_notes_say_so(take):
    intake = take(visits("2024-01-05 12:00") + "w,berlin,2024-01-05 12:00\n")
    assert instants(intake) == ["2024-01-05 19:00:00", "2024-01-05 11:00:00"]
    assert any("America/Denver, Europe/Berlin" in note for note in intake.notes)


def test_a_chosen_zone_applies_only_to_times_that_name_none(take):
    intake = take(visits("2024-01-05 12:00", "2024-01-05 12:00Z"), timezone="Asia/Tokyo")
    assert instants(intake) == ["2024-01-05 03:00:00", "2024-01-05 12:00:00"]


@pytest.mark.parametrize("column", ["Time (UTC)", "utcTimestamp", "timeutc", "seenAtGmt", "Time (UTC+00:00)"])
def test_a_column_named_for_utc_is_in_utc(take, column):
    assert instants(take(visits("2024-01-05 12:00", column=column))) == ["2024-01-05 12:00:00"]


@pytest.mark.parametrize("column", ["outcome_time", "MGMT date"])
def test_a_name_that_only_has_those_letters_is_not(take, column):
    assert instants(take(visits("2024-01-05 12:00", column=column))) == ["2024-01-05 19:00:00"]


def test_a_column_named_for_an_offset_needs_a_zone_unless_its_times_have_one(take):
    file = visits("2024-01-05 12:00", column="Time (GMT+1)")
    with pytest.raises(Refusal, match=r"names an offset.*time zone"):
        take(file)
    assert instants(take(file, timezone="Etc/GMT-1")) == ["2024-01-05 11:00:00"]
    assert instants(take(visits("2024-01-05 12:00+01:00", column="Time (GMT+1)"))) == ["2024-01-05 11:00:00"]


def test_skipped_and_repeated_hours_keep_the_earlier_offset(take):
    intake = take(visits("2024-03-10 02:30", "2024-11-03 01:30"))
    assert instants(intake) == ["2024-03-10 09:30:00", "2024-11-03 07:30:00"]


def test_an_abbreviation_with_several_meanings_must_be_the_venues_own(take):
    assert instants(take(visits("2024-01-05 12:00 CST"), venues="id,lat,lon\nv,31.2,121.4")) == ["2024-01-05 04:00:00"]
    with pytest.raises(Refusal, match="Choose the time zone"):
        take(visits("2024-01-05 12:00 CST"))
    intake = take(visits("2024-01-05 12:00 CST", "2024-11-03 01:30 CST"), timezone="America/Chicago")
    assert instants(intake) == ["2024-01-05 18:00:00", "2024-11-03 07:30:00"]


def test_a_date_alone_is_its_local_midnight(take):
    assert instants(take(visits("2024-01-05", "20240106"))) == ["2024-01-05 07:00:00", "2024-01-06 07:00:00"]


def test_date_and_time_of_day_may_be_two_columns(take):
    intake = take("Member,Store,Date,Time\nu,v,2024-01-05,9:30 AM\nw,v,2024-01-05,\n")
    assert instants(intake) == ["2024-01-05 16:30:00", "2024-01-05 07:00:00"]


def test_an_option_settles_ambiguous_dates(take):
    with pytest.raises(Refusal, match=r"line 2.*date order"):
        take(visits("01/02/2024"))
    assert instants(take(visits("01/02/2024"), date_order="mdy")) == ["2024-01-02 07:00:00"]
    assert instants(take(visits("01/02/2024"), date_order="dmy")) == ["2024-02-01 07:00:00"]


def test_dates_that_contradict_each_other_are_refused(take):
    with pytest.raises(Refusal, match=r"line 3.*day first.*line 2"):
        take(visits("01/22/2024", "22/01/2024"))


def test_a_short_year_in_front_does_not_pass_for_a_day(take):
    with pytest.raises(Refusal, match="year may come first"):
        take(visits(*(f"24-03-{day:02}" for day in range(1, 9))))


@pytest.mark.parametrize(
    "absurd",
    [
        *(
            "0001-01-01T00:00:00Z",
            "9999-12-31 23:59:59",
            "0",
            "1970-01-01 00:00:00",
            "2099-01-01",
            "1899-12-30",
            "1e99",
        ),
        *("0000-00-00 00:00:00", "2024-02-30", "2024-01-05 25:00", "12:30", "nan", "2024-01-05 10:00 Mars/Base"),
    ],
)
def test_an_absurd_time_is_set_aside(take, absurd):
    intake = take(visits("2024-01-05T12:00:00Z", absurd, "2024-01-06T12:00:00Z"))
    assert intake.set_aside["line"].to_list() == [3]


def test_a_lone_late_check_in_is_pointed_out(take):
    intake = take(visits(*["2010-01-05T12:00:00Z"] * 9, "2020-01-05T12:00:00Z"))
    assert any("2020-01-05" in note for note in intake.notes)


def test_a_file_that_ends_inside_a_time_loses_that_row(take):
    intake = take(visits(*["2024-01-15T12:00:00Z"] * 9) + "w,v,2024-01-1")
    assert intake.set_aside["line"].to_list() == [11]


def test_every_zone_on_the_map_can_be_used():
    assert {name for name in tzfpy.timezonenames() if not is_zone(name)} == set()
