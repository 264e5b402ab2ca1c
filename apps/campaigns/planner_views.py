from dataclasses import asdict
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse, QueryDict

from apps.audit.models import Action, record
from apps.campaigns.forms import PlanOptionsForm
from apps.campaigns.launch import fingerprint
from apps.campaigns.planner import learned_take_up, plan_for_user
from apps.datasets.models import Venue
from apps.jobs.waiting import StillWorking
from apps.planning import drafts
from apps.planning.options import PlanOptions
from apps.planning.plans import Plan, round_figure
from apps.training import serving
from apps.training.naming import model_labels
from apps.venues.ownership import venue_for
from locpromo.engine.catalogue import INFLUENCE
from locpromo.errors import Refusal, TryAgain
from locpromo.web.bars import Bar, bars
from locpromo.web.forms import cleaned
from locpromo.web.inputs import Invalid
from locpromo.web.pages import SignedInRequest, is_partial, render_page, spreadsheet_download

# A whole page waits this long for its plan. After that it shows, and asks for the plan by itself.
PAGE_PATIENCE_SECONDS = 0.7


def planner(request: SignedInRequest, venue: int) -> HttpResponse:
    """Show the plan that the query asks for, or with no query the one that the user last saw."""
    place, partial = venue_for(request.user, venue), is_partial(request)
    if not (request.GET or partial):
        # The page puts this in the address. A redirect's header could be too long for a proxy.
        request.GET = QueryDict(urlencode(drafts.load(request, place), doseq=True))
    context: dict[str, Any] = {"venue": place, "dataset": place.dataset, "options": PlanOptions()}
    try:
        options = context["options"] = PlanOptions(**cleaned(PlanOptionsForm(request.GET)))
        patience = None if partial else PAGE_PATIENCE_SECONDS
        plan = plan_for_user(venue=place, options=options, user=request.user, patience=patience)
        context |= {"plan": plan, "fingerprint": fingerprint(plan), "map": _map(plan), "rivals": _rivals(plan)}
        drafts.save(request, place, options)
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
    if not partial:
        context["form"] = _form(place, context["options"], context.get("plan"))
    return render_page(request, "campaigns/planner/page.html", "campaigns/planner/_plan.html", context)


def export(request: SignedInRequest, venue: int) -> HttpResponse:
    """Download the plan's people."""
    place = venue_for(request.user, venue)
    plan = plan_for_user(venue=place, options=PlanOptions.read(request.GET), user=request.user)
    record(Action.EXPORT, by=request.user, subject=place.dataset, detail=f"Seeds for {place}.")
    return spreadsheet_download(plan.table(), f"seeds {place}")


def _form(venue: Venue, options: PlanOptions, plan: Plan | None) -> PlanOptionsForm:
    form: Any = PlanOptionsForm(initial=asdict(options))
    if options.budget and plan and plan.seeds:
        form.initial["k"] = len(plan.seeds)
    form.fields["take_up"].widget.attrs["placeholder"] = round(100 * learned_take_up(venue).share)
    if run := serving.live_run(venue.dataset):  # the first model is the default, which the address does not name
        models = model_labels(run, INFLUENCE).items()
        form.fields["model"].choices = [(name if i else "", label) for i, (name, label) in enumerate(models)]
    return form


def _map(plan: Plan) -> dict[str, Any]:
    return {
        "invited": len(plan.seeds),
        "areas": [seed.area for seed in plan.seeds if seed.cell],
        "followers": plan.followers,
    }


def _rivals(plan: Plan) -> list[Bar]:
    followers = {"This plan": plan.expected, "Your regulars": plan.regulars, "Most friends": plan.best_connected}
    return bars((name, round_figure(value)) for name, value in followers.items())  # equal figures get equal bars
