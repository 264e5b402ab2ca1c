"""Asking for a plan. What comes back is in plans.py."""

from collections.abc import Iterable
from dataclasses import replace

from apps.accounts.models import User
from apps.datasets.models import KEY_SPAN, MIN_GROUP_SIZE, CheckIn, Person, Venue
from apps.datasets.tombstones import erased_numbers
from apps.jobs import services
from apps.jobs.waiting import submit_and_wait
from apps.planning import jobs, naming
from apps.planning.history import CampaignHistory, TakeUp
from apps.planning.options import RADII_KM, PlanOptions
from apps.planning.plans import Plan, present
from apps.training import serving
from apps.training.models import Run
from locpromo.engine import catalogue
from locpromo.errors import Refusal

FEWEST_CUSTOMERS = 2 * MIN_GROUP_SIZE


def make_plan(
    venue: Venue,
    options: PlanOptions,
    history: CampaignHistory,
    *,
    for_owner: bool,
    foreground: bool = False,
    user: User | None = None,
    patience: float | None = None,
) -> Plan:
    """Choose whom to invite to a venue, and forecast what they bring."""
    options = _within_owners_limits(options) if for_owner else options
    if len(set(options.pin)) > options.seeds:
        raise Refusal(
            f"{len(set(options.pin))} people are pinned, but the plan has room for {options.seeds}.", options=["k"]
        )
    run = serving.run_to_serve(venue.dataset)
    take_up = TakeUp(options.take_up / 100, 0) if options.take_up else history.take_up
    parameters = {
        "run": run.pk,
        "model": catalogue.name_of(serving.model_key(run, catalogue.INFLUENCE, options.model)),
        "venue": {"number": venue.number, "lat": venue.lat, "lon": venue.lon, "categories": venue.categories},
        "k": options.seeds,
        "take_up": take_up.share,
        "pool": options.pool,
        "radius_km": options.radius_km,
        "for_owner": for_owner,
        "people": _people(venue, run, options, history, for_owner),
    }
    about = {"title": f"Choose seeds for {venue}", "user": user, "dataset": venue.dataset}
    if foreground:
        job = services.run_here(services.submit(jobs.plan, parameters, foreground=True, **about))
    else:
        job = submit_and_wait(jobs.plan, parameters, patience, **about)
    # Counted in the run, which the pool is drawn from. Customers who came since hide nobody.
    if for_owner and options.pool == "customers" and job.result["details"]["customers"] < FEWEST_CUSTOMERS:
        raise Refusal(
            f"With fewer than {FEWEST_CUSTOMERS} customers known to the models, you could tell who is who."
            " Choose from people seen nearby instead.",
            options=["pool"],
        )
    return present(job, venue=venue, run=run, options=options, take_up=take_up, for_owner=for_owner)


def _within_owners_limits(options: PlanOptions) -> PlanOptions:
    """Free choices, moved by small steps, would measure one person's distance or exact gain."""
    if options.radius_km not in (None, *RADII_KM):
        raise Refusal(f"The radius must be one of {', '.join(map(str, RADII_KM))} km.")
    return replace(options, take_up=options.take_up and max(round(options.take_up / 5), 1) * 5)


def _people(
    venue: Venue, run: Run, options: PlanOptions, history: CampaignHistory, for_owner: bool
) -> dict[str, list[int]]:
    dataset = venue.dataset
    pinned, left_out = (naming.keys_of(venue, names, for_owner) for names in (options.pin, options.exclude))
    opted_out = Person.objects.filter(dataset=dataset, opted_out=True).values_list("pk", flat=True)
    rested = history.offered_lately - set(pinned)
    later = CheckIn.objects.filter(dataset=dataset, venue=venue, pk__gte=dataset.key(run.high_water_marks["checkin"]))
    return {
        "pinned": [key % KEY_SPAN for key in pinned],
        "excluded": _numbers([*left_out, *rested, *history.held_back]),
        "opted_out": _numbers(opted_out),
        "visited_since": _numbers(later.values_list("person", flat=True).distinct()),
        "removed": erased_numbers(dataset).tolist(),
    }


def _numbers(keys: Iterable[int]) -> list[int]:
    return sorted({key % KEY_SPAN for key in keys})
