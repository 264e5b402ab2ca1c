"""The people of a generated city, and who knows whom."""

from dataclasses import dataclass

import numpy as np

from locpromo.demo.generator.catalogue import KINDS
from locpromo.demo.generator.city import City

CIRCLE = 9  # people in a circle of close friends, on average


@dataclass(frozen=True)
class People:
    """Arrays with a row a person."""

    circle: np.ndarray
    home: np.ndarray  # district
    work: np.ndarray  # district
    taste: np.ndarray  # (people, kinds), each row summing to 1
    activity: np.ndarray  # relative
    pull: np.ndarray  # how readily friends follow them, relative


def draw_within(random: np.random.Generator, wanted: np.ndarray, group: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each wanted group, one of its members, drawn by weight. An empty group gives a member of the next."""
    order = np.argsort(group, kind="stable")
    total = np.r_[0, np.cumsum(weight[order])]
    bounds = total[np.searchsorted(group[order], np.arange(wanted.max(initial=0) + 2))]
    target = bounds[wanted] + random.random(len(wanted)) * np.diff(bounds)[wanted]
    return order[np.minimum(np.searchsorted(total, target, side="right") - 1, len(order) - 1)]


def draw_rows(random: np.random.Generator, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each of the rows of a matrix of weights, one column."""
    height, width = weights.shape
    return draw_within(random, rows, np.repeat(np.arange(height), width), weights.ravel()) % width


def draw(random: np.random.Generator, weight: np.ndarray, count: int) -> np.ndarray:
    """`count` positions, drawn by weight with replacement, in order."""
    return np.repeat(np.arange(len(weight)), random.multinomial(count, weight / weight.sum()))


def settle(random: np.random.Generator, city: City, count: int) -> People:
    """A circle of friends tends to share a district and tastes."""
    districts, circles = len(city.districts), count // CIRCLE + 1
    circle = random.integers(circles, size=count)
    anywhere = random.integers(districts, size=(2, count))
    liking = random.normal(0, 0.7, (circles, len(KINDS)))[circle] + random.normal(0, 0.6, (count, len(KINDS)))
    taste = np.exp(liking) * [kind.draw for kind in KINDS]
    return People(
        circle=circle,
        home=np.where(random.random(count) < 0.75, random.integers(districts, size=circles)[circle], anywhere[0]),
        work=np.where(random.random(count) < 0.4, 0, anywhere[1]),
        taste=taste / taste.sum(axis=1, keepdims=True),
        activity=np.minimum(random.lognormal(0, 1.0, count), 25),
        pull=np.minimum(random.lognormal(0, 1.1, count), 15),
    )


def befriend(random: np.random.Generator, people: People, count: int) -> np.ndarray:
    """(friendships, 2) distinct pairs, within circles, districts and the whole city. Fewer if the city is too small."""
    size = len(people.circle)
    sociable = people.activity**0.7 * people.pull**0.4 * random.lognormal(0, 0.5, size)
    one = random.permutation(draw(random, sociable, 3 * count))
    reach = random.random(len(one))
    close = reach < 0.6
    one[close] = random.integers(size, size=close.sum())
    other = np.select(
        [close, reach < 0.87],
        [draw_within(random, group[one], group, sociable) for group in (people.circle, people.home)],
        random.permutation(draw(random, sociable, len(one))),
    )
    keys = (np.minimum(one, other) * size + np.maximum(one, other))[one != other]
    first = np.sort(np.unique(keys, return_index=True)[1])[:count]
    return np.column_stack(np.divmod(np.sort(keys[first]), size))
