import re

import polars as pl
import pytest

from apps.audit.models import Event
from apps.campaigns.planner import plan_for_user
from apps.datasets import redacting, services
from apps.datasets.jobs import start_export
from apps.datasets.loading import load_tables
from apps.datasets.models import Dataset, Person, RowCounts
from apps.datasets.people import set_opted_out
from apps.datasets.services import add_tables
from apps.jobs.services import cancel
from apps.planning.options import PlanOptions
from apps.privacy.services import erase, finish_erasures
from apps.training.serving import live_run, load_with_fallback
from apps.venues.ownership import owned_by
from locpromo.errors import Refusal
from tests.searching import places_holding
from tests.support import PATIENCE
from tests.towns import finished, succeeded, tables, trained
from tests.trainings import trainings_held_back

SECRET_ID = "the-person-who-asked"
ROWS = tables(
    [(SECRET_ID, "v", "2024-01-01T10:00Z"), ("other", "v", "2024-01-01T11:00Z")],
    [("v", 1, 1, "V", [])],
    [(SECRET_ID, "other")],
)
VISIT = tables([("u", "v", "2024-01-01T10:00Z")], [("v", 1, 1, "V", [])])


def seeds(dataset, owner):
    venue = owned_by(owner).get(dataset=dataset)
    return plan_for_user(venue=venue, options=PlanOptions(pool="everyone", k=200), user=owner, patience=PATIENCE).seeds


def test_an_erased_person_is_served_no_more_even_by_the_old_models(village, cast, api):
    best, old = seeds(village, cast.owner)[0], live_run(village)
    person = Person.objects.get(pk=best.key)
    with trainings_held_back(village):  # holds the retraining back
        job = erase(person=person, user=cast.admin)
        assert best.key not in [seed.key for seed in seeds(village, cast.owner)]
        reply = api(cast.admin).get(f"/api/v1/datasets/{village}/recommendations/", {"user_id": person.external_id})
        assert reply.json()["newcomer"]
        assert live_run(village) == old
        assert "cannot be cancelled" in api(cast.admin).post(f"/api/v1/jobs/{job.pk}/cancel/").json()["detail"]
    succeeded(job)
    assert live_run(village).token != old.token
    assert not load_with_fallback(live_run(village)).network.active[person.number]


def test_no_table_or_export_keeps_the_id(name, api, cast):
    secret = f"secret-{name}"
    rows = tables(
        [(user_id, "v", "2024-01-01T10:00Z") for user_id in (secret, name)], ROWS.venues.rows(), [(secret, name)]
    )
    dataset, _ = add_tables(name=name, tables=rows)
    succeeded(start_export(dataset=dataset, user=cast.admin))
    assert any(str(place).endswith("export.zip") for place in places_holding(secret))
    reply = api(cast.admin).post(f"/api/v1/datasets/{name}/erasures/", {"user_id": secret})
    assert places_holding(secret) == []
    succeeded(reply.json())
    assert Dataset.objects.get(name=name).counts == RowCounts(people=1, venues=1, friendships=0, checkins=1)


@pytest.mark.quick
def test_a_request_that_is_repeated_or_comes_from_an_old_page_is_done_and_logged_once(name, visit, cast):
    dataset, _ = add_tables(name=name, tables=tables([(name, "v", "2024-01-01T10:00Z")], ROWS.venues.rows()))
    admin, path = visit(cast.admin), Person.objects.get(dataset=dataset).get_absolute_url()
    replies = [admin.post(f"{path}opt-out/", {"opted_out": "true"}, follow=True).text for _ in range(2)]
    assert ["had opted out already" in reply for reply in replies] == [False, True]
    admin.post(f"{path}erase/", follow=True)
    for stale, form in (
        (f"{path}erase/", {}),
        (f"{path}opt-out/", {}),
        (f"/datasets/{name}/erase/", {"user_id": name}),
    ):
        assert "erased already" in admin.post(stale, form, follow=True).text
    entries = Event.objects.filter(subject=name, action__in=["opt-out", "erasure"]).values_list("action", "actor")
    assert list(entries) == [("erasure", "the-admin"), ("opt-out", "the-admin")]


@pytest.mark.quick
def test_a_stale_page_cannot_undo_a_later_opt_out(name, visit, cast):
    person = Person.objects.get(dataset=add_tables(name=name, tables=VISIT)[0])
    page, path = visit(cast.analyst), person.get_absolute_url()

    def opt_in_form():
        return {"opted_out": "false", "shown": re.search(r'name="shown" value="(\d+)"', page.get(path).text)[1]}

    set_opted_out(person_key=person.pk, opted_out=True)
    stale = opt_in_form()
    for choice in (False, True):
        set_opted_out(person_key=person.pk, opted_out=choice)
    assert "opted out again" in page.post(f"{path}opt-out/", stale).text
    assert Person.objects.get(pk=person.pk).opted_out
    assert "may be a seed again" in page.post(f"{path}opt-out/", opt_in_form(), follow=True).text


