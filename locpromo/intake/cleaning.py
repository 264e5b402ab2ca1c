"""From typed rows to clean tables, with whatever takes a whole column or several tables to decide."""

import re
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime

import polars as pl

from locpromo.errors import Refusal
from locpromo.intake import limits
from locpromo.intake.advice import column_option
from locpromo.intake.layouts import FIELDS, NOUNS
from locpromo.intake.mapping import MappedSheet
from locpromo.intake.options import Options
from locpromo.intake.places import PLACE, PLACED, check_positions, gather_venues
from locpromo.intake.rows import SET_ASIDE, USABLE, RowProblem, TableSheets, mark_unusable
from locpromo.intake.tables import CHECKINS, FRIENDSHIPS, Tables
from locpromo.intake.times import LOCAL, MICROSECONDS_PER_DAY, MICROSECONDS_PER_SECOND
from locpromo.intake.zones import settle_date_order, to_utc
from locpromo.progress import Progress, silent

# Of some venue ids, those that the data set already holds, as venue_id, lat and lon.
KnownVenues = Callable[[pl.Series], pl.DataFrame]

MIN_ROWS_FOR_A_PATTERN = 5  # in fewer, it may be chance
# In a column's name: "Time (UTC)", "timeutc" or "seenGmt", but not "outcome" or "mgmt".
_UTC = r"(?i:(?<![a-z])(utc|gmt)|(utc|(?<!m)gmt)(?![a-z]))|[a-z](Utc|UTC|Gmt|GMT)"
_OFFSET = r"(?i)(utc|gmt)\s*[+−-]\s*0?[1-9]"


@dataclass(frozen=True)
class ReadResult:
    """Clean tables, with an account of the rows that did not get into them."""

    tables: Tables
    set_aside: pl.DataFrame  # file, line, reason, row
    reasons: dict[str, int]  # the commonest first
    repeats: int  # rows that said what an earlier one had
    notes: list[str]


