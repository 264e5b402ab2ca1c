import email.policy
import re
from pathlib import Path
from urllib.parse import unquote
from uuid import uuid4

import psutil
import pytest
from django.test import Client
from rest_framework.test import APIClient

from apps.accounts import services
from apps.accounts.models import Token, User
from apps.audit.models import Event
from locpromo.errors import Refusal
from tests.support import eventually

POLICY = email.policy.default
PASSWORD = "a long walk to the river"


@pytest.fixture
def user(database):
    name = uuid4().hex[:10]
    user = services.add_user(username=name, role="owner", email=f"{name}@example.com")
    user.set_password(PASSWORD)
    user.save()
    return user


def signed_in(client):
    return client.get("/account/").status_code == 200


def mail_to(address, site):
    """The body of a mail, once a worker has delivered it."""

    def delivered():
        mails = [email.message_from_bytes(path.read_bytes(), policy=POLICY) for path in Path(site.home).glob("mail/*")]
        return next((mail.get_content() for mail in mails if mail["To"] == address), None)

    return eventually(delivered)


def choose_password(link, password):
    client = Client()
    form = client.get(link, follow=True)
    client.post(form.request["PATH_INFO"], {"new_password1": password, "new_password2": password})
    return client


@pytest.mark.quick
def test_a_sign_in_link_works_until_the_password_changes(user):
    link, first, second = services.sign_in_link(user), Client(), Client()
    first.get(link)
    assert signed_in(first)
    user.set_password("another one entirely")
    user.save()
    second.get(link)
    assert not signed_in(second)


def test_an_invitation_sets_the_password_once(api, cast, site):
    invited = {"username": "newcomer", "email": "newcomer@example.com", "role": "analyst"}
    link = api(cast.admin).post("/api/v1/accounts/", invited).json()["link"]
    assert link in mail_to("newcomer@example.com", site)
    assert signed_in(choose_password(link, PASSWORD))
    assert not signed_in(choose_password(link, "a second password here"))
    assert User.objects.get(username="newcomer").check_password(PASSWORD)


def test_a_forgotten_password_is_reset_by_mail(user, site):
    Client().post("/password/forgot/", {"email": user.email})
    choose_password(re.search(rf"{site.url}\S+", mail_to(user.email, site))[0], "a brand new password")
    user.refresh_from_db()
    assert user.check_password("a brand new password")


@pytest.mark.quick
def test_changing_a_password_needs_the_old_one(user, visit):
    new = {"new_password1": "a brand new password", "new_password2": "a brand new password"}
    assert visit(user).post("/account/", new | {"old_password": "wrong"}).status_code == 200
    assert visit(user).post("/account/", new | {"old_password": PASSWORD}).status_code == 302
    user.refresh_from_db()
    assert user.check_password("a brand new password")


def test_wrong_passwords_lock_one_address_out_of_one_account(user):
    def attempt(password, address):
        return Client(REMOTE_ADDR=address).post("/sign-in/", {"username": user.username, "password": password})

    assert [attempt("wrong", "127.0.0.2").status_code for _ in range(5)] == [200] * 4 + [429]
    assert attempt(PASSWORD, "127.0.0.2").status_code == 429
    assert attempt(PASSWORD, "127.0.0.3").status_code == 302


def test_one_address_cannot_try_name_after_name(site, settings):
    settings.RATES = settings.RATES | {"sign-in failures": (2, 10**9)}
    client = Client(REMOTE_ADDR="127.0.0.4")
    replies = [
        client.post("/sign-in/", {"username": name, "password": "x"}, HTTP_X_FORWARDED_FOR=name) for name in "abc"
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 429]


@pytest.mark.quick
def test_the_admin_has_no_sign_in_page_of_its_own():
    assert Client().post("/admin/login/", {"username": "a", "password": "x"})["Location"] == "/sign-in/"
    assert unquote(Client().get("/admin/", follow=True).redirect_chain[-1][0]) == "/sign-in/?next=/admin/"


@pytest.mark.quick
def test_a_token_is_stored_hashed_and_stops_working_once_revoked(user, visit):
    secret = visit(user).post("/account/", {"name": "till"}, follow=True).text
    secret = re.search(r"lp_[\w-]+", secret)[0]
    token, client = Token.objects.get(user=user), APIClient(HTTP_AUTHORIZATION=f"Bearer {secret}")
    assert secret not in str(vars(token))
    assert client.delete(f"/api/v1/tokens/{token.pk}/").status_code == 204
    assert client.get("/api/v1/tokens/").status_code == 401


