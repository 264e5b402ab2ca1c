from typing import Any

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from apps.campaigns import launch
from apps.campaigns.control import FEWEST_SEEDS
from apps.campaigns.planner import plan_for_user
from apps.datasets.models import Venue
from apps.jobs.waiting import StillWorking
from apps.planning import drafts
from apps.planning.options import PlanOptions
from apps.venues.ownership import venue_for
from locpromo.errors import Refusal
from locpromo.web.inputs import checked
from locpromo.web.pages import SignedInRequest, is_partial, render_page
from locpromo.web.submissions import answers_repeats


@answers_repeats
def launch_page(request: SignedInRequest, venue: int) -> HttpResponse:
    """Show the launch form, or launch. The query is the planner's, with `plan` for the fingerprint that it showed."""
    found, options = venue_for(request.user, venue), PlanOptions.read(request.GET)
    try:
        # htmx posts the form whenever a date changes, only to see what a control group could show.
        if request.method == "POST" and not is_partial(request):
            return _launch(request, found, options)
        return _form(request, found, options, request.POST or request.GET)
    except StillWorking:
        raise Refusal("The plan is still being worked out, so nothing was launched. Try again in a moment.") from None


def _launch(request: SignedInRequest, venue: Venue, options: PlanOptions) -> HttpResponse:
    try:
        campaign = launch.launch(
            venue=venue, options=options, spec=launch.CampaignSpec.read(request.POST), user=request.user
        )
    except launch.PlanChanged:
        response = _form(request, venue, options, request.POST)
        response.status_code = 409
        return response
    drafts.keep_only_prices(request, venue)
    messages.success(request, "Your campaign is launched. Now get the codes to people.")
    return redirect(campaign)


def _form(request: SignedInRequest, venue: Venue, options: PlanOptions, given: QueryDict) -> HttpResponse:
    context: dict[str, Any] = {"venue": venue, "dataset": venue.dataset, "given": given}
    if campaign := launch.launched_from(venue, str(given.get("plan", ""))):
        if is_partial(request):
            raise launch.AlreadyLaunched(campaign)
        return render(request, "campaigns/launched.html", context | {"campaign": campaign})
    plan = plan_for_user(venue=venue, options=options, user=request.user)
    dates = checked(launch.DatesSerializer, given)
    context |= {"plan": plan, "preview": launch.preview(plan, **dates), "today": launch.today_at(venue)}
    context["too_few_to_hold_back"] = len(plan.seeds) < FEWEST_SEEDS
    if given.get("plan", context["preview"].plan) != context["preview"].plan:
        context["problem"] = str(launch.PlanChanged())
    return render_page(request, "campaigns/launch.html", "campaigns/_control.html", context)
