"""The streets of a generated city, and the venues along them. Positions are in km east and north of its centre."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from locpromo.demo.generator.catalogue import ADJECTIVES, KINDS, NOUNS, PLACE_ENDS, PLACES, TRAITS

BLOCK_KM = 0.2
OLD_TOWN_KM = 0.85
OLD_TOWN_TURN = 0.75 + 0.6j


@dataclass(frozen=True)
class City:
    """A city's districts and venues."""

    districts: np.ndarray  # (districts,) complex positions; the first is the centre
    position: np.ndarray  # (venues,) complex
    district: np.ndarray  # (venues,)
    kind: np.ndarray  # (venues,) into KINDS
    appeal: np.ndarray  # (venues,) relative


def build_city(random: np.random.Generator, venues: int) -> City:
    """Lay out districts and streets, and put so many venues along them."""
    districts = _districts(random, int(np.clip(np.sqrt(venues) / 3.5, 3, 60)))
    start, end, density = _streets(random, districts)
    weight = density * np.abs(end - start)
    street = random.choice(len(start), venues, p=weight / weight.sum())
    along = end[street] - start[street]
    kerb = 1j * along / np.abs(along) * random.choice([-0.012, 0.012], venues)
    position = start[street] + along * random.random(venues) + kerb
    district = np.abs(position[:, None] - districts).argmin(axis=1)
    # Each district leans to some kinds, so that one has the bars and another the shops.
    leaning = np.log([kind.share for kind in KINDS]) + random.normal(0, 0.45, (len(districts), len(KINDS)))
    kind = (leaning[district] + random.gumbel(size=(venues, len(KINDS)))).argmax(axis=1)
    return City(districts, position, district, kind, random.lognormal(0, 1.0, venues) * density[street] ** 0.25)


def _districts(random: np.random.Generator, count: int) -> np.ndarray:
    """Place the districts on a loose sunflower spiral, which spreads them evenly round the centre."""
    step = np.arange(count)
    angle = 2.4 * step + random.uniform(0, 2 * np.pi) + random.normal(0, 0.12, count)
    return np.sqrt(step + 1.2) * np.exp(1j * angle) * (step > 0)


def _streets(random: np.random.Generator, districts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Make segments a block long: their starts, their ends, and how densely venues line them."""
    radius = np.abs(districts).max() + 0.8
    reach = int(radius / BLOCK_KM)
    x, y = (axis.ravel() for axis in np.mgrid[-reach : reach + 1, -reach : reach + 1])
    parts = []
    for turn in (1, 1j):
        corner, block = BLOCK_KM * turn * (x + 1j * y), BLOCK_KM * turn
        # Every third street is an avenue, and the one through a district's middle is its high street.
        offset = (corner[:, None] + block / 2 - districts[1:]) / turn
        length = random.choice([0.25, 0.6], len(districts) - 1)
        high_street = (np.abs(offset.imag) < BLOCK_KM / 2) * np.exp(-((offset.real / length) ** 2))
        avenue = (y % 3 == 0) * random.gamma(1.5, 1, 2 * reach + 1)[y] * np.exp(-2.5 * (np.abs(corner) / radius) ** 2)
        density = 7 * high_street.sum(axis=1) + 1.3 * avenue + 0.25 * np.exp(-((np.abs(offset) / 0.5) ** 2)).sum(axis=1)
        parts.append((corner, corner + block, density * (np.abs(corner + block / 2) > OLD_TOWN_KM)))
        # The old town has its own, skewed grid, and two roads out of it cut across the newer one.
        corner, block = corner * OLD_TOWN_TURN, block * OLD_TOWN_TURN
        out = np.abs(corner + block / 2)
        parts.append((corner, corner + block, 5 * (out < OLD_TOWN_KM) + (y == 0) * 7 * np.exp(-2 * out / radius)))
    start, end, density = (np.concatenate(column) for column in zip(*parts, strict=True))
    middle = (start + end) / 2
    river = 1.5 + 0.45 * np.sin(middle.real * 1.1 + random.uniform(0, 6)) + 0.35 * middle.real
    return start, end, density * (np.abs(middle.imag - river) > 0.2) * random.gamma(4, 1 / 4, len(start))


def describe_venues(random: np.random.Generator, kind: np.ndarray) -> pl.DataFrame:
    """Draw a name and categories for each venue, from its (venues,) index into `KINDS`."""
    count = len(kind)
    signs = pl.DataFrame(
        [(k.category, style, end) for k in KINDS for style, ends in k.styles.items() for end in ends.split("|")],
        schema=["category", "style", "end"],
        orient="row",
    )
    choices = signs["category"].rle().struct.field("len").to_numpy().astype(int)
    sign = (np.cumsum(choices) - choices)[kind] + random.integers(choices[kind])

    def any_of(words: str) -> pl.Series:
        options = pl.Series(words.split("|"))
        return options.gather(random.integers(len(options), size=count))

    form = pl.Series(random.random(count))
    start = (
        pl.when((form < 0.25) | (pl.col("category") == "Outdoors"))
        .then(any_of(PLACES) + " " + any_of(PLACE_ENDS))
        .when(form < 0.7)
        .then(any_of(ADJECTIVES) + " " + any_of(NOUNS))
        .when(form < 0.9)
        .then(any_of(NOUNS) + " & " + any_of(PLACES))
        .otherwise("The " + any_of(NOUNS))
    )
    trait = pl.when(pl.Series(random.random(count) < 0.45)).then(any_of(TRAITS))
    return signs[sign].select(
        name=start + " " + pl.col("end"),
        categories=pl.concat_str("category", "style", trait, separator="|", ignore_nulls=True).str.split("|"),
    )
