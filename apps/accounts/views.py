"""A user's pages about their own account."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts import services
from apps.accounts.forms import TokenForm
from apps.accounts.models import Token
from locpromo.web.pages import SignedInRequest
from locpromo.web.refusals import refuse
from locpromo.web.submissions import show_secret


def locked_out(request: HttpRequest, *details: object) -> HttpResponse:
    """Answer a sign-in that django-axes has blocked."""
    return refuse(request, "Too many wrong passwords. Try again in 15 minutes.", 429, "Locked for now")


@never_cache
def account(request: SignedInRequest) -> HttpResponse:
    """Show the account page, and take either of its forms: the password, or a new token."""
    user = request.user
    password_class = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    password_form = password_class(user, request.POST if "new_password1" in request.POST else None)
    token_form = TokenForm(user, request.POST if "name" in request.POST else None)
    if password_form.is_valid():
        update_session_auth_hash(request, services.save_password(password_form, "Changed the password."))
        messages.success(request, "Your password is saved.")
        return redirect("accounts:account")
    if token_form.is_valid():
        secret = services.issue_token(user=user, name=token_form.cleaned_data["name"], by=user)
        show_secret(request, "Copy this token now. It cannot be shown again.", secret)
        return redirect("accounts:account")
    tokens = Token.objects.visible_to(user)
    context = {"password_form": password_form, "token_form": token_form, "tokens": tokens}
    return render(request, "accounts/account.html", context)


@require_POST
def revoke_token(request: SignedInRequest, token: int) -> HttpResponse:
    """Revoke one of the user's tokens."""
    services.revoke_token(token=get_object_or_404(Token.objects.visible_to(request.user), pk=token), by=request.user)
    messages.success(request, "The token no longer works.")
    return redirect("accounts:account")
