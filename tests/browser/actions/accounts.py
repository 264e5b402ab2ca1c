"""Signing in, passwords, tokens and the Accounts page."""

from django.contrib.sessions.models import Session

from apps.accounts.models import User
from apps.accounts.services import invite, issue_token
from apps.outbox.models import Message
from tests.browser.actions.base import (
    PASSWORD,
    Action,
    account,
    account_with_password,
    button,
    form_for,
    logged,
    posts_to,
)


@posts_to("accounts:sign-in")
def sign_in(world):
    user = account_with_password(world)
    signed_in = User.objects.filter(pk=user.pk, last_login__isnull=False).count
    typed = {"username": user.username, "password": PASSWORD}
    return Action(None, "/sign-in/", button("Sign in"), signed_in, "My venues", typed=typed)


@posts_to("accounts:sign-out")
def sign_out(world):
    user = account(world)

    def signed_out():
        return int(not any(s.get_decoded().get("_auth_user_id") == str(user.pk) for s in Session.objects.all()))

    return Action(user, "/account/", button("Sign out"), signed_out, "Sign in")


@posts_to("accounts:forgot")
def forget_password(world):
    user = account(world, email=f"{world.name}@example.com")
    mails = Message.objects.filter(to=user.email).count
    return Action(
        None, "/password/forgot/", button("Send the link"), mails, "no mail server", typed={"email": user.email}
    )


@posts_to("accounts:set-password")
def accept_invitation(world):
    user = account(world)
    link, typed = invite(user=user, by=world.admin), dict.fromkeys(("new_password1", "new_password2"), PASSWORD)
    effects = logged("password", user)
    return Action(None, link, button("Save and sign in"), effects, "My venues|was used already", typed=typed)


@posts_to("accounts:account")
def change_password(world):
    user = account_with_password(world)
    typed = {"old_password": PASSWORD} | dict.fromkeys(("new_password1", "new_password2"), f"{PASSWORD} and back")
    effects = logged("password", user)
    return Action(user, "/account/", button("Save password"), effects, "is saved", "old password was entered", typed)


@posts_to("accounts:account")
def make_token(world):
    user = account(world)
    effects = logged("token", user)
    return Action(user, "/account/", button("Make a token"), effects, "lp_", "that name already", {"name": "till"})


@posts_to("accounts:revoke-token")
def revoke_token(world):
    issue_token(user=(user := account(world)), name="till")
    return Action(user, "/account/", button("Revoke"), logged("token", user), "no longer works", "no longer there")


@posts_to("accounts:index")
def invite_someone(world):
    effects, typed = logged("role", world.admin), {"username": f"0-{world.name}"}
    return Action(world.admin, "/accounts/", button("Invite"), effects, "/password/", "already exists", typed)


@posts_to("accounts:change")
def change_role(world):
    row = form_for(f"/accounts/{account(world).pk}/")
    effects = logged("role", world.admin)
    return Action(
        world.admin, "/accounts/", f"{row} {button('Save')}", effects, "is an analyst", typed={"role": "analyst"}
    )


@posts_to("accounts:change")
def make_new_link(world):
    new_link = f"{form_for(f'/accounts/{account(world).pk}/')} {button('New link')}"
    effects = logged("password", world.admin)
    return Action(world.admin, "/accounts/", new_link, effects, "/password/", makes_another=True)
