"""The networks that are measured: generated ones, or a folder of three files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from locpromo.demo import generate
from locpromo.engine.frames import NamedNetwork, network_from_frames
from locpromo.errors import Refusal
from locpromo.intake.layouts import FIELDS
from locpromo.intake.options import Source
from locpromo.intake.reading import read
from locpromo.intake.tables import Tables
from locpromo.intake.writing import write
from locpromo.runtime import paths

SIZES: dict[str, dict[str, Any]] = {
    "city": {"people": 5_000, "venues": 15_000, "checkins": 100_000, "friendships": 15_000, "cities": 1},
    "region": {"people": 50_000, "venues": 150_000, "checkins": 1_000_000, "friendships": 150_000, "cities": 8},
    "world": {"people": 330_000, "venues": 1_000_000, "checkins": 6_400_000, "friendships": 1_000_000, "cities": 50},
}
HUB_FRIENDS, HUB_CHECKINS, HUB_VISITORS = 10_000, 20_000, 10_000


@dataclass
class Subject:
    """A network to measure on, as a folder of its three files."""

    name: str
    folder: Path

    @classmethod
    def named(cls, name: str) -> "Subject":
        """Find a folder, or generate one of SIZES. Generated files are kept in the user's cache."""
        if name not in SIZES:
            return cls(Path(name).name, Path(name).resolve())
        folder = paths.cache() / "benchmarks" / name
        if not folder.exists():
            tables = generate(seed=1, **SIZES[name])
            write(_with_hubs(tables) if name == "world" else tables, folder.with_suffix(".partial"))
            folder.with_suffix(".partial").rename(folder)
        return cls(name, folder)

    @cached_property
    def files(self) -> dict[str, Path]:
        """Find the file of each table."""
        files = {role: next(self.folder.glob(f"{role}.*"), None) for role in FIELDS}
        if missing := [role for role, path in files.items() if not path]:
            raise Refusal(f"{self.folder} has no {missing[0]} file. Name a folder, or one of: {', '.join(SIZES)}.")
        return {role: path for role, path in files.items() if path}

    @cached_property
    def tables(self) -> Tables:
        """Read the files."""
        return read({role: Source(path, path.name) for role, path in self.files.items()}).tables

    @cached_property
    def named_network(self) -> NamedNetwork:
        """Build the engine's network from the files."""
        return network_from_frames(self.tables.checkins, self.tables.venues, self.tables.friendships)


def _with_hubs(tables: Tables) -> Tables:
    """Add the three extremes that break naive code, by handing existing rows to one person or venue."""
    checkins, friendships = tables.checkins.with_row_index(), tables.friendships
    people = checkins["user_id"].unique(maintain_order=True).shuffle(0)
    random, index = np.random.default_rng(0), pl.col("index")
    theirs = random.choice(len(checkins), HUB_CHECKINS, replace=False)
    visits = checkins.unique("user_id", keep="last", maintain_order=True)["index"].sample(HUB_VISITORS, seed=0)
    checkins = checkins.with_columns(
        user_id=pl.when(index.is_in(theirs.tolist())).then(pl.lit(people[0])).otherwise("user_id"),
        venue_id=pl.when(index.is_in(visits.implode()))
        .then(pl.lit(checkins["venue_id"].mode().min()))
        .otherwise("venue_id"),
    )
    hub = pl.DataFrame({"user_id": people[1], "friend_id": people[2 : 2 + HUB_FRIENDS]})
    return Tables(
        checkins.drop("index").unique(maintain_order=True), tables.venues, pl.concat([friendships[HUB_FRIENDS:], hub])
    )
