"""The admin's pages about accounts, and about what they did."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts import services
from apps.accounts.forms import AccessForm, InvitationForm
from apps.accounts.models import Role, User
from apps.accounts.permissions import for_admins
from apps.audit.models import Action, Event
from apps.outbox.services import has_mail_server
from locpromo.errors import Refusal
from locpromo.web.pages import SignedInRequest, page_of
from locpromo.web.submissions import show_secret


@for_admins
@never_cache
def index(request: SignedInRequest) -> HttpResponse:
    """List the accounts, and take the form that invites someone."""
    form = InvitationForm(request.POST or None)
    if form.is_valid():
        _invite(request, services.add_user(by=request.user, **form.cleaned_data))
        return redirect("accounts:index")
    page = page_of(request, User.objects.visible_to(request.user))
    mail = services.invitation_mail(page.rows) if has_mail_server() else {}
    accounts = [(account, mail.get(account.pk)) for account in page.rows]
    context = {"form": form, "roles": Role.choices, "page": page, "accounts": accounts}
    return render(request, "accounts/index.html", context)


@for_admins
@require_POST
def change(request: SignedInRequest, account: int) -> HttpResponse:
    """Save an account's row. Its "New link" button also makes a link to set the password."""
    user = get_object_or_404(User.objects.visible_to(request.user), pk=account)
    form = AccessForm(request.POST)
    if not form.is_valid():
        raise Refusal("This page is out of date, so nothing was changed. Reload it, and try again.")
    services.edit_access(user=user, shown=form.shown, wanted=form.wanted, by=request.user)
    if "invite" in request.POST:
        _invite(request, user)
    state = "can sign in" if user.is_active else "is shut out"
    messages.success(request, f"{user} is an {user.role}, and {state}.")
    # An admin who has just given up the role cannot see this page any more.
    return redirect("home" if user == request.user and not user.is_admin else "accounts:index")


@for_admins
def audit(request: SignedInRequest) -> HttpResponse:
    """Show the audit log, or one kind of event in it."""
    events, action = Event.objects.visible_to(request.user), request.GET.get("action")
    page = page_of(request, events.filter(action=action) if action else events, size=50)
    return render(request, "accounts/audit.html", {"page": page, "actions": Action.choices, "chosen": action})


def _invite(request: SignedInRequest, user: User) -> None:
    link = services.invite(user=user, by=request.user)
    caption = f"Give {user} this link. It sets their password, once, within three days."
    if user.email and has_mail_server():
        caption += " Their row says how the mail to them is getting on."
    show_secret(request, caption, link)
