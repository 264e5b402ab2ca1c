from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.models import Token
from apps.accounts.services import issue_token
from locpromo.web.pages import SignedInRequest
from locpromo.web.refusals import refuse


class TokenForm(forms.Form):
    name = forms.CharField(label="What will use it?", max_length=100)


def locked_out(request: HttpRequest, *details: object) -> HttpResponse:
    return refuse(request, "Too many wrong passwords. Try again in 15 minutes.", 429, "Locked for now")


@never_cache
def account(request: SignedInRequest) -> HttpResponse:
    user, secret = request.user, None
    password_class = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    password_form = password_class(user, request.POST if "new_password1" in request.POST else None)
    token_form = TokenForm(request.POST if "name" in request.POST else None)
    if password_form.is_valid():
        update_session_auth_hash(request, password_form.save())
        messages.success(request, "Your password is saved.")
        return redirect("accounts:account")
    if token_form.is_valid():
        secret, token_form = issue_token(user=user, name=token_form.cleaned_data["name"]), TokenForm()
    tokens = Token.objects.visible_to(user)
    context = {"password_form": password_form, "token_form": token_form, "tokens": tokens, "secret": secret}
    return render(request, "accounts/account.html", context)


@require_POST
def revoke_token(request: SignedInRequest, token: int) -> HttpResponse:
    get_object_or_404(Token.objects.visible_to(request.user), pk=token).delete()
    messages.success(request, "The token no longer works.")
    return redirect("accounts:account")
