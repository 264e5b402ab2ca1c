"""What the reader knows about columns: the fields it wants, their other names, and the public layouts. Data only."""

import re
import unicodedata
from dataclasses import dataclass


@dataclass(frozen=True)
class FieldSpec:
    """A value that the reader looks for in a table."""

    label: str
    required: bool = False


_VENUE_DETAILS = {
    "lat": FieldSpec("Latitude"),
    "lon": FieldSpec("Longitude"),
    "position": FieldSpec("Position in one column"),
    "name": FieldSpec("Venue name"),
    "categories": FieldSpec("Categories"),
}
FIELDS = {
    "checkins": {
        "user_id": FieldSpec("Person id", required=True),
        "venue_id": FieldSpec("Venue id", required=True),
        "time": FieldSpec("Date and time", required=True),
        "clock": FieldSpec("Time of day, if in its own column"),
        **_VENUE_DETAILS,
    },
    "venues": {"venue_id": FieldSpec("Venue id", required=True), **_VENUE_DETAILS},
    "friendships": {
        "user_id": FieldSpec("Person id", required=True),
        "friend_id": FieldSpec("Friend id", required=True),
    },
}
NOUNS = {"checkins": "check-ins", "venues": "venues", "friendships": "friendships"}


def normalise_name(name: str) -> str:
    """Strip a column's name of letter case, accents, punctuation and any remark in brackets."""
    return re.sub(r"\([^()]*\)|[\W_]", "", unicodedata.normalize("NFKD", name[:200]).lower())


def _names(stems: str, endings: str = "-") -> list[str]:
    """Join each stem with each ending, where "-" is none."""
    return [stem + ending.strip("-") for ending in endings.split() for stem in stems.split()]


_PERSON = "user customer member person visitor guest client account loyalty card cardholder shopper kunde kunden"
_PERSON += " nutzer usuario cliente utilisateur"
_VENUE = "venue place poi spot business location loc store shop merchant branch outlet site restaurant fsqplace"
_VENUE += " filiale ort lugar tienda lieu magasin"
_ID = "id uuid key number no nr nummer code ref identifier"
_PERSON_IDS = _names(_PERSON, _ID) + _names("id", _PERSON) + ["uid"]
_VENUE_IDS = _names(_VENUE, _ID) + _names("id", _VENUE) + _names("vid lid pid fsqid")
_EVENT = "checkin checkedin visit visited event transaction purchase order scan local utc created"
_WHEN = "timestamp datetime time at date on"
_DETAILS = {
    "lat": _names("lat latitude latitud breitengrad breite") + _names(_VENUE + " geo gps", "lat latitude") + ["y"],
    "lon": _names("lon lng long longitude longitud langengrad lange")
    + _names(_VENUE + " geo gps", "lon lng long longitude")
    + ["x"],
    "position": _names(
        "position wkt geometry geom thegeom wkbgeometry point location coordinates coords latlon latlng"
    ),
    "name": _names(_VENUE, "name title") + _names("name title nom nombre") + _names(_VENUE),
    "categories": _names("categories category cat", "- name names labels")
    + _names(_VENUE, "categories categoryname category type")
    + _names("kategorie categoria categorie tags cuisine amenity"),
}

# By role and field, the plain names that a column may have, best first.
SYNONYMS = {
    "checkins": {
        "user_id": _PERSON_IDS + _names(_PERSON) + ["username"],
        "venue_id": _VENUE_IDS + _names(_VENUE),
        "time": _names("time timestamp datetime", "- utc local")
        + _names(_EVENT, _WHEN)
        + _names("date day when ts created epoch unixtime zeitpunkt zeit datum fecha dateheure"),
        "clock": _names("time timeofday clock hour uhrzeit zeit hora heure") + _names(_EVENT, "time"),
        **_DETAILS,
    },
    "venues": {
        "venue_id": [*_VENUE_IDS, "id", *_names(_VENUE)],
        **_DETAILS,
        "categories": _DETAILS["categories"] + _names("type types kind"),
    },
    "friendships": {
        "user_id": _names(_PERSON + " friend node", "1 id1 1id a ida aid")
        + _PERSON_IDS
        + _names(_PERSON + " source src from fromnodeid follower id1 uid1 id"),
        "friend_id": _names("friend", _ID + " - userid s ids")
        + _names(_PERSON + " friend node", "2 id2 2id b idb bid")
        + _names("fid target dst to tonodeid followee id2 uid2 freund amigo ami"),
    },
}
KNOWN_NAMES = frozenset(name for fields in SYNONYMS.values() for names in fields.values() for name in names)

