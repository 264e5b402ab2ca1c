"""A run's files are made again after an upgrade, an erasure or damage. Its number, rows and tuning stay."""

import gc
import shutil
from datetime import timedelta

import psutil
import pytest
from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from apps.audit.models import Event
from apps.datasets.models import Person
from apps.datasets.services import add_tables
from apps.jobs.kinds import Postponed
from apps.privacy.services import erase
from apps.schedules.services import run_now, set_schedule
from apps.training import cache, readiness, rebuilding, serving
from apps.training.models import Run
from apps.training.services import make_live, start_training
from apps.training.serving import live_run, load_with_fallback
from tests.support import eventually
from tests.towns import finished, succeeded, tables, trained
from tests.trainings import trainings_held_back

PLACES = [(name, 40.7 + index / 100, -74.0, name.upper(), ["Bar"]) for index, name in enumerate("abc")]
TUNED = {"recommend.lore": {"decay": 0.5}}


def visited(name, **venues_by_person):
    checkins = [
        (person, venue, f"2024-01-{day:02}T12:00Z")
        for person, venues in venues_by_person.items()
        for day, venue in enumerate(venues, 1)
    ]
    return add_tables(name=name, tables=tables(checkins, PLACES))[0]


def folder_of(run):
    return settings.MEDIA_ROOT / run.folder


def outdate(runs):
    runs.update(signature="an older version")


@pytest.fixture
def dataset(name):
    return trained(visited(name, ann="ab", bob="bc"))


@pytest.fixture
def ask(name, api, cast):
    client = api(cast.analyst)
    return lambda: client.get(f"/api/v1/datasets/{name}/recommendations/", {"user_id": "ann"})


def test_an_outdated_run_is_never_served_and_is_rebuilt_on_its_own_rows(dataset, ask, cast, visit):
    succeeded(start_training(dataset=dataset, user=None, seed=7, parameters=TUNED))
    visited(dataset.name, cat="abc")
    before, answer = live_run(dataset), ask().json()
    with trainings_held_back(dataset):
        outdate(dataset.runs)
        waiting = f"The models of {dataset} are waiting to be rebuilt."
        assert (ask().status_code, ask().json()["detail"]) == (503, f"{waiting} Try again in a moment.")
        assert waiting in readiness.problems()
        assert "cannot be served yet" in visit(cast.analyst).get(reverse("training:runs", args=[dataset.name])).text
        job = live_run(dataset).rebuild_job
    succeeded(job)
    run = live_run(dataset)
    assert (run, run.seed, run.parameters, run.checkins, run.high_water_marks) == (
        before,
        7,
        TUNED,
        4,
        before.high_water_marks,
    )
    assert ask().json() == answer
    assert not folder_of(before).exists()


def test_a_damaged_run_is_rebuilt_while_the_one_before_stands_in(dataset, ask):
    earlier, damaged = live_run(dataset), live_run(trained(dataset))
    with trainings_held_back(dataset):
        (folder_of(damaged) / "arrays.npy").unlink()
        assert load_with_fallback(damaged).run == earlier
        assert (ask().status_code, live_run(dataset)) == (200, damaged)
    eventually(lambda: live_run(dataset).is_servable)
    assert load_with_fallback(live_run(dataset)).run == damaged


@pytest.mark.quick
def test_damage_is_audited_and_a_run_that_is_damaged_again_at_once_is_not_rebuilt_yet(dataset):
    def lose_files():
        run = live_run(dataset)
        shutil.rmtree(folder_of(run), ignore_errors=True)
        return load_with_fallback(run).run

    earlier, live = live_run(dataset), live_run(trained(dataset))
    assert lose_files() == earlier
    detail = f"The files of {live} are damaged, and need rebuilding. {earlier} answers meanwhile."
    assert Event.objects.filter(subject=dataset.name, action="roll-out").first().detail == detail
    succeeded(live_run(dataset).rebuild_job)
    with pytest.raises(Postponed, match="rebuilt lately"):
        lose_files()
    assert live_run(dataset).is_servable  # on the machines that can read it
    dataset.runs.update(damaged_at=timezone.now() - timedelta(minutes=2))
    assert lose_files() == earlier


def test_a_command_rebuilds_a_run_whose_files_are_gone(dataset, site):
    shutil.rmtree(folder_of(live_run(dataset)))
    assert site.run("recommend", dataset.name, "ann", "--format", "csv").splitlines()[1].startswith("ann,1,c,")


