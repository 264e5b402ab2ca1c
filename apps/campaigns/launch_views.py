from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.campaigns import launch
from apps.campaigns.control import MIN_SEEDS
from apps.campaigns.forms import LaunchForm
from apps.campaigns.planner import plan_for_user
from apps.datasets.models import Venue
from apps.jobs.waiting import StillWorking
from apps.planning import drafts
from apps.planning.options import PlanOptions
from apps.venues.ownership import venue_for
from locpromo.errors import Refusal
from locpromo.web.forms import cleaned
from locpromo.web.inputs import checked
from locpromo.web.pages import SignedInRequest, is_partial, render_page


def launch_page(request: SignedInRequest, venue: int) -> HttpResponse:
    """Show the launch form, or launch. The query is the planner's, with `plan` for the fingerprint that it showed."""
    place, options = venue_for(request.user, venue), PlanOptions.read(request.GET)
    try:
        # htmx posts the form whenever a date changes, only to see what a control group could show.
        if request.method != "POST" or is_partial(request):
            return _show_form(request, place, options)
        form = LaunchForm(request.POST)
        if "change" in request.POST:  # back to the planner, and the offer waits in the session
            request.session[_offer_key(place)] = request.session.get(_offer_key(place), {}) | form.typed()
            drafts.save(request, place, options)
            return redirect("campaigns:planner", place.pk)
        spec = launch.CampaignSpec(**cleaned(form))
        try:
            campaign = launch.launch(venue=place, options=options, spec=spec, user=request.user)
        except launch.PlanChanged:
            response = _show_form(request, place, options)
            response.status_code = 409
            return response
    except StillWorking:
        raise Refusal("The plan is still being worked out, so nothing was launched. Try again in a moment.") from None
    drafts.keep_only_prices(request, place)
    request.session.pop(_offer_key(place), None)
    messages.success(request, "Your campaign is launched. Now get the codes to people.")
    return redirect(campaign)


def _show_form(request: SignedInRequest, venue: Venue, options: PlanOptions) -> HttpResponse:
    given = request.POST or request.GET
    context: dict[str, Any] = {"venue": venue, "dataset": venue.dataset}
    if campaign := launch.launched_from(venue, str(given.get("plan", ""))):
        if is_partial(request):
            raise launch.AlreadyLaunched(campaign)
        return render(request, "campaigns/launched.html", context | {"campaign": campaign})
    plan = plan_for_user(venue=venue, options=options, user=request.user)
    preview = launch.preview(plan, **checked(launch.DatesSerializer, given))
    if given.get("plan", preview.fingerprint) != preview.fingerprint:
        context["problem"] = str(launch.PlanChanged())
    kept = {} if request.POST else request.session.get(_offer_key(venue), {})
    typed = {name: value for name, value in (kept | given.dict()).items() if value}
    if typed.keys() & kept.keys() & {"starts_on", "ends_on"}:
        with suppress(Refusal):  # they may have gone by, which the form says when it is sent
            preview = launch.preview(plan, **checked(launch.DatesSerializer, typed))
    form = LaunchForm(initial=vars(preview) | typed | {"plan": preview.fingerprint})
    form.fields["hold_back"].disabled = len(plan.seeds) < MIN_SEEDS and "hold_back" not in typed
    for name in ("starts_on", "ends_on"):
        form.fields[name].widget.attrs["min"] = launch.today_at(venue).isoformat()
    context |= {"plan": plan, "preview": preview, "form": form}
    return render_page(request, "campaigns/launch.html", "campaigns/_control.html", context)


def _offer_key(venue: Venue) -> str:
    return f"offer at {venue.pk}"