# What a file or a sheet tends to be called. It decides between members of an archive whose columns would all do.
FILE_NAMES = {
    "checkins": r"check.?in|visit|review|event",
    "venues": r"venue|poi|place|spot|business|store|location",
    "friendships": r"friend|edge|social|user",
}


@dataclass(frozen=True)
class FileLayout:
    """A known arrangement of columns, such as a public data set's.

    With `named`, `columns` are normalised names that the header has. Without, there is no header, and they are the
    fields in order, with "-" for an unused one.
    """

    label: str
    role: str
    columns: str
    named: bool = False
    list_separator: str | None = None  # between categories, or between friends


LAYOUTS = (
    FileLayout(
        "Weeplaces", "checkins", "userid placeid datetime lat lon city category", named=True, list_separator=":"
    ),
    FileLayout("Liu's Gowalla", "checkins", "userid placeid datetime", named=True),
    FileLayout("Liu's Gowalla", "venues", "id lng lat spotcategories", named=True),
    FileLayout("Liu's Gowalla or Weeplaces", "friendships", "userid1 userid2", named=True),
    FileLayout("Yelp reviews", "checkins", "userid businessid date", named=True),
    FileLayout("Yelp businesses", "venues", "businessid latitude longitude categories", named=True, list_separator=","),
    FileLayout("Yelp users", "friendships", "userid friends", named=True, list_separator=","),
    FileLayout("Foursquare TSMC2014", "checkins", "userid venueid venuecategory utctimestamp", named=True),
    FileLayout("Foursquare TSMC2014", "checkins", "user_id venue_id - categories lat lon - time"),
    FileLayout("SNAP", "checkins", "user_id time lat lon venue_id"),
    FileLayout("PVLDB 2017", "checkins", "user_id venue_id time"),
    FileLayout("Foursquare TIST2015", "checkins", "user_id venue_id time -"),
    FileLayout("person, venue, time, position", "checkins", "user_id venue_id time lat lon"),
    FileLayout("one flat file", "checkins", "user_id venue_id time lat lon name categories"),
    FileLayout("PVLDB 2017", "venues", "venue_id lat lon"),
    FileLayout("id, name, position", "venues", "venue_id name lat lon"),
    FileLayout("id, position, name", "venues", "venue_id lat lon name"),
    FileLayout("Foursquare TIST2015", "venues", "venue_id lat lon categories country"),
    FileLayout("id, position, name, categories", "venues", "venue_id lat lon name categories"),
    FileLayout("pairs of friends", "friendships", "user_id friend_id"),
)

# What most of a column must look like to hold a field, where its name does not say.
VALUE_PATTERNS = {
    "lat": r"^-?\d+[.,]\d+$",
    "lon": r"^-?\d+[.,]\d+$",
    "country": r"^[A-Z]{2}$",
    "clock": r"(?i)^(1899-12-3\d )?\d{1,2}:\d\d[\d:.,]*\s*([ap]\.?m\.?)?\s*([a-z]+|[+-][\d:]+)?$",
    "position": r"(?i)^(srid=\d+;\s*)?(multi)?(point|polygon)\b|^0[01][0-9a-f]{40,}$|\d\.\d+\s*,\s*-?\d+\.\d",
}
