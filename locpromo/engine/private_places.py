"""Which venues may be named to people who have not been there. See docs/privacy.md."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Any

from locpromo.engine.categories import plain_spelling

MIN_VISITORS = 5


class PlaceKind(IntEnum):
    """What a venue's categories show it to be."""

    UNKNOWN = 0
    PUBLIC = 1
    PRIVATE = 2


def _words(text: str) -> frozenset[str]:
    return frozenset(plain_spelling(text).split())


# Words that make a category private when it ends with one, whatever comes before: "Studio Apartment".
PLAIN_DWELLINGS = _words(
    "housing residence dwelling domicile apartment apt condo condominium townhouse townhome rowhouse penthouse "
    "bungalow duplex maisonette houseboat dorm dormitory"
)
# A category with one of these is private if its other words are qualifiers or vague, as in "Home Office". Beside
# words that are not known here it is of unknown kind, and only PUBLIC_PHRASES make it public.
DWELLINGS = PLAIN_DWELLINGS | _words(
    "home house household residential flat detached semidetached farmhouse gated "
    "fraternity sorority frat caravan trailer living retirement backyard private "
    "wohnung wohnhaus wohngebaude wohnheim zuhause haus privat privatwohnung maison appartement logement prive privee "
    "casa hogar vivienda domicilio apartamento residencia residencial privado privada abitazione appartamento "
    "condominio residenza privato privata huis thuis woning konut rumah дом квартира жилой "
    "自宅 住宅 家 マンション アパート 公寓"
)
PUBLIC_PHRASES = re.compile(
    r"\b((steak|chop|grill|coffee|tea|noodle|ramen|dumpling|curry|kebab|pizza|pancake|waffle|oyster|crab|fish|smoke|bbq"
    r"|ale|beer|brew|tap|public|guest|opera|play|movie|picture|art|auction|bath|court|haunted) house"
    r"|home (and garden|goods|improvement|decor|furnishings?|appliances?|services?|store|shop)"
    r"|funeral home|house (museum|of worship)|housing authority|private school)\b"
)
OCCUPANTS = _words("my our own s friend parent family mum mom mother dad father grandma grandpa")
QUALIFIERS = _words(
    "personal single multi semi terraced terrace town row mobile "
    "static building complex development block tower estate hall park area community property place unit room "
    "college university student senior assisted nursing care group foster vacation holiday summer beach lake country "
    "edificio immeuble predio"
)
# Homes by their style, as in Gowalla and OpenStreetMap. Beside a public category they describe that: a café's terrace.
HOUSE_STYLES = _words("terrace cabin cottage chalet villa mansion loft craftsman victorian modern")
SHOPS = _words("shop shopping store retail")  # beside which a plain "Home" is what they sell
# Categories that a home could be filed under as well as anything else.
VAGUE = OCCUPANTS | _words(
    "yes no none null nil na n a unknown uncategorized uncategorised unclassified undefined unspecified not available "
    "other misc miscellaneous general default category venue place spot location poi point of interest establishment "
    "and or building structure architecture premise subpremise address street road intersection neighborhood "
    "neighbourhood city town village locality work office professional great outdoor moving target farm garage hut"
)
KNOWN_WORDS = DWELLINGS | QUALIFIERS | HOUSE_STYLES | VAGUE
WEEPLACES_HEADING = ("home", "work", "other")  # it stands over homes, offices and libraries alike

Words = tuple[str, ...]  # one step of a category's path


def place_kind(categories: Iterable[str]) -> PlaceKind:
    """Classify a venue by its categories. One private category outweighs any public ones."""
    paths = [_path_of(category) for category in categories]
    if any(SHOPS.intersection(step) for path in paths for step in path):
        paths = [path for path in paths if path != (("home",),)]
    if any(_is_dwelling(step) for path in paths for step in path):
        return PlaceKind.PRIVATE
    telling = [path for path in paths if path and not all(word in VAGUE or word.isdigit() for word in path[-1])]
    if telling and all(HOUSE_STYLES.issuperset(path[-1]) for path in telling):
        return PlaceKind.PRIVATE
    return PlaceKind.UNKNOWN if all(map(_may_be_dwelling, telling)) else PlaceKind.PUBLIC


def may_show(kind: Any, visitors: Any, claimed: Any = False) -> Any:
    """Tell whether a venue may be recommended or named, for one venue or for arrays of them.

    `claimed` is whether it has an approved owner, who vouches for a little-visited venue but not for a home.
    """
    return (kind != PlaceKind.PRIVATE) & ((kind == PlaceKind.PUBLIC) | (visitors >= MIN_VISITORS) | claimed)


def _is_dwelling(words: Words) -> bool:
    """Tell whether one step of a path plainly names a home."""
    if {"home", "private"} <= {*words} or {"residential", "building"} <= {*words}:
        return True
    if words[-1] in PLAIN_DWELLINGS or words[-2:] in (("s", "house"), ("s", "home"), ("s", "flat")):
        return True
    return _mentions_dwelling(words) and KNOWN_WORDS.issuperset(words)


def _may_be_dwelling(path: tuple[Words, ...]) -> bool:
    return any(map(_mentions_dwelling, path)) or path[-1][-1] in HOUSE_STYLES


def _mentions_dwelling(words: Words) -> bool:
    return not DWELLINGS.isdisjoint(PUBLIC_PHRASES.sub("", " ".join(words)).split())


@lru_cache(maxsize=10_000)
def _path_of(category: str) -> tuple[Words, ...]:
    """Split a category, such as "Residence > Other" or "building=house", into steps of singular words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|['’]", " ", category).replace("&", " and ")
    path: list[Words] = []
    for step in re.split("[>=:]", spaced):
        words = tuple(map(_singular, plain_spelling(step).split()))
        is_for_sale = words == ("home",) and any(map(SHOPS.intersection, path))
        if words and words != WEEPLACES_HEADING and not is_for_sale:
            path.append(words)
    return tuple(path)


def _singular(word: str) -> str:
    candidates = word.removesuffix("s"), re.sub("ies$", "y", word)
    return next((each for each in candidates if each in KNOWN_WORDS or each in SHOPS), word)