@dataclass
class TableCleaner:
    """Turns some sheets into clean tables. Each instance is run once."""

    sheets: list[MappedSheet]
    options: Options
    known_venues: KnownVenues | None
    progress: Progress = silent
    refuse_mostly_unusable: bool = True
    first_rows: int | None = None  # stop each table after the batch that reaches this many
    unclear_ids: Collection[str] = ()  # people whose rows are set aside
    notes: list[str] = field(default_factory=list)
    repeats: int = 0
    cut_short: set[str] = field(default_factory=set)  # the roles that `first_rows` stopped

    def run(self) -> ReadResult:
        """Read every row, set aside those that cannot be used, and refuse files that are wrong as a whole."""
        for mapped in self.sheets:
            if mapped.problem:
                raise Refusal(mapped.problem, options=mapped.problem.options)
        rows = {role: table_rows for role in ("checkins", "venues") if len(table_rows := self._read(role))}
        if self.refuse_mostly_unusable:
            for role, table_rows in rows.items():
                self.notes += check_positions(table_rows, self._table(role), self.options)
        self.progress(0.75, "Matching check-ins and venues")
        venues, unplaced = self._venues(rows)
        checkins, friendships = CHECKINS.to_frame(), FRIENDSHIPS.to_frame()
        if "checkins" in rows:
            rows["checkins"] = self._flag_unclear(self._place_and_time(rows["checkins"], venues, unplaced))
            checkins = self._distinct(rows["checkins"].filter(USABLE).select(*CHECKINS), *CHECKINS).cast(CHECKINS)
        self.progress(0.85, "Checking friendships")
        if len(pairs := self._read("friendships", checkins)):
            pairs = mark_unusable(pairs, (RowProblem.OWN_FRIEND, pl.col("user_id") == pl.col("friend_id")))
            rows["friendships"] = pairs = self._flag_unclear(pairs)
            ends = pl.min_horizontal(*FRIENDSHIPS).alias("low"), pl.max_horizontal(*FRIENDSHIPS).alias("high")
            friendships = self._distinct(pairs.filter(USABLE).with_columns(ends), "low", "high").select(*FRIENDSHIPS)
        if self.refuse_mostly_unusable:
            self._check_usable(rows)
            self._check_people(checkins, friendships)
            self._check_latest(checkins)
        unusable = (self._table(role).texts(table_rows.filter(~USABLE)) for role, table_rows in rows.items())
        set_aside = pl.concat([SET_ASIDE.to_frame(), *unusable])
        reasons = dict(set_aside["reason"].value_counts().sort("count", "reason", descending=True).iter_rows())
        self.progress(1, "Read the files")
        return ReadResult(Tables(checkins, venues, friendships), set_aside, reasons, self.repeats, self.notes)

    def _table(self, role: str) -> TableSheets:
        return TableSheets([mapped for mapped in self.sheets if mapped.role == role])

    def _read(self, role: str, checkins: pl.DataFrame | None = None) -> pl.DataFrame:
        table, batches, height, done = self._table(role), [], 0, 0.0
        listed = any(mapped.list_separator for mapped in table.sheets)
        people = checkins["user_id"].unique() if listed and checkins is not None and len(checkins) else None
        if people is not None:
            self.notes.append("Of each list of friends, only people with a check-in in these files were kept.")
        start, share = {"checkins": (0, 0.6), "venues": (0.6, 0.15), "friendships": (0.85, 0.1)}[role]
        for mapped, batch in table.batches(people):
            if self.first_rows is not None and height >= self.first_rows:
                self.cut_short.add(role)
                break
            height += len(batch)
            if role == "checkins" and not self.options.timezone and _says_utc(mapped):
                batch = batch.with_columns(zone=pl.when(pl.col("zone") != LOCAL).then("zone"))
            batches.append(batch)
            done = max(done, mapped.sheet.file.share_read)
            self.progress(start + share * done, f"Reading the {NOUNS[role]}")
        return pl.concat(batches, how="diagonal") if batches else pl.DataFrame()

    def _flag_unclear(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not self.unclear_ids:
            return rows
        is_unclear = pl.col("^(user|friend)_id$").is_in(list(self.unclear_ids))
        return mark_unusable(rows, (RowProblem.UNCLEAR_PERSON, pl.any_horizontal(is_unclear)))

    def _known(self, ids: pl.Series) -> pl.DataFrame:
        if self.known_venues is None or ids.is_empty():
            return PLACE.to_frame()
        return self.known_venues(ids.unique()).select(*PLACE).cast(PLACE)

    def _venues(self, rows: dict[str, pl.DataFrame]) -> tuple[pl.DataFrame, pl.Series]:
        """Return the placed venues, and the ids of those described but not placed."""
        described = [(rows[role], self._table(role)) for role in ("venues", "checkins") if role in rows]
        venues = gather_venues(described, self._known)
        unplaced = venues.filter(~PLACED)["venue_id"]
        if "venues" in rows:
            rows["venues"] = mark_unusable(
                rows["venues"], (RowProblem.NO_POSITION, pl.col("venue_id").is_in(unplaced.implode()))
            )
            ids = rows["venues"].filter(USABLE)["venue_id"]
            self.repeats += len(ids) - ids.n_unique()
        return venues.filter(PLACED), unplaced

    def _place_and_time(self, rows: pl.DataFrame, venues: pl.DataFrame, unplaced: pl.Series) -> pl.DataFrame:
        """Turn check-ins' times into UTC, and mark those with no usable venue or time."""
        venue, when, table = pl.col("venue_id"), pl.col("time"), self._table("checkins")
        rows = rows.drop("lat", "lon", "name", "categories", strict=False)
        self._check_named_offset(rows, table)
        reading, notes = settle_date_order(rows, self.options.date_order, table.quote, "checkins" not in self.cut_short)
        rows = rows.drop("month_first", "short_year").with_columns(time=reading)
        elsewhere = rows.filter(USABLE & ~venue.is_in(venues["venue_id"].implode()))["venue_id"].unique()
        known = self._known(elsewhere)
        unknown = elsewhere.filter(~elsewhere.is_in(known["venue_id"].implode()))
        # A download that stops inside the last time loses its zone, and would pass for a local time.
        lost_zone = len(rows) > MIN_ROWS_FOR_A_PATTERN and rows["zone"].count() == 1 and rows["zone"][-1] == LOCAL
        rows = mark_unusable(
            rows,
            (RowProblem.NO_TIME, when.is_null()),
            (RowProblem.CUT_OFF, pl.col("zone").is_not_null() & (lost_zone and self.refuse_mostly_unusable)),
        )
        if len(unknown):
            absent = venue.is_in(unknown.implode())
            rows = mark_unusable(
                rows,
                (RowProblem.NO_POSITION, absent & venue.is_in(unplaced.implode())),
                (RowProblem.UNKNOWN_VENUE, absent),
            )
        timed = rows.with_columns(time=pl.when(USABLE).then(when))
        instants, zone_notes = to_utc(timed, pl.concat([venues.select(*PLACE), known]), self.options.timezone)
        if not self.options.timezone and any(map(_says_utc, table.sheets)):
            zone_notes = zone_notes if rows["zone"].count() else []
            zone_notes.insert(0, "Times are in UTC, as their column's name says.")
        self.notes += notes + zone_notes
        earliest = int(datetime(limits.FIRST_YEAR, 1, 1, tzinfo=UTC).timestamp()) * MICROSECONDS_PER_SECOND
        latest = int(time.time() + limits.HOURS_AHEAD * 3600) * MICROSECONDS_PER_SECOND
        rows = rows.drop("zone").with_columns(time=instants)
        return mark_unusable(
            rows, (RowProblem.ODD_ZONE, when.is_null()), (RowProblem.ODD_TIME, ~when.is_between(earliest, latest))
        )

    def _check_named_offset(self, rows: pl.DataFrame, table: TableSheets) -> None:
        """Refuse local times under a heading with an offset, which may hold only on the export's day."""
        for number, mapped in enumerate(table.sheets):
            name = mapped.columns["time"]
            if not self.options.timezone and re.search(_OFFSET, name) and len(rows.filter(sheet=number, zone=LOCAL)):
                raise Refusal(
                    f"{mapped.sheet.name}: the column “{name}” names an offset, which may or may not follow summer "
                    "time. Choose the time zone, such as Europe/Paris, or Etc/GMT-1 for UTC+1 all year.",
                    options=["timezone"],
                )

    def _distinct(self, rows: pl.DataFrame, *key: str) -> pl.DataFrame:
        """Drop repeated rows. Hashes find the few that need comparing, in a fraction of the time."""
        hashes = rows.select(key).hash_rows()
        ordered = hashes.sort()
        shared = ordered.filter(ordered == ordered.shift())
        if shared.is_empty():
            return rows
        suspects = rows.with_row_index().filter(hashes.is_in(shared.implode()))
        repeated = suspects.filter(~pl.struct(key).is_first_distinct())["index"]
        self.repeats += len(repeated)
        return rows.filter(pl.repeat(True, len(rows), eager=True).scatter(repeated, False))

    def _check_usable(self, rows: dict[str, pl.DataFrame]) -> None:
        """Refuse a sheet that has no rows, or mostly unusable ones."""
        for role in FIELDS:
            sheets = self._table(role).sheets
            if sheets and role not in rows and (role == "checkins" or not rows):
                raise Refusal(f"{sheets[0].sheet.name} has no rows, so there are no {NOUNS[role]} to import.")
        for role in sorted(rows, key=lambda role: role != "venues"):
            unusable = rows[role].filter(~USABLE)
            if "venues" in self.cut_short:  # the venues may be further on
                unusable = unusable.filter(pl.col("reason") != RowProblem.UNKNOWN_VENUE.reason)
            for (sheet,), faulty in unusable.partition_by("sheet", as_dict=True).items():
                height = (rows[role]["sheet"] == sheet).sum()
                if len(faulty) > height / 2:
                    reason = faulty["reason"].mode().sort()[0]
                    problem = next(problem for problem in RowProblem if problem.reason == reason)
                    example = self._table(role).quote(faulty.filter(pl.col("reason") == reason))
                    raise Refusal(
                        f"{example}: {reason}. {len(faulty):,} of {height:,} rows cannot be used. {problem.advice}",
                        options=[option.format(role=role) for option in problem.options],
                    )

    def _check_people(self, checkins: pl.DataFrame, friendships: pl.DataFrame) -> None:
        """Refuse friendships whose ids match no check-in, and note those that only partly match."""
        if checkins.is_empty() or friendships.is_empty() or self.cut_short:
            return
        # Hashes are several times quicker to match than text, and exact enough for a count.
        people = checkins["user_id"].hash().unique()
        present = friendships.select(pl.all().hash().is_in(people.implode()))
        idle = len(friendships) - (present["user_id"] & present["friend_id"]).sum()
        nobody = not (present["user_id"] | present["friend_id"]).any() and idle >= MIN_ROWS_FOR_A_PATTERN
        # Friendships that are added to a data set may be about the people who are already in it.
        if nobody and self._known(checkins["venue_id"].head(1000)).is_empty():
            sheet = self._table("friendships").sheets[0].sheet
            raise Refusal(
                f"{sheet.name}: its people, such as “{friendships['user_id'][0]}”, "
                f"match nobody in the check-ins, such as “{checkins['user_id'][0]}”. Use the same ids in both files, "
                "or choose their columns.",
                options=[column_option("friendships", name) for name in FIELDS["friendships"]],
            )
        if idle:
            self.notes.append(
                f"{idle:,} of {len(friendships):,} friendships name someone with no check-in in these files. "
                "They are kept, and count once both people have one."
            )

    def _check_latest(self, checkins: pl.DataFrame) -> None:
        """Note a latest check-in that is far later than the rest."""
        latest = checkins["time"].to_physical().top_k(len(checkins) // 1000 + 2).sort()
        if len(checkins) > MIN_ROWS_FOR_A_PATTERN and latest[-1] - latest[0] > 365 * MICROSECONDS_PER_DAY:
            self.notes.append(
                f"The latest check-in, on {checkins['time'].dt.date().max()!s}, is over a year after nearly all the "
                "others. Models take it as the present, so correct it if it is a mistake."
            )


def _says_utc(mapped: MappedSheet) -> bool:
    name = mapped.columns["time"]
    return bool(re.search(_UTC, name)) and not re.search(_OFFSET, name)
