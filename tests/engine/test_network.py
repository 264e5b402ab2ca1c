from locpromo.engine import store
from locpromo.engine.network import Network
from locpromo.intake.zones import zone_at

PLACES = {"lat": [40.7, 48.9, 40.8, 0], "lon": [-74, 2.3, -73.9, -30]}


def zones_of(network):
    return [network.zone_names[zone] for zone in network.zones]


def test_each_venue_keeps_its_time_zone_through_a_cut_and_a_save(tmp_path):
    network = Network.build(people=1, person=[0], venue=[0], time=[5], zone_at=zone_at, **PLACES)
    store.save(network.before(3), tmp_path)
    assert zones_of(store.load(tmp_path)) == ["America/New_York", "Europe/Paris", "America/New_York", "Etc/GMT+2"]


def test_venues_are_in_utc_unless_their_zones_are_looked_up():
    assert zones_of(Network.build(people=0, person=[], venue=[], time=[], **PLACES)) == ["UTC"] * 4
