from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache

from apps.accounts.permissions import for_admins
from apps.operations import health, status
from apps.schedules.models import Alert
from locpromo.web.pages import SignedInRequest, render_page

ALERTS_SHOWN = 10


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    checks = health.current().checks
    response = JsonResponse(checks, status=200 if all(checks.values()) else 503)
    # A 503 is this view's answer and no error of its own, and probes ask many times a second during a start.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response


@for_admins
def overview(request: SignedInRequest) -> HttpResponse:
    alerts = Alert.objects.visible_to(request.user).open().select_related("job__dataset", "run")[:ALERTS_SHOWN]
    return render_page(
        request, "operations/overview.html", "operations/_status.html", {"status": status.current(), "alerts": alerts}
    )