def test_a_rebuild_that_fails_is_a_problem_until_the_data_set_is_trained_afresh(dataset, ask):
    dataset.runs.update(signature="an older version", parameters={"recommend.lore": {"gone": 1}})
    job = finished(eventually(lambda: live_run(dataset).rebuild_job))
    problem = f"The models of {dataset} could not be rebuilt. Job {job.pk} says why."
    assert problem in readiness.problems() and problem in ask().json()["detail"]
    assert readiness.start_rebuild(live_run(dataset)) == job  # it is not tried again at once
    succeeded(start_training(dataset=dataset, user=None, defaults=True))
    assert (ask().status_code, problem in readiness.problems()) == (200, False)


def test_an_erasure_keeps_held_data_held_and_the_runs_to_roll_back_to(dataset, cast, api):
    earlier, live = live_run(dataset), live_run(trained(dataset))
    visited(dataset.name, cat="abc")
    succeeded(run_now(schedule=set_schedule(dataset=dataset, paused=True, parameters=TUNED), user=None))
    held, bob = dataset.runs.first(), Person.objects.get(dataset=dataset, external_id="bob")
    succeeded(erase(person=bob, user=None))

    assert [(run, run.status) for run in dataset.runs.all()] == [
        (held, "held"),
        (live, "accepted"),
        (earlier, "accepted"),
    ]
    assert (live_run(dataset), live_run(dataset).checkins) == (live, 2)  # ann's alone
    assert [folder_of(run).exists() for run in (earlier, live, held)] == [False] * 3
    assert not rebuilding.runs_that_know_erased_people(dataset).exists()

    reply = api(cast.analyst).post(reverse("api:run-go-live", args=[dataset.name, earlier.pk]))
    succeeded(reply.json())
    assert (reply.status_code, live_run(dataset)) == (202, earlier)
    assert not load_with_fallback(live_run(dataset)).network.active[bob.number]


def test_erasing_the_only_person_of_a_run_deletes_it(name):
    dataset = trained(visited(name, ann="ab"))
    succeeded(erase(person=Person.objects.get(dataset=dataset), user=None))
    assert not dataset.runs.exists()


def test_a_roll_back_that_waits_for_its_rebuild_gives_way_to_a_later_choice(dataset):
    first, second, _ = live_run(dataset), live_run(trained(dataset)), trained(dataset)
    outdate(dataset.runs.filter(pk=first.pk))
    with trainings_held_back(dataset):
        job = make_live(dataset=dataset, number=first.pk, user=None)
        assert make_live(dataset=dataset, number=first.pk, user=None) == job
        make_live(dataset=dataset, number=second.pk, user=None)
    assert "went live meanwhile" in succeeded(job).result["summary"]
    assert live_run(dataset) == second


@pytest.mark.quick
def test_going_live_from_a_stale_page_says_what_happened(dataset, cast, visit):
    first, second, third = live_run(dataset), live_run(trained(dataset)), live_run(trained(dataset))
    browser, url = visit(cast.analyst), reverse("training:go-live", args=[first.pk])
    assert f"{third} has gone live since" in browser.post(url, {"shown_live": second.pk}).text
    assert "is live by now" in browser.post(reverse("training:train", args=[dataset.name]), {"first": "true"}).text
    Run.objects.filter(pk=first.pk).delete()
    assert "is no longer kept" in browser.post(url, {"shown_live": third.pk}).text
    assert live_run(dataset) == third


def test_retraining_keeps_the_tuning_until_the_defaults_are_asked_for(dataset, api, cast, site):
    def tuning_after(**asked):
        succeeded(api(cast.analyst).post(reverse("api:run-list", args=[dataset.name]), asked).json())
        return live_run(dataset).seed, live_run(dataset).parameters

    assert tuning_after(seed=7, parameters={"lore": {"decay": 0.5}}) == tuning_after() == (7, TUNED)
    assert "It is tuned: seed 8, recommend.lore.decay = 0.5." in site.call("train", dataset.name, "--seed", 8).stderr
    assert tuning_after(parameters={"lore": {"decay": 0.05}}) == (8, {})  # the default value
    assert tuning_after(defaults=True) == (0, {})


def test_a_process_keeps_only_the_runs_that_it_used_last(name, monkeypatch):
    runs = [live_run(trained(visited(f"{name}-{number}", ann="ab"))) for number in range(4)]
    monkeypatch.setattr(serving, "loaded_runs", cache.RunCache(size=2))
    for run in (*runs, runs[2], runs[0]):
        load_with_fallback(run)
    serving.keep_warm()
    gc.collect()
    mapped = " ".join(each.path for each in psutil.Process().memory_maps())
    assert [str(run.token) in mapped for run in runs] == [True, False, True, False]
