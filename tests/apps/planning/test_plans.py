import csv
import io
from collections import defaultdict
from urllib.parse import urlencode

import h3
import numpy as np
import pytest

from apps.campaigns.planner import plan_for_user, plan_in_foreground
from apps.datasets.models import KEY_SPAN, CheckIn, Person
from apps.datasets.people import set_opted_out
from apps.datasets.services import add_tables
from apps.planning.jobs import PIN_DROPPED
from apps.planning.options import PlanOptions
from apps.planning.plans import round_figure
from apps.training.serving import live_run, load_with_fallback
from apps.venues import cells, crowds
from apps.venues.ownership import owned_by
from locpromo.engine.activity import find_homes
from locpromo.engine.influence import Site
from locpromo.errors import Refusal
from tests.support import PATIENCE
from tests.towns import busiest, tables

pytestmark = pytest.mark.quick


def plan(venue, user, **options):
    return plan_for_user(venue=venue, options=PlanOptions(**options), user=user, patience=PATIENCE)


def keys(plan):
    return [seed.key for seed in plan.seeds]


def test_a_page_and_a_command_choose_the_same_seeds(cafe, cast):
    assert plan(cafe, cast.analyst).table().equals(plan_in_foreground(venue=cafe, options=PlanOptions()).table())


def test_more_seeds_begin_with_fewer(cafe, cast):
    assert keys(plan(cafe, cast.analyst, k=20))[:5] == keys(plan(cafe, cast.analyst, k=5))


def test_the_same_question_is_worked_out_once(cafe, cast):
    plan(cafe, cast.owner, k=7)
    before = cafe.dataset.jobs.count()
    plan(cafe, cast.owner, k=7, cost=9)
    assert cafe.dataset.jobs.count() == before


def test_owners_get_the_same_people_under_pseudonyms_with_rounded_gains(cafe, cast):
    exact, owners = plan(cafe, cast.analyst), plan(cafe, cast.owner)
    assert keys(owners) == keys(exact)
    assert [seed.gain for seed in owners.seeds] == [round_figure(seed.gain) for seed in exact.seeds]
    assert not Person.objects.filter(external_id__in=[seed.name for seed in owners.seeds]).exists()


def test_a_pseudonym_holds_at_one_venue_and_not_at_another(cafe, town, cast):
    here = {seed.key: seed.name for seed in plan(cafe, cast.owner, k=50).seeds}
    again = {seed.key: seed.name for seed in plan(cafe, cast.owner, k=60).seeds}
    there = {s.key: s.name for s in plan(owned_by(cast.rival).get(dataset=town), cast.rival, k=50).seeds}
    assert here.items() <= again.items()
    assert here.keys() & there.keys()
    assert not here.items() & there.items()


def test_nothing_that_an_owner_gets_holds_an_id_or_a_key(cafe, cast, api, visit):
    exact = plan(cafe, cast.analyst)
    replies = [
        api(cast.owner).get(f"/api/v1/venues/{cafe.pk}/plan/"),
        visit(cast.owner).get(f"/venues/{cafe.pk}/plan/"),
        visit(cast.owner).get(f"/venues/{cafe.pk}/plan.csv"),
    ]
    for reply in replies:
        text = reply.content.decode().replace(str(cafe.pk), "")
        assert exact.seeds[0].reason in text
        assert not [seed for seed in exact.seeds if str(seed.key) in text or f'"{seed.name}"' in text]
        assert not [seed for seed in exact.seeds if f">{seed.name}<" in text or f",{seed.name}," in text]


def test_an_owner_sees_the_smallest_cell_in_which_twenty_people_are_seen(village, cast, api):
    cafe = owned_by(cast.owner).get(dataset=village)  # where some cells are too empty
    seen = defaultdict(set)
    for person, place in (
        CheckIn.objects.filter(dataset=cafe.dataset).values_list("person", "venue__location").distinct()
    ):
        for resolution in range(9):
            seen[h3.latlng_to_cell(place.y, place.x, resolution)].add(person)
    shown = api(cast.owner).get(f"/api/v1/venues/{cafe.pk}/plan/?k=200&pool=everyone").json()
    assert {h3.get_resolution(seed["cell"]) for seed in shown["seeds"]} > {8}
    for cell in [seed["cell"] for seed in shown["seeds"]] + [
        f["properties"]["cell"] for f in shown["followers"]["features"]
    ]:
        assert len(seen[cell]) >= 20
    for seed in shown["seeds"]:
        assert seed["cell_centre"][::-1] == pytest.approx(h3.cell_to_latlng(seed["cell"]), abs=1e-5)
    network = load_with_fallback(live_run(cafe.dataset)).network
    assert all(crowds.is_crowded(network, cell) == (len(people) >= 20) for cell, people in seen.items())
    assert crowds.crowded_cell_at(network, -cafe.lat, cafe.lon) is None


