from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from apps.audit.models import Action, record
from apps.campaigns.launch import fingerprint
from apps.campaigns.planner import learned_take_up, plan_for_user
from apps.jobs.waiting import StillWorking
from apps.planning import drafts
from apps.planning.options import RADII_KM, PlanOptions
from apps.planning.plans import Plan, rounded
from apps.training import serving
from apps.venues.ownership import venue_for
from locpromo.engine.catalogue import INFLUENCE
from locpromo.engine.seeding import MAX_SEEDS, POOLS
from locpromo.errors import Refusal, TryAgain
from locpromo.web.bars import Bar, bars
from locpromo.web.inputs import Invalid
from locpromo.web.pages import SignedInRequest, is_partial, spreadsheet_download

# A whole page waits this long for its plan. After that it shows, and asks for the plan by itself.
PAGE_PATIENCE_SECONDS = 0.7


def planner(request: SignedInRequest, venue: int) -> HttpResponse:
    found, partial = venue_for(request.user, venue), is_partial(request)
    if not (request.GET or partial):
        # The page puts this in the address. A redirect's header could be too long for a proxy.
        request.GET = QueryDict(urlencode(drafts.load(request, found), doseq=True))
    context: dict[str, Any] = {"venue": found, "dataset": found.dataset, "options": PlanOptions()}
    try:
        options = context["options"] = PlanOptions.read(request.GET)
        patience = None if partial else PAGE_PATIENCE_SECONDS
        plan = plan_for_user(venue=found, options=options, user=request.user, patience=patience)
        context |= {"plan": plan, "fingerprint": fingerprint(plan), "map": _map(plan), "rivals": _rivals(plan)}
        drafts.save(request, found, options)
    except StillWorking:
        context["waiting"] = "This usually takes a second. If it goes on, the operator's worker may be down."
    except TryAgain as delay:
        context["waiting"] = str(delay)
    except serving.NotTrained:
        context["untrained"] = True
    except Refusal as error:
        if partial and "X-Waiting" not in request.headers:
            raise  # the page keeps the plan that it has, and shows this beside it
        context["problem"] = error.in_words if isinstance(error, Invalid) else str(error)
    if partial:
        return render(request, "campaigns/planner/_plan.html", context)
    run = serving.live_run(found.dataset)
    models = serving.model_labels(run, INFLUENCE) if run else {}
    choices = {"pools": POOLS, "radii": RADII_KM, "models": models, "max_seeds": MAX_SEEDS}
    return render(request, "campaigns/planner/page.html", context | choices | {"usual": learned_take_up(found)})


def export(request: SignedInRequest, venue: int) -> HttpResponse:
    found = venue_for(request.user, venue)
    plan = plan_for_user(venue=found, options=PlanOptions.read(request.GET), user=request.user)
    record(Action.EXPORT, by=request.user, subject=found.dataset, detail=f"Seeds for {found}.")
    return spreadsheet_download(plan.table(), f"seeds {found}")


def _map(plan: Plan) -> dict[str, Any]:
    return {
        "invited": len(plan.seeds),
        "areas": [seed.area for seed in plan.seeds if seed.cell],
        "followers": plan.followers,
    }


def _rivals(plan: Plan) -> list[Bar]:
    followers = {"This plan": plan.expected, "Your regulars": plan.regulars, "Most friends": plan.best_connected}
    return bars((name, rounded(value)) for name, value in followers.items())  # equal figures get equal bars
