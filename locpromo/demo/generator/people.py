"""The people of a generated city, and who knows whom."""

from dataclasses import dataclass

import numpy as np

from locpromo.demo.generator.catalogue import KINDS
from locpromo.demo.generator.city import City

FRIEND_GROUP_SIZE = 9  # people in a group of close friends, on average


@dataclass(frozen=True)
class People:
    """A city's people, as arrays with a row for each."""

    friend_group: np.ndarray
    home: np.ndarray  # district
    work: np.ndarray  # district
    taste: np.ndarray  # (people, kinds), each row summing to 1
    activity: np.ndarray  # relative
    influence: np.ndarray  # how readily friends follow them, relative


def draw_within(random: np.random.Generator, wanted: np.ndarray, group: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Draw by weight one member of each `wanted` group. An empty group gives a member of the next.

    `group` and `weight` are (members,), and the result is positions in them.
    """
    order = np.argsort(group, kind="stable")
    total = np.r_[0, np.cumsum(weight[order])]
    bounds = total[np.searchsorted(group[order], np.arange(wanted.max(initial=0) + 2))]
    target = bounds[wanted] + random.random(len(wanted)) * np.diff(bounds)[wanted]
    return order[np.minimum(np.searchsorted(total, target, side="right") - 1, len(order) - 1)]


def draw_columns(random: np.random.Generator, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Draw one column for each of the given `rows` of a matrix of weights."""
    height, width = weights.shape
    return draw_within(random, rows, np.repeat(np.arange(height), width), weights.ravel()) % width


def draw_sorted(random: np.random.Generator, weight: np.ndarray, count: int) -> np.ndarray:
    """Draw `count` positions by weight, with replacement, in ascending order."""
    return np.repeat(np.arange(len(weight)), random.multinomial(count, weight / weight.sum()))


def draw_people(random: np.random.Generator, city: City, count: int) -> People:
    """Draw the city's people. A group of friends tends to share a district and tastes."""
    districts, groups = len(city.districts), count // FRIEND_GROUP_SIZE + 1
    friend_group = random.integers(groups, size=count)
    anywhere = random.integers(districts, size=(2, count))
    liking = random.normal(0, 0.7, (groups, len(KINDS)))[friend_group] + random.normal(0, 0.6, (count, len(KINDS)))
    taste = np.exp(liking) * [kind.outings for kind in KINDS]
    return People(
        friend_group=friend_group,
        home=np.where(random.random(count) < 0.75, random.integers(districts, size=groups)[friend_group], anywhere[0]),
        work=np.where(random.random(count) < 0.4, 0, anywhere[1]),
        taste=taste / taste.sum(axis=1, keepdims=True),
        activity=np.minimum(random.lognormal(0, 1.0, count), 25),
        influence=np.minimum(random.lognormal(0, 1.1, count), 15),
    )


def draw_friendships(random: np.random.Generator, people: People, count: int) -> np.ndarray:
    """Draw (count, 2) distinct pairs, within groups, districts and the whole city. A small city has fewer."""
    size = len(people.friend_group)
    sociable = people.activity**0.7 * people.influence**0.4 * random.lognormal(0, 0.5, size)
    one = random.permutation(draw_sorted(random, sociable, 3 * count))
    reach = random.random(len(one))
    close = reach < 0.6
    one[close] = random.integers(size, size=close.sum())
    other = np.select(
        [close, reach < 0.87],
        [draw_within(random, group[one], group, sociable) for group in (people.friend_group, people.home)],
        random.permutation(draw_sorted(random, sociable, len(one))),
    )
    keys = (np.minimum(one, other) * size + np.maximum(one, other))[one != other]
    first = np.sort(np.unique(keys, return_index=True)[1])[:count]
    return np.column_stack(np.divmod(np.sort(keys[first]), size))