def test_an_owner_who_lists_a_whole_pool_learns_only_a_rounded_count(town, cast):
    venue = next(venue for venue in busiest(town) if venue.visitor_count % 5)
    everyone = plan(venue, cast.owner, pool="customers", k=200)
    assert len(everyone.seeds) == venue.visitor_count // 5 * 5
    assert len(plan(venue, cast.analyst, pool="customers", k=200).seeds) == venue.visitor_count
    names = [seed.name for seed in everyone.seeds]
    assert keys(plan(venue, cast.owner, pool="customers", k=200, exclude=names[1:])) == keys(everyone)[:1]


def test_every_follower_cell_holds_five_friends_of_the_seeds(cafe, cast):
    made, network = plan(cafe, cast.owner, k=30), load_with_fallback(live_run(cafe.dataset)).network
    friends = list(set(network.friends[[key - cafe.dataset.key(0) for key in keys(made)]].indices))
    places = find_homes(network, np.array(friends), near=Site.of(network, cafe.number).points[0])
    homes = [cells.cell_at(network.lat[place], network.lon[place]) for place in places]
    shown = [feature["properties"]["cell"] for feature in made.followers["features"]]
    assert shown
    assert min(map(homes.count, shown)) >= 5


def test_a_budget_buys_whole_offers(cafe, cast):
    made = plan(cafe, cast.owner, budget=0.7, cost=0.1)
    assert (len(made.seeds), made.cost) == (7, 0.7)
    with pytest.raises(Refusal, match="does not cover"):
        plan(cafe, cast.owner, budget=1, cost=2)


def test_fewer_comers_bring_fewer_followers(cafe, cast):
    everyone, few = (plan(cafe, cast.analyst, take_up=share) for share in (100, 20))
    assert everyone.expected == pytest.approx(everyone.seeds[-1].total, rel=0.05)
    assert few.expected == pytest.approx(0.2 * everyone.expected, rel=0.25)
    assert everyone.low <= everyone.expected <= everyone.high
    assert everyone.anyway < everyone.expected
    assert everyone.expected >= max(everyone.regulars, everyone.best_connected)


def test_dearer_offers_stop_paying_sooner(cafe, cast):
    cheap, dear, absurd = (plan(cafe, cast.owner, cost=cost).paying_seeds for cost in (0.01, 30, 10_000))
    assert cheap > dear > absurd == 0


def test_the_rest_is_chosen_around_pins_and_exclusions(cafe, cast):
    first, *_, last = plan(cafe, cast.owner).seeds
    made = plan(cafe, cast.owner, k=3, pin=[last.name], exclude=[first.name])
    assert (made.seeds[0].name, made.seeds[0].pinned) == (last.name, True)
    assert PIN_DROPPED not in made.warnings
    assert first.key not in keys(made)


def test_owners_cannot_probe_by_id_or_by_radius(cafe, cast):
    with pytest.raises(Refusal, match="not someone who has been suggested"):
        plan(cafe, cast.owner, pin=[plan(cafe, cast.analyst).seeds[0].name])
    with pytest.raises(Refusal, match="radius must be one of"):
        plan(cafe, cast.owner, radius_km=2.1)
    with pytest.raises(Refusal, match="tell who is who"):
        plan(busiest(cafe.dataset).last(), cast.owner, pool="customers")
    assert plan(cafe, cast.owner, take_up=41.7).take_up.share == 0.4


def test_someone_who_opts_out_is_no_seed_even_if_pinned(town, cast):
    venue = busiest(town)[0]
    best = plan(venue, cast.analyst).seeds[0]
    set_opted_out(person_key=best.key, opted_out=True)
    without = plan(venue, cast.analyst, pin=[best.name], pool="everyone")
    assert best.key not in keys(without)
    assert PIN_DROPPED in without.warnings


def test_customers_since_training_do_not_open_the_pool_of_the_few_before(town, cast):
    venue = busiest(town).filter(visitor_count__range=(1, 9)).last()
    visits = [(f"new-{number}", venue.external_id, "2026-01-01T10:00Z") for number in range(12)]
    add_tables(name=town.name, tables=tables(visits))
    venue = busiest(town).get(pk=venue.pk)
    assert venue.visitor_count > 12
    with pytest.raises(Refusal, match="tell who is who"):
        plan(venue, cast.owner, pool="customers")
    assert PIN_DROPPED in plan(venue, cast.analyst, pin=["new-0"]).warnings


