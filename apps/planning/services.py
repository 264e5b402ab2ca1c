"""Asking for a plan. What comes back is in plans.py."""

from collections.abc import Iterable
from dataclasses import replace

from django.db.models import Min

from apps.accounts.models import User
from apps.datasets.models import KEY_SPAN, MIN_GROUP_SIZE, CheckIn, Person, Venue
from apps.datasets.tombstones import erased_numbers
from apps.jobs import services
from apps.jobs.waiting import submit_and_wait
from apps.planning import jobs, naming
from apps.planning.history import CampaignHistory, TakeUp
from apps.planning.options import RADII_KM, PlanOptions
from apps.planning.plans import Plan, build_plan
from apps.training import serving
from apps.training.naming import model_key
from locpromo.engine import catalogue
from locpromo.errors import Refusal

MIN_CUSTOMERS_FOR_OWNER = 2 * MIN_GROUP_SIZE
OWNER_TAKE_UP_STEP = 5  # per cent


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
    """Choose whom to invite to a venue, and forecast what they bring.

    `for_owner` keeps ids and exact figures out of it. In the `foreground` this process does the work. Otherwise a
    worker does, and `StillWorking` is raised after `patience` seconds. The job counts towards `user`'s limit.
    """
    if for_owner:
        options = _within_owners_limits(options)
    if (pins := len(set(options.pin))) > options.seed_count:
        raise Refusal(f"{pins} people are pinned, but the plan has room for {options.seed_count}.", options=["k"])
    dataset, run = venue.dataset, serving.run_to_serve(venue.dataset)
    take_up = TakeUp(options.take_up / 100, 0) if options.take_up else history.take_up
    pinned, left_out = (naming.keys_of(venue, names, for_owner) for names in (options.pin, options.exclude))
    later = CheckIn.objects.filter(dataset=dataset, venue=venue, pk__gte=dataset.key(run.high_water_marks["checkin"]))
    request = jobs.PlanRequest(
        run=run.pk,
        model=catalogue.name_of(model_key(run, catalogue.INFLUENCE, options.model)),
        site=(venue.lat, venue.lon, venue.categories, venue.number),
        k=options.seed_count,
        take_up=take_up.share,
        pool=options.pool,
        radius_km=options.radius_km,
        for_owner=for_owner,
        pinned=[key % KEY_SPAN for key in pinned],
        excluded=_numbers([*left_out, *history.offered_lately.difference(pinned), *history.held_back]),
        opted_out=_numbers(Person.objects.filter(dataset=dataset, opted_out=True).values_list("pk", flat=True)),
        visited_since=[key % KEY_SPAN for key, _ in later.values_list("person").annotate(at=Min("pk")).order_by("at")],
        erased=erased_numbers(dataset).tolist(),
    )
    about = {"title": f"Choose seeds for {venue}", "user": user, "dataset": dataset}
    if foreground:
        job = services.run_here(services.submit(jobs.plan, {"request": request}, foreground=True, **about))
    else:
        job = submit_and_wait(jobs.plan, {"request": request}, patience, **about)
    outcome = jobs.plan.outcome_of(job)
    # Counted in the run, which the pool is drawn from. Customers who came since hide nobody.
    if for_owner and options.pool == "customers" and outcome.details.customers < MIN_CUSTOMERS_FOR_OWNER:
        raise Refusal(
            f"With fewer than {MIN_CUSTOMERS_FOR_OWNER} customers known to the models, you could tell who is who."
            " Choose from people seen nearby instead.",
            options=["pool"],
        )
    return build_plan(request, outcome, venue=venue, run=run, options=options, take_up=take_up)


def _within_owners_limits(options: PlanOptions) -> PlanOptions:
    """Refuse a free radius, and round the take-up. Moved by small steps, they would measure one person."""
    if options.radius_km not in (None, *RADII_KM):
        raise Refusal(f"The radius must be one of {', '.join(map(str, RADII_KM))} km.")
    if options.take_up:
        return replace(options, take_up=max(round(options.take_up / OWNER_TAKE_UP_STEP), 1) * OWNER_TAKE_UP_STEP)
    return options


def _numbers(keys: Iterable[int]) -> list[int]:
    return sorted({key % KEY_SPAN for key in keys})
