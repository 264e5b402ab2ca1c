"""Clean tables: what readers and the demo produce, and what import stores."""

from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

CHECKINS = pl.Schema({"user_id": pl.String(), "venue_id": pl.String(), "time": pl.Datetime("us", "UTC")})
VENUES = pl.Schema(
    {
        "venue_id": pl.String(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "name": pl.String(),
        "categories": pl.List(pl.String),
    }
)
FRIENDSHIPS = pl.Schema({"user_id": pl.String(), "friend_id": pl.String()})


@dataclass(frozen=True)
class Tables:
    """Check-ins, venues and friendships, with no nulls, NUL characters or repeated rows.

    Check-ins keep their file order. Each friendship stands once, in either direction, and joins two different people.
    Every check-in's venue is in `venues`, or is one that the data set already has.
    """

    checkins: pl.DataFrame = field(default_factory=CHECKINS.to_frame)
    venues: pl.DataFrame = field(default_factory=VENUES.to_frame)
    friendships: pl.DataFrame = field(default_factory=FRIENDSHIPS.to_frame)

    def user_ids(self) -> pl.Series:
        """List the id of each person in each check-in and friendship, with repeats."""
        return pl.concat([self.checkins["user_id"], *self.friendships.select("user_id", "friend_id")])

    def without_people(self, user_ids: Collection[str]) -> "Tables":
        """Return the tables without these people's check-ins and friendships."""
        if not user_ids:
            return self
        return Tables(
            checkins=self.checkins.remove(pl.col("user_id").is_in(list(user_ids))),
            venues=self.venues,
            friendships=self.friendships.remove(pl.any_horizontal(pl.all().is_in(list(user_ids)))),
        )