def test_friends_who_have_since_visited_count_no_more(town, cast):
    venue = busiest(town)[10]
    assert plan(venue, cast.analyst).expected > 0
    everyone = Person.objects.filter(dataset=town).values_list("external_id", flat=True)
    add_tables(name=town.name, tables=tables([(id, venue.external_id, "2024-01-01T00:00Z") for id in everyone]))
    assert plan(busiest(town).get(pk=venue.pk), cast.analyst).expected == 0


def test_newcomers_change_an_owners_plan_only_five_at_a_time(cafe, cast):
    before, network = plan(cafe, cast.owner), load_with_fallback(live_run(cafe.dataset)).network
    been = Site.of(network, cafe.number).visitors(network) > 0
    friends = [number for number in network.friends[[before.seeds[0].key % KEY_SPAN]].indices if not been[number]]

    def check_in(numbers):
        people = Person.objects.filter(pk__in=[cafe.dataset.key(int(number)) for number in numbers])
        visits = [(person.external_id, cafe.external_id, "2024-01-01T10:00Z") for person in people]
        add_tables(name=cafe.dataset.name, tables=tables([*visits, ("stranger", *visits[0][1:])]))

    exact = plan(cafe, cast.analyst).curve
    check_in([*friends[:4], *np.flatnonzero(been)[:3]])
    assert plan(cafe, cast.owner) == before
    assert plan(cafe, cast.analyst).curve != exact
    check_in(friends[4:5])
    after_five = plan(cafe, cast.owner)
    assert after_five != before
    check_in(friends[5:6])
    assert plan(cafe, cast.owner) == after_five


def test_a_dropped_pin_gets_seeds_once_approved_with_no_retraining(town, cast, api):
    near = busiest(town)[0]
    pin = {"name": "Opening soon", "lat": near.lat + 0.001, "lon": near.lon, "categories": near.categories}
    claim = api(cast.owner).post("/api/v1/claims/", {"dataset": town.name, "pin": pin}).json()
    assert claim["venue"] is None
    assert api(cast.owner).post(f"/api/v1/claims/{claim['id']}/approve/").status_code == 403
    venue = api(cast.admin).post(f"/api/v1/claims/{claim['id']}/approve/").json()["venue"]
    made = plan(owned_by(cast.owner).get(pk=venue), cast.owner)
    assert len(made.seeds) == 10
    assert made.seeds[-1].total > 0
    assert town.runs.count() == 1


def test_the_download_is_the_plan(cafe, cast, visit):
    names = [seed.name for seed in plan(cafe, cast.owner, k=4).seeds]
    text = visit(cast.owner).get(f"/venues/{cafe.pk}/plan.csv?k=4").content.decode("utf-8-sig")
    assert [row["name"] for row in csv.DictReader(io.StringIO(text))] == names


@pytest.mark.parametrize("query", ["k=0", "k=201", "k=x", "pool=all", "cost=nan", "take_up=101", "model=lore"])
def test_a_bad_option_is_named(cafe, cast, api, query):
    reply = api(cast.owner).get(f"/api/v1/venues/{cafe.pk}/plan/?{query}")
    assert reply.status_code == 400
    assert any(word in reply.json()["detail"] for word in query.split("="))


def test_a_budget_also_caps_what_friends_can_redeem(cafe, cast, api):
    preview = api(cast.owner).get(f"/api/v1/venues/{cafe.pk}/launch/", {"budget": 21, "cost": 2}).json()
    assert (len(preview["seeds"]), preview["cap"]) == (10, 10)


@pytest.mark.parametrize("role", ["owner", "analyst"])
def test_the_planner_comes_back_to_the_plan_that_was_left(cafe, cast, visit, role):
    user = getattr(cast, role)
    client, names = visit(user), [seed.name for seed in plan(cafe, user).seeds]
    options = PlanOptions(budget=21.0, cost=3.0, pin=[names[6]], exclude=[names[0]])
    query = {"budget": 21, "cost": 3, "pin": options.pin, "exclude": options.exclude}
    left = client.get(cafe.get_absolute_url(), query, HTTP_HX_REQUEST_TYPE="partial").context["plan"]
    page = client.get(cafe.get_absolute_url())
    assert (page.context["options"], keys(page.context["plan"])) == (options, keys(left))
    assert f"/launch/?budget=21.0&amp;cost=3.0&amp;{urlencode({'pin': names[6]})}" in page.text
    assert names[6] not in str(dict(client.session))
