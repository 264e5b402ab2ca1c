"""The pages that need no sign-in."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import login, views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordResetForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.accounts import services
from apps.accounts.models import User
from apps.outbox.services import has_mail_server
from locpromo.web import rates

BACKEND = "django.contrib.auth.backends.ModelBackend"


class SignIn(views.LoginView):
    """The sign-in page. django-axes counts wrong passwords per name and address; this also limits an address alone."""

    template_name = "accounts/sign_in.html"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        rates.spend("sign-in failures", rates.client_address(request), 0)
        return super().post(request, *args, **kwargs)

    def form_invalid(self, form: Any) -> HttpResponse:
        rates.spend("sign-in failures", rates.client_address(self.request))
        return super().form_invalid(form)


@login_not_required
def forgot_password(request: HttpRequest) -> HttpResponse:
    """Mail a link to set the password, without saying whether any account has the address."""
    form = PasswordResetForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "accounts/forgot.html", {"form": form})
    rates.spend("password resets", rates.client_address(request))
    # Those with no password yet count too, since their invitation may have expired.
    for user in User.objects.filter(email__iexact=form.cleaned_data["email"], is_active=True):
        services.mail_password_reset(user)
    if has_mail_server():
        messages.success(request, "If an account has that address, a link is being mailed to it.")
    else:
        messages.warning(request, "This site has no mail server yet. Ask an admin for a link.")
    return redirect("accounts:sign-in")


class SetPassword(views.PasswordResetConfirmView):
    """The page that sets a password and signs in, where the links of invitations and resets lead."""

    template_name = "accounts/set_password.html"

    def form_valid(self, form: Any) -> HttpResponse:
        user = services.save_password(form, "Set the password through a link.")
        del self.request.session[views.INTERNAL_RESET_SESSION_TOKEN]
        login(self.request, user, backend=BACKEND)
        return redirect("home")


@login_not_required
def sign_in_by_link(request: HttpRequest, key: str) -> HttpResponse:
    """Sign in with a link that a command printed."""
    if user := services.user_of_link(key):
        login(request, user, backend=BACKEND)
        return redirect("home")
    messages.error(request, "That link has expired. Sign in with your password, or ask for a new link.")
    return redirect("accounts:sign-in")
