from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.permissions import for_admins
from apps.operations import alerts, health, status
from apps.operations.models import Alert
from locpromo.web.pages import SignedInRequest, render_page

ALERTS_SHOWN = 10


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Answer a probe with each check, and with 503 unless all pass."""
    checks = health.current().checks
    response = JsonResponse(checks, status=200 if all(checks.values()) else 503)
    # A 503 is this view's answer and no error of its own, and probes ask many times a second during a start.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


@for_admins
def overview(request: SignedInRequest) -> HttpResponse:
    """Show the Status page."""
    latest = Alert.objects.visible_to(request.user).open().select_related("job__dataset", "run")[:ALERTS_SHOWN]
    context = {"status": status.current(), "alerts": latest}
    return render_page(request, "operations/overview.html", "operations/_status.html", context)


@for_admins
@require_POST
def dismiss(request: SignedInRequest, alert: int) -> HttpResponse:
    """Take an alert off the list."""
    if dismissed := Alert.objects.visible_to(request.user).filter(pk=alert).first():  # else it went with its job
        alerts.dismiss(dismissed, request.user)
    return redirect("operations:overview")
