"""Changing accounts, passwords and tokens. `by` is who the audit log names, and is None for a command."""

import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.crypto import constant_time_compare
from django.utils.http import urlsafe_base64_encode

from apps.accounts.models import Role, Token, User
from apps.audit.models import Action, record
from apps.outbox.models import Message
from apps.outbox.services import send_mail
from locpromo.errors import Refusal

LINK_LIFETIME = timedelta(hours=12)
LINK_SALT = "sign-in link"


class Access(NamedTuple):
    """An account's role, and whether it may sign in."""

    role: str
    active: bool


@transaction.atomic
def add_user(*, username: str, role: str, email: str = "", by: User | None = None) -> User:
    """Add an account that has no password yet."""
    user = User(username=username, role=role, email=email)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from None
    user.save()
    record(Action.ROLE, by=by, subject=user, detail=f"Added as {user.role}.")
    return user


@transaction.atomic
def change_access(*, user: User, role: str, active: bool, by: User | None) -> None:
    """Change a role, or shut someone out. The last admin stays."""
    if _lock_active_admins() == [user] and (role != Role.ADMIN or not active):
        raise Refusal(f"{user} is the only admin. Make someone else an admin first.")
    user.refresh_from_db()
    changes = []
    if role != user.role:
        changes.append(f"From {user.role} to {role}.")
    if active != user.is_active:
        changes.append("Let in again." if active else "Shut out.")
    if changes:
        user.role, user.is_active = role, active
        user.save()
        record(Action.ROLE, by=by, subject=user, detail=" ".join(changes))


@transaction.atomic
def edit_access(*, user: User, shown: Access, wanted: Access, by: User) -> None:
    """Apply what an admin changed on a page, and keep what others have changed since it was shown."""
    _lock_active_admins()
    user.refresh_from_db()
    if wanted.role != shown.role and user.role not in (shown.role, wanted.role):
        raise Refusal(f"{user} was made an {user.role} meanwhile, so nothing was changed.")
    role = wanted.role if wanted.role != shown.role else user.role
    active = wanted.active if wanted.active != shown.active else user.is_active
    change_access(user=user, role=role, active=active, by=by)


@transaction.atomic
def invite(*, user: User, by: User) -> str:
    """Make a link that sets the account's password, once. It is also mailed, if the account has an address."""
    if not user.is_active:
        raise Refusal(f"{user} is shut out, so a link would not let them in. Make the account active first.")
    record(Action.PASSWORD, by=by, subject=user, detail="Got a link to set the password.")
    link = _password_link(user)
    if user.email:
        body = render_to_string("accounts/invitation.txt", {"user": user, "link": link})
        send_mail(to=[user.email], subject="Your locpromo account", body=body, topic=_invitation_topic(user))
    return link


def invitation_mail(users: Iterable[User]) -> dict[int, Message]:
    """Find the latest invitation of each user who was mailed one lately, by the user's key."""
    keys = {_invitation_topic(user): user.pk for user in users}
    return {keys[message.topic]: message for message in Message.objects.filter(topic__in=keys)}


@transaction.atomic
def mail_password_reset(user: User) -> None:
    """Mail the user a link that sets a new password."""
    record(Action.PASSWORD, by="Someone not signed in", subject=user, detail="Asked for a link to reset the password.")
    body = render_to_string("accounts/reset.txt", {"user": user, "link": _password_link(user)})
    send_mail(to=[user.email], subject="Your locpromo password", body=body, topic=f"password of account {user.pk}")


@transaction.atomic
def save_password(form: SetPasswordForm, detail: str) -> User:
    """Save the password of a valid form, with `detail` as its line in the audit log."""
    user = form.save()
    record(Action.PASSWORD, by=user, subject=user, detail=detail)
    return user


def named_user(username: str) -> User:
    """Find an account by its name, or refuse."""
    if user := User.objects.filter(username=username).first():
        return user
    raise Refusal(f"There is no account named {username}.")


@transaction.atomic
def issue_token(*, user: User, name: str, by: User | None = None) -> str:
    """Make a token, and return its secret, which cannot be shown again."""
    secret = "lp_" + secrets.token_urlsafe(32)
    Token.objects.create(user=user, name=name, digest=Token.digest_of(secret))
    record(Action.TOKEN, by=by, subject=user, detail=f"Made the token “{name}”.")
    return secret


@transaction.atomic
def revoke_token(*, token: Token, by: User) -> None:
    """Delete a token. Doing so twice is recorded once."""
    deleted, _ = Token.objects.filter(pk=token.pk).delete()
    if deleted:
        record(Action.TOKEN, by=by, subject=token.user, detail=f"Revoked the token “{token}”.")


def sign_in_link(user: User) -> str:
    """Make an address that signs the user in, until it expires or their password changes."""
    record(Action.PASSWORD, by=None, subject=user, detail="Got a link that signs in.")
    key = signing.dumps([user.pk, _password_stamp(user)], salt=LINK_SALT)
    return settings.PUBLIC_URL + reverse("accounts:link", args=[key])


def user_of_link(key: str) -> User | None:
    """Find the active user whom a sign-in link names, or None if the link is no longer good."""
    try:
        pk, stamp = signing.loads(key, salt=LINK_SALT, max_age=LINK_LIFETIME)
    except signing.BadSignature:
        return None
    user = User.objects.filter(pk=pk, is_active=True).first()
    return user if user and constant_time_compare(stamp, _password_stamp(user)) else None


def _password_stamp(user: User) -> str:
    return user.get_session_auth_hash()[:8]


def _password_link(user: User) -> str:
    parts = [urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)]
    return settings.PUBLIC_URL + reverse("accounts:set-password", args=parts)


def _invitation_topic(user: User) -> str:
    return f"invitation of account {user.pk}"


def _lock_active_admins() -> list[User]:
    """Make changes of access take turns, so that two cannot each remove the other's admin."""
    return list(User.objects.select_for_update().filter(role=Role.ADMIN, is_active=True).order_by("pk"))
