import numpy as np
import pytest

from locpromo.engine.network import Network
from locpromo.engine.private_places import PlaceKind, may_show, place_kind

PRIVATE = (
    "Home (private); Residential Building (Apartment / Condo); Residence; Housing Development; College Residence Hall; "
    "Assisted Living; Trailer Park; Fraternity House; Community > Residential Building > Home (private); "
    "Apartment or Condo; Home; HOME; Homes; Home / Work / Other|Home; Apartment; Condo; Duplex; Victorian; house; "
    "apartments; building=residential; building:detached; semidetached_house; static_caravan; dormitories; terrace; "
    "apartment_building; housing_complex; PrivateResidence; Private home; Friend's House; Résidence; Wohnhaus; "
    "Casa (privada); 自宅; アパート; Жилой дом; Bar|Home (private); Home|Party; Shop|Home (private); "
    "Studio Apartment; Luxury Apartments; Mum's House; Dave’s House; Home Office; Residential Neighborhood; "
    "Gated Community; Public Housing; Victorian House; Bar|Studio Apartment; Residential:Gated Community; "
    "Residence > Other; Residence > Pool; Home > Shop; Home / Work / Other:Home; Homes, Work, Others:Home"
)
PUBLIC = (
    "Home Goods Store; Furniture / Home Store; Funeral Home; Home & Garden; Home Services; home_improvement_store; "
    "Shop|Home; Opera House; Ramen /  Noodle House; Public House; Steakhouse; guest_house; Housing Authority; Park; "
    "Private School; Real Estate; Café|Terrace; Home / Work / Other|Library; Post Office; Town Hall; "
    "Building|Bar; 居酒屋; Steak House; Coffee Houses; Joe's Crab House; Food > Tea House; "
    "Shopping > Home > Furniture; "
    "Home Services > Plumber; Home / Work / Other:Library; Modern European Restaurant; Bar|Blue House"
)
UNKNOWN = (
    "; Building; building=yes; Other; N/A; Unknown; -; 17; Neighborhood; Home / Work / Other; point_of_interest; "
    "Blue House; Dream Home; Home Gym; Apartment Pool; Residential Zone; Casa de Pepe; Luxury Villa; Friend's Place; "
    "Luxury Living > Pool; Home / Work / Other:Office; Home / Work / Other|Blue House; Apartment above a shop"
)
CASES = {
    tuple(filter(None, venue.split("|"))): kind
    for kind, venues in {PlaceKind.PRIVATE: PRIVATE, PlaceKind.PUBLIC: PUBLIC, PlaceKind.UNKNOWN: UNKNOWN}.items()
    for venue in venues.split("; ")
}


def test_categories_tell_homes_from_shops():
    assert {categories: place_kind(categories) for categories in CASES} == CASES


def test_a_network_classifies_each_of_its_venues():
    names = sorted({name for categories in CASES for name in categories})
    pairs = [(venue, names.index(name)) for venue, categories in enumerate(CASES) for name in categories]
    places = {"lat": np.zeros(len(CASES)), "lon": np.zeros(len(CASES)), "venue_categories": np.transpose(pairs)}
    network = Network.build(people=0, person=[], venue=[], time=[], category_names=names, **places)
    assert network.place_kinds.tolist() == list(CASES.values())


@pytest.mark.parametrize(
    ("kind", "visitors", "claimed", "shown"),
    [
        (PlaceKind.PRIVATE, 500, True, False),
        (PlaceKind.UNKNOWN, 4, False, False),
        (PlaceKind.UNKNOWN, 5, False, True),
        (PlaceKind.UNKNOWN, 0, True, True),
        (PlaceKind.PUBLIC, 0, False, True),
    ],
)
def test_what_may_be_shown(kind, visitors, claimed, shown):
    assert may_show(kind, visitors, claimed) is shown
