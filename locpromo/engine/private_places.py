"""Which venues may be named to people who have not been there. See docs/privacy.md."""

import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Any

MIN_VISITORS = 5


class PlaceKind(IntEnum):
    """What a venue's categories show it to be."""

    UNKNOWN = 0
    PUBLIC = 1
    PRIVATE = 2


def plain_spelling(category: str) -> str:
    """Drop the capitals, accents and punctuation in which spellings of one category differ."""
    letters = unicodedata.normalize("NFKD", category.casefold())
    return " ".join(re.findall(r"[^\W_]+", "".join(letter for letter in letters if not unicodedata.combining(letter))))


def _words(text: str) -> frozenset[str]:
    return frozenset(plain_spelling(text).split())


# A category is private if it has one of these words, and all its others are qualifiers. So "Apartment Building" is,
# and "Home Goods Store", "Opera House" and "Funeral Home" are not.
DWELLINGS = _words(
    "home house housing household residence residential dwelling domicile apartment apt flat condo condominium "
    "townhouse townhome rowhouse penthouse bungalow duplex detached semidetached maisonette houseboat farmhouse "
    "dorm dormitory fraternity sorority frat caravan trailer living retirement backyard private "
    "wohnung wohnhaus wohngebaude wohnheim zuhause haus privat privatwohnung maison appartement logement prive privee "
    "casa hogar vivienda domicilio apartamento residencia residencial privado privada abitazione appartamento "
    "condominio residenza privato privata huis thuis woning konut rumah дом квартира жилой "
    "自宅 住宅 家 マンション アパート 公寓"
)
QUALIFIERS = _words(
    "a and or of my our own other friend s parent family personal single multi semi terraced terrace town row mobile "
    "static building complex development block tower estate hall park area community property place unit room "
    "college university student senior assisted nursing care group foster vacation holiday summer beach lake country "
    "edificio immeuble predio"
)
# Homes by their style, as in Gowalla and OpenStreetMap. Beside a public category they describe that: a café's terrace.
HOUSE_STYLES = _words("terrace cabin cottage chalet villa mansion loft craftsman victorian modern")
SHOPS = _words("shop shopping store retail")  # beside which a plain "Home" is what they sell
# Categories that a home could be filed under as well as anything else.
VAGUE = _words(
    "yes no none null nil na n a unknown uncategorized uncategorised unclassified undefined unspecified not available "
    "other misc miscellaneous general default category venue place spot location poi point of interest establishment "
    "and or building structure architecture premise subpremise address street road intersection neighborhood "
    "neighbourhood city town village locality work office professional great outdoor moving target farm garage hut"
)
WEEPLACES_HEADING = ("home", "work", "other")  # it stands over homes, offices and libraries alike


def place_kind(categories: Iterable[str]) -> PlaceKind:
    """Classify a venue by its categories. One private category outweighs any public ones."""
    names = [_words_of(category) for category in categories]
    if any(SHOPS.intersection(name) for name in names):
        names = [name for name in names if name != ("home",)]
    names = [name for name in names if name != WEEPLACES_HEADING]
    if any(map(_is_dwelling, names)):
        return PlaceKind.PRIVATE
    telling = [name for name in names if not all(word in VAGUE or word.isdigit() for word in name)]
    if not telling:
        return PlaceKind.UNKNOWN
    return PlaceKind.PRIVATE if all(HOUSE_STYLES.issuperset(name) for name in telling) else PlaceKind.PUBLIC


def may_show(kind: Any, visitors: Any, claimed: Any = False) -> Any:
    """Tell whether a venue may be recommended or named, for one venue or for arrays of them.

    `claimed` is whether it has an approved owner, who vouches for a little-visited venue but not for a home.
    """
    return (kind != PlaceKind.PRIVATE) & ((kind == PlaceKind.PUBLIC) | (visitors >= MIN_VISITORS) | claimed)


def _is_dwelling(name: tuple[str, ...]) -> bool:
    if {"home", "private"} <= {*name} or {"residential", "building"} <= {*name}:
        return True
    return bool(DWELLINGS.intersection(name)) and all(word in DWELLINGS or word in QUALIFIERS for word in name)


@lru_cache(maxsize=10_000)
def _words_of(category: str) -> tuple[str, ...]:
    """Split a category into singular words. Of a path, such as "building=house", only the last step counts."""
    last_step = re.split(r"[>=:]", category.strip(" >=:"))[-1]
    words = plain_spelling(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", last_step)).split()
    return tuple(map(_singular, words))


def _singular(word: str) -> str:
    known = (DWELLINGS, QUALIFIERS, HOUSE_STYLES, SHOPS, VAGUE)
    candidates = word.removesuffix("s"), re.sub("ies$", "y", word)
    return next((each for each in candidates if any(each in words for words in known)), word)
