"""What a generated city is made of: kinds of venue, words for their names, and places to put a city."""

from typing import NamedTuple


class VenueKind(NamedTuple):
    """A main category of venue, and how people use it."""

    category: str
    share: float  # of venues
    outings: float  # its share of them
    hours: tuple[float, ...]  # local peaks
    weekend: float  # how much busier its weekend days are
    then: str | None  # the category that people go on to
    styles: dict[str, str]  # a second category, and the ends of names that suit it


# fmt: off
KINDS = (
    VenueKind("Café", 13, 22, (8, 8.5, 10.5, 15), 1.0, "Shop", {
        "Coffee Shop": "Coffee|Roasters|Espresso Bar|Coffee House", "Tea Room": "Tea Room|Tea House",
        "Brunch": "Café|Café & Kitchen|Breakfast Club"}),
    VenueKind("Bakery", 4, 5, (7.5, 9, 12), 1.4, "Outdoors", {
        "Bread": "Bakery|Bakehouse|Bread Co.", "Dessert": "Patisserie|Cake Shop|Doughnuts", "Bagels": "Bagels"}),
    VenueKind("Quick Bite", 12, 14, (12, 12.5, 13, 18), 0.6, "Café", {
        "Sandwiches": "Deli|Sandwich Shop", "Mexican": "Tacos|Taqueria", "Burgers": "Burgers|Diner",
        "Pizza": "Slice Shop", "Vegetarian": "Greens|Falafel"}),
    VenueKind("Restaurant", 20, 17, (13, 18.5, 19, 20), 1.6, "Bar", {
        "Italian": "Trattoria|Osteria", "Japanese": "Sushi|Ramen|Izakaya", "Mexican": "Cantina",
        "Indian": "Curry House|Tandoor", "French": "Bistro|Brasserie", "Thai": "Thai Kitchen",
        "Steakhouse": "Grill|Chophouse", "Chinese": "Dumpling House|Noodle Bar", "Pizza": "Pizzeria",
        "Vegetarian": "Garden Kitchen"}),
    VenueKind("Bar", 12, 12, (18, 21, 22), 2.2, "Nightlife", {
        "Pub": "Tavern|Arms|Public House", "Brewery": "Brewing Co.|Taproom", "Cocktails": "Lounge|Cocktail Room",
        "Wine Bar": "Wine Bar|Cellar"}),
    VenueKind("Nightlife", 3, 2, (22, 23), 4.0, None, {
        "Live Music": "Music Hall|Jazz Club", "Dancing": "Ballroom|Social Club", "Comedy": "Comedy Club"}),
    VenueKind("Shop", 17, 8, (11.5, 14, 16.5), 1.9, "Café", {
        "Books": "Books|Bookshop", "Clothing": "Outfitters|Vintage|Boutique", "Records": "Records",
        "Bicycles": "Cycles", "Flowers": "Florist", "Home": "Hardware|Home Goods"}),
    VenueKind("Grocery", 5, 7, (11, 17.5, 18.5), 1.3, None, {
        "Supermarket": "Market|Foods", "Farm Shop": "Farm Stand|Pantry", "Wine Shop": "Bottle Shop"}),
    VenueKind("Fitness", 5, 6, (6.5, 7, 17.5, 18.5), 0.6, "Café", {
        "Gym": "Gym|Athletic Club", "Yoga": "Yoga|Yoga Loft", "Climbing": "Boulders", "Swimming": "Baths"}),
    VenueKind("Culture", 5, 4, (14, 16.5, 19), 2.2, "Restaurant", {
        "Gallery": "Gallery|Studios", "Cinema": "Cinema|Picture House", "Theatre": "Playhouse|Theatre",
        "Museum": "Museum"}),
    VenueKind("Outdoors", 4, 3, (10, 13, 16), 2.6, "Quick Bite", {
        "Park": "Park|Green|Common", "Garden": "Gardens", "Playground": "Playground"}),
)

TRAITS = "Independent|Family Friendly|Terrace|Budget|Upmarket|Dog Friendly"
ADJECTIVES = (
    "Amber|Blue|Brass|Bright|Copper|Crooked|Dusty|Early|Gilded|Golden|Green|Hidden|High|Humble|Idle|Iron|Lazy|Little|"
    "Lucky|Merry|Northern|Old|Painted|Paper|Quiet|Red|Roaming|Rusty|Silver|Sleepy|Tall|Tin|Twin|Velvet|Wild|Yellow"
)
NOUNS = (
    "Acorn|Anvil|Badger|Bell|Bison|Canyon|Clover|Compass|Coyote|Crane|Elk|Ember|Fern|Fig|Finch|Fox|Hare|Heron|Juniper|"
    "Kestrel|Kite|Lantern|Lark|Magpie|Marmot|Meadow|Moth|Otter|Owl|Pine|Plum|Poppy|Quill|Raven|Sage|Sparrow|Spruce|"
    "Thistle|Wagon|Wren"
)
PLACES = (
    "Alder|Ashford|Beacon|Birch|Bridge|Canal|Cedar|Chapel|Depot|Elm|Foundry|Garnet|Granary|Hazel|Kiln|Laurel|Linden|"
    "Maple|Mill|Orchard|Prospect|Quarry|Rowan|Station|Summit|Tanner|Union|Walnut|Weaver|Willow"
)
PLACE_ENDS = "Street|Hill|Row|Square|Lane|Yard"

# Far from any coast, so that a street map under the invented streets shows land: latitude, longitude, time zone.
CITY_CENTRES = (
    (39.74, -104.99, "America/Denver"), (40.42, -3.70, "Europe/Madrid"), (39.10, -94.58, "America/Chicago"),
    (48.14, 11.58, "Europe/Berlin"), (12.97, 77.59, "Asia/Kolkata"), (-26.20, 28.04, "Africa/Johannesburg"),
    (19.43, -99.13, "America/Mexico_City"), (-19.92, -43.94, "America/Sao_Paulo"), (52.23, 21.01, "Europe/Warsaw"),
    (30.66, 104.07, "Asia/Shanghai"), (-35.28, 149.13, "Australia/Sydney"), (33.75, -84.39, "America/New_York"),
    (-1.29, 36.82, "Africa/Nairobi"), (51.05, -114.07, "America/Edmonton"), (48.86, 2.35, "Europe/Paris"),
    (39.93, 32.86, "Europe/Istanbul"),
)
# fmt: on