def test_no_later_import_brings_the_person_back(name, settings):
    dataset, _ = add_tables(name=name, tables=ROWS)
    job = erase(person=Person.objects.get(dataset=dataset, external_id=SECRET_ID), user=None)
    cancel(job)
    finished(job)
    assert add_tables(name=name, tables=ROWS)[1].erased_rows == 2
    services.delete(dataset, None)
    assert load_tables(add_tables(name=name, tables=ROWS)[0]).checkins["user_id"].to_list() == ["other"]

    settings.SECRET_KEY, old_key = "a new key", settings.SECRET_KEY
    with pytest.raises(Refusal, match="another secret key"):
        add_tables(name=name, tables=ROWS)
    settings.SECRET_KEY_FALLBACKS = [old_key]
    assert add_tables(name=name, tables=ROWS)[1].checkins == 0


@pytest.mark.quick
def test_analysts_can_opt_someone_out_but_not_erase(name, api, cast):
    dataset, _ = add_tables(name=name, tables=VISIT)
    assert api(cast.analyst).post(f"/api/v1/datasets/{name}/erasures/", {"user_id": "u"}).status_code == 403
    api(cast.analyst).post(f"/api/v1/datasets/{name}/opt-outs/", {"user_id": "u"})
    assert Person.objects.get(dataset=dataset).opted_out


@pytest.mark.quick
def test_an_opt_out_outlives_the_data_set_until_it_is_undone(name):
    def imported_again():
        services.delete(Dataset.objects.get(name=name), None)
        return Person.objects.get(dataset=add_tables(name=name, tables=VISIT)[0])

    set_opted_out(person_key=Person.objects.get(dataset=add_tables(name=name, tables=VISIT)[0]).pk, opted_out=True)
    person = imported_again()
    assert person.opted_out
    set_opted_out(person_key=person.pk, opted_out=False)
    assert not imported_again().opted_out


@pytest.mark.quick
def test_an_erasure_that_comes_before_the_person_holds_when_they_are_imported(name, api, cast):
    add_tables(name=name, tables=VISIT)
    reply = api(cast.admin).post(f"/api/v1/datasets/{name}/erasures/", {"user_id": SECRET_ID})
    assert (reply.status_code, reply.json()["detail"].startswith(f"Nobody in {name}")) == (200, True)
    assert add_tables(name=name, tables=ROWS)[1].erased_rows == 2


def test_an_opt_out_that_comes_before_the_person_holds_unless_it_is_undone(name, api, cast, site):
    add_tables(name=name, tables=VISIT)
    for user_id in ("early", "other"):
        reply = api(cast.analyst).post(f"/api/v1/datasets/{name}/opt-outs/", {"user_id": user_id})
        assert reply.json()["detail"].startswith(f"Nobody in {name} has that id.")
    assert "Nobody in" in site.call("opt-out", name, "other", "--undo").stderr
    dataset, _ = add_tables(name=name, tables=tables(friendships=[("early", "other")]))
    assert [str(person) for person in Person.objects.filter(dataset=dataset, opted_out=True)] == ["early"]


@pytest.mark.quick
def test_a_search_for_nobody_offers_to_record_their_wish(name, visit, cast):
    dataset, _ = add_tables(name=name, tables=VISIT)
    admin = visit(cast.admin)
    page = admin.get(f"/datasets/{name}/people/", {"q": "gone"}).text
    assert f"/datasets/{name}/opt-out/" in page
    assert f"/datasets/{name}/erase/?user_id=gone" in page
    assert "Nobody in" in admin.post(f"/datasets/{name}/erase/", {"user_id": "gone"}, follow=True).text
    assert "Nobody in" in admin.post(f"/datasets/{name}/opt-out/", {"user_id": "shy"}, follow=True).text
    add_tables(name=name, tables=tables(friendships=[("shy", "u"), ("gone", "u")]))
    people = Person.objects.filter(dataset=dataset).values_list("external_id", "opted_out")
    assert dict(people) == {"u": False, "shy": True}


def test_a_cancelled_retraining_is_started_again(name):
    dataset = trained(add_tables(name=name, tables=ROWS)[0])
    old = live_run(dataset)
    with trainings_held_back(dataset):
        cancel(job := erase(person=Person.objects.get(dataset=dataset, external_id=SECRET_ID), user=None))
        assert finished(job).status == "cancelled"
    finish_erasures()
    succeeded(dataset.jobs.first())
    assert live_run(dataset).token != old.token
    jobs = dataset.jobs.count()
    finish_erasures()
    assert dataset.jobs.count() == jobs


@pytest.mark.quick
def test_rows_that_are_set_aside_do_not_bring_the_person_back(name):
    dataset, _ = add_tables(name=name, tables=ROWS)
    succeeded(erase(person=Person.objects.get(dataset=dataset, external_id=SECRET_ID), user=None))
    rows = pl.Series([f"{SECRET_ID},v,soon", f'{{"user_id": "{SECRET_ID}"}}', f"{SECRET_ID} v", "other,v,soon"])
    assert redacting.blank_rows([name], rows).to_list() == ["", "", "", "other,v,soon"]
