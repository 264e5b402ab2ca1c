"""The pages that need no sign-in."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import login, views
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.decorators import method_decorator
from django.views.generic import FormView

from apps.accounts import services
from apps.accounts.forms import ForgotPasswordForm
from apps.outbox.services import has_mail_server
from locpromo.web import rates

BACKEND = "django.contrib.auth.backends.ModelBackend"


class SignIn(views.LoginView):
    """django-axes counts wrong passwords per name and address. This also stops one address from trying many names."""

    template_name = "accounts/sign_in.html"

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        rates.spend("sign-in failures", rates.client_address(request), 0)
        return super().post(request, *args, **kwargs)

    def form_invalid(self, form: Any) -> HttpResponse:
        rates.spend("sign-in failures", rates.client_address(self.request))
        return super().form_invalid(form)


@method_decorator(login_not_required, name="dispatch")
class ForgotPassword(FormView):
    form_class = ForgotPasswordForm
    template_name = "accounts/forgot.html"

    def form_valid(self, form: ForgotPasswordForm) -> HttpResponse:
        rates.spend("password resets", rates.client_address(self.request))
        for user in form.get_users(form.cleaned_data["email"]):
            services.mail_password_reset(user)
        if has_mail_server():
            messages.success(self.request, "If an account has that address, a link is being mailed to it.")
        else:
            messages.warning(self.request, "This site has no mail server yet. Ask an admin for a link.")
        return redirect("accounts:sign-in")


class SetPassword(views.PasswordResetConfirmView):
    """Where invitations and resets lead."""

    template_name = "accounts/set_password.html"

    def form_valid(self, form: Any) -> HttpResponse:
        user = services.save_password(form, "Set the password through a link.")
        del self.request.session[views.INTERNAL_RESET_SESSION_TOKEN]
        login(self.request, user, backend=BACKEND)
        return redirect("home")


@login_not_required
def sign_in_by_link(request: HttpRequest, key: str) -> HttpResponse:
    if user := services.user_of_link(key):
        login(request, user, backend=BACKEND)
        return redirect("home")
    messages.error(request, "That link has expired. Sign in with your password, or ask for a new link.")
    return redirect("accounts:sign-in")