@pytest.mark.quick
def test_a_role_change_is_recorded_and_shutting_out_ends_sessions_and_tokens(user, api, visit, cast):
    session, token = visit(user), api(user)
    api(cast.admin).put(f"/api/v1/accounts/{user.pk}/", {"role": "analyst", "is_active": True})
    assert token.get("/api/v1/datasets/").status_code == 200
    event = Event.objects.filter(subject=user.username).first()
    assert (event.actor, event.detail) == (cast.admin.username, "From owner to analyst.")
    api(cast.admin).put(f"/api/v1/accounts/{user.pk}/", {"role": "analyst", "is_active": False})
    assert token.get("/api/v1/datasets/").status_code == 401
    assert not signed_in(session)


@pytest.mark.quick
def test_an_old_accounts_page_changes_only_what_was_touched_on_it(user, visit, cast):
    address, shown = f"/accounts/{user.pk}/", {"shown_role": "owner", "shown_active": "True", "is_active": "on"}
    services.change_access(user=user, role="owner", active=False, by=cast.admin)
    page = visit(cast.admin).post(address, shown | {"role": "analyst"}, follow=True).text
    user.refresh_from_db()
    assert (user.role, user.is_active) == ("analyst", False)
    assert f"{user} is an analyst, and is shut out." in page
    assert "made an analyst meanwhile" in visit(cast.admin).post(address, shown | {"role": "admin"}).text
    assert "is shut out" in visit(cast.admin).post(address, shown | {"role": "owner", "invite": ""}).text


def test_every_change_of_access_is_logged_with_who_made_it(user, visit, cast, site):
    def logged():
        return list(Event.objects.filter(subject=user.username).reverse().values_list("action", "actor"))[1:]

    session, new = visit(user), {"new_password1": "a brand new password", "new_password2": "a brand new password"}
    session.post("/account/", {"name": "till"})
    session.post(f"/account/tokens/{user.tokens.get().pk}/revoke/")
    session.post("/account/", new | {"old_password": PASSWORD})
    Client().post("/password/forgot/", {"email": user.email})
    choose_password(services.invite(user=User.objects.get(pk=user.pk), by=cast.admin), PASSWORD)
    site.run("user", "token", user.username)
    assert logged() == [
        *[("token", user.username)] * 2,
        ("password", user.username),
        ("password", "Someone not signed in"),
        ("password", cast.admin.username),
        ("password", user.username),
        ("token", f"{psutil.Process().username()}, by a command"),
    ]


@pytest.mark.quick
def test_the_last_admin_stays(cast):
    for other in User.objects.filter(role="admin").exclude(pk=cast.admin.pk):
        services.change_access(user=other, role="admin", active=False, by=None)
    with pytest.raises(Refusal, match="only admin"):
        services.change_access(user=cast.admin, role="owner", active=True, by=cast.admin)


def test_costly_calls_are_limited_per_account(user, api, cast, town, settings):
    settings.RATES = settings.RATES | {"scores": (1, 10**9)}
    services.change_access(user=user, role="analyst", active=True, by=None)
    first, second = (api(user).post(f"/api/v1/datasets/{town}/scores/", {"rows": []}) for _ in range(2))
    assert (first.status_code, second.status_code) == (200, 429)
    assert int(second["Retry-After"]) > 0


def test_pages_forbid_foreign_scripts_and_logs_name_the_request(site, caplog):
    reply = Client().get("/nowhere/", HTTP_X_REQUEST_ID="from-the-proxy")
    assert "default-src 'self'" in reply["Content-Security-Policy"]
    assert "script-src" not in reply["Content-Security-Policy"]
    assert reply["X-Request-ID"] == "from-the-proxy"
    assert caplog.records[-1].context == "request=from-the-proxy"


@pytest.mark.quick
@pytest.mark.parametrize("switch", [{"is_active": "on"}, {}])
def test_asking_for_a_new_link_saves_the_row_too(user, visit, cast, switch):
    row = {"shown_role": "owner", "shown_active": "True", "role": "analyst", "invite": ""}
    visit(cast.admin).post(f"/accounts/{user.pk}/", row | switch)
    user.refresh_from_db()
    assert (user.role, user.is_active) == ("analyst", bool(switch))
