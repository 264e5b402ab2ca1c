"""Asking for a plan. What comes back is in plans.py."""

from collections.abc import Iterable
from dataclasses import replace

from apps.accounts.models import User
from apps.datasets.models import KEY_SPAN, MIN_GROUP_SIZE, CheckIn, Person, Venue
from apps.datasets.tombstones import erased_numbers
from apps.jobs import services
from apps.jobs.waiting import done_job
from apps.planning import history, jobs, naming
from apps.planning.plans import Plan, present
from apps.planning.wishes import RADII_KM, Wishes
from apps.training import serving
from apps.training.models import Run
from locpromo.engine import catalogue
from locpromo.errors import Refusal

FEWEST_CUSTOMERS = 2 * MIN_GROUP_SIZE


def make_plan(*, venue: Venue, wishes: Wishes, user: User | None, patience: float | None = None) -> Plan:
    """The plan as `user` may see it. No user is the command line, which works it out in this process."""
    private = naming.is_owner(user)
    wishes = _within_owners_limits(wishes) if private else wishes
    if len(set(wishes.pin)) > wishes.seeds:
        raise Refusal(
            f"{len(set(wishes.pin))} people are pinned, but the plan has room for {wishes.seeds}.", options=["k"]
        )
    run = serving.required_run(venue.dataset)
    take_up = history.TakeUp(wishes.take_up / 100, 0) if wishes.take_up else history.learned_take_up(venue)
    parameters = {
        "run": run.pk,
        "model": catalogue.name_of(serving.model_key(run, catalogue.INFLUENCE, wishes.model)),
        "venue": {"number": venue.number, "lat": venue.lat, "lon": venue.lon, "categories": venue.categories},
        "k": wishes.seeds,
        "take_up": take_up.share,
        "pool": wishes.pool,
        "radius_km": wishes.radius_km,
        "for_owner": private,
        "people": _people(venue, run, wishes, private),
    }
    about = {"title": f"Choose seeds for {venue}", "user": user, "dataset": venue.dataset}
    if user is None:
        job = services.run_here(services.submit(jobs.plan, parameters, foreground=True, **about))
    else:
        job = done_job(jobs.plan, parameters, patience, **about)
    # Counted in the run, which the pool is drawn from. Customers who came since hide nobody.
    if private and wishes.pool == "customers" and job.result["details"]["customers"] < FEWEST_CUSTOMERS:
        raise Refusal(
            f"With fewer than {FEWEST_CUSTOMERS} customers known to the models, you could tell who is who."
            " Choose from people seen nearby instead.",
            options=["pool"],
        )
    return present(job, venue=venue, run=run, wishes=wishes, take_up=take_up, private=private)


def _within_owners_limits(wishes: Wishes) -> Wishes:
    """Free choices, moved by small steps, would measure one person's distance or exact gain."""
    if wishes.radius_km not in (None, *RADII_KM):
        raise Refusal(f"The radius must be one of {', '.join(map(str, RADII_KM))} km.")
    return replace(wishes, take_up=wishes.take_up and max(round(wishes.take_up / 5), 1) * 5)


def _people(venue: Venue, run: Run, wishes: Wishes, private: bool) -> dict[str, list[int]]:
    dataset = venue.dataset
    pinned, left_out = (naming.keys_of(venue, names, private) for names in (wishes.pin, wishes.exclude))
    opted_out = Person.objects.filter(dataset=dataset, opted_out=True).values_list("pk", flat=True)
    rested = set(history.offered_lately(venue, wishes.skip_days)) - set(pinned)
    later = CheckIn.objects.filter(dataset=dataset, venue=venue, pk__gte=dataset.key(run.high_water_marks["checkin"]))
    return {
        "pinned": [key % KEY_SPAN for key in pinned],
        "excluded": _numbers([*left_out, *rested, *history.held_back(venue)]),
        "opted_out": _numbers(opted_out),
        "visited_since": _numbers(later.values_list("person", flat=True).distinct()),
        "removed": erased_numbers(dataset).tolist(),
    }


def _numbers(keys: Iterable[int]) -> list[int]:
    return sorted({key % KEY_SPAN for key in keys})
