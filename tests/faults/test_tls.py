"""Redis, mail and the site itself over TLS, with certificates from an authority of the tests' own."""

import os
import re
import shutil
import ssl
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import replace
from email import message_from_bytes, policy
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import numpy as np
import pytest
import trustme
import urllib3
import zxingcpp
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from playwright.sync_api import sync_playwright

from locpromo.runtime import programs
from tests.faults.cluster import process
from tests.support import Site, eventually, free_port

pytestmark = pytest.mark.faults

HOST = "promo.test"
PASSWORD = "p@ss/w+rd"
# In one transaction, so that the installation's own worker does not see the message first.
SEND_MAIL = """
from django.db import transaction
from apps.outbox import models, services
with transaction.atomic():
    services.send_mail(to=["ada@example.com"], subject="Over TLS", body="Hello")
    services.deliver_due()
    print(models.Message.objects.last().error)
    transaction.set_rollback(True)
"""
ASK_REDIS = """
import os
from celery import Celery
from redis import from_url
from locpromo.runtime import servers
for os.environ["REDIS_URL"] in os.environ["ADDRESSES"].split():
    celery = Celery(broker=servers.broker_url()).connection()
    for connect in (lambda: celery.ensure_connection(max_retries=0), from_url(servers.redis_url()).ping):
        try:
            print("connected" if connect() else "")
        except Exception as error:
            print("refused" if "CERTIFICATE_VERIFY_FAILED" in str(error) else repr(error))
"""
NGINX = """
user root root; daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {certificate}; ssl_certificate_key {certificate};
        {documented}
    }}
}}
"""
PIXELS = """image => {
    const canvas = new OffscreenCanvas(400, 400).getContext("2d");
    canvas.drawImage(image, 0, 0, 400, 400);
    return [...canvas.getImageData(0, 0, 400, 400).data.filter((_, index) => index % 4 === 0)].join();
}"""


@pytest.fixture(scope="module")
def tls(short_folder):
    """A certificate for localhost and `HOST`, and not for 127.0.0.1."""
    folder, authority = short_folder(), trustme.CA()
    certificate, context = authority.issue_cert("localhost", HOST), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    authority.cert_pem.write_to_path(folder / "authority.pem")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return SimpleNamespace(authority=folder / "authority.pem", certificate=folder / "server.pem", context=context)


def test_celery_and_the_other_redis_clients_check_the_certificate(tls, tmp_path):
    port = free_port()
    command = [programs.program("valkey-server"), "--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port)]
    command += ["--tls-cert-file", tls.certificate, "--tls-key-file", tls.certificate, "--tls-auth-clients", "no"]
    trusting = f"?ssl_ca_certs={tls.authority}"
    addresses = [f"rediss://localhost:{port}/0", f"rediss://127.0.0.1:{port}/0{trusting}"]
    addresses.append(addresses[0] + trusting)
    with process(command, {}, tmp_path / "redis.log"):
        eventually(lambda: "Ready to accept" in (tmp_path / "redis.log").read_text())
        env = Site(tmp_path, settings={"ADDRESSES": " ".join(addresses)}).env
        answers = subprocess.check_output([sys.executable, "-c", ASK_REDIS], env=env, text=True)
    assert answers.splitlines() == ["refused"] * 4 + ["connected"] * 2


@contextmanager
def mail_server(**options):
    """One that asks for a password. Yields its port and what it has received."""
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.append((session.authenticated, message_from_bytes(envelope.content)["Subject"]))
            return "250 OK"

    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"ada", PASSWORD.encode()), handled=False)

    server = Controller(Handler(), "127.0.0.1", free_port(), authenticator=check, **options)
    server.start()
    try:
        yield server.port, received
    finally:
        server.stop()


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize(("scheme", "trusted"), [("smtps", True), ("smtp+tls", True), ("smtps", False)])
def test_mail_goes_over_tls_with_a_password_to_a_trusted_server_only(rig, tls, scheme, trusted):
    implicit = {"ssl_context": tls.context, "auth_require_tls": False}  # it knows only of STARTTLS
    starttls = {"tls_context": tls.context, "require_starttls": True}
    with mail_server(**implicit if scheme == "smtps" else starttls) as (port, received):
        settings = {"EMAIL_URL": f"{scheme}://ada:{quote(PASSWORD, safe='')}@localhost:{port}"}
        settings |= {"SSL_CERT_FILE": str(tls.authority)} if trusted else {}
        error = replace(rig, settings=settings).run("manage", "shell", "--no-imports", "-c", SEND_MAIL)
    assert received == ([(True, "Over TLS")] if trusted else [])
    assert ("CERTIFICATE_VERIFY_FAILED" in error) != trusted


@pytest.fixture
def browser():
    """A Chromium that finds the site's host on this machine."""
    if not (program := shutil.which("chromium")) and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[f"--host-resolver-rules=MAP {HOST} 127.0.0.1"])


@pytest.fixture
def public(rig, tls, tmp_path):
    """A second web server of the installation's, at an https address behind nginx."""
    host = f"{HOST}:{(port := free_port())}"
    web = replace(rig, port=free_port(), settings={"LOCPROMO_URL": f"https://{host}"})
    manual = (Path(__file__).parents[2] / "docs/operating.md").read_text()
    documented = re.search(r"`server` block:(.*?\n    })", manual, re.DOTALL)[1].replace("8000", str(web.port))
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, certificate=tls.certificate, documented=documented))
    nginx = [programs.prefix(("nginx",)) / "sbin/nginx", "-e", "stderr", "-p", tmp_path, "-c", tmp_path / "nginx.conf"]
    with (
        process([sys.executable, "-m", "locpromo", "serve", "web", "--supervised"], web.env, tmp_path / "web.log"),
        process(nginx, {}, tmp_path / "nginx.log"),
        urllib3.HTTPSConnectionPool("127.0.0.1", port, ca_certs=tls.authority, server_hostname=HOST) as client,
    ):

        def request(method, path, **body):
            headers = {"Host": host, "Authorization": f"Bearer {rig.token}"}
            return client.request(method, path, headers=headers, retries=False, **body)

        def answers():
            with suppress(urllib3.exceptions.HTTPError):
                return request("GET", "/healthz").status == 200

        eventually(answers, 60)
        yield SimpleNamespace(host=host, url=f"https://{host}", web=web, request=request)


def test_a_site_behind_a_tls_proxy_works_and_gives_out_its_https_address(rig, public, browser):
    assert public.request("GET", "/sign-in/").headers["Strict-Transport-Security"] == "max-age=31536000"
    over_http = public.web.fetch("GET", "/datasets/", {"Host": public.host})
    assert over_http.headers["Location"] == f"{public.url}/datasets/"

    account = {"username": "proxied", "role": "admin", "email": "proxied@example.com"}
    assert public.request("POST", "/api/v1/accounts/", json=account).status == 201
    (mail,) = eventually(lambda: [m for p in rig.home.glob("mail/*") if b"proxied@" in (m := p.read_bytes())])
    link = re.search(r"http\S+/password/\S+", message_from_bytes(mail, policy=policy.default).get_content())[0]
    assert link.startswith(f"{public.url}/")

    launch = f"venues/{rig.busiest_venue().id}/launch/?pool=everyone&k=1"
    plan = eventually(lambda: rig.request("GET", launch).json().get("plan"))
    campaign = rig.request("POST", launch, json={"plan": plan, "offer": "A free tea"}).json()["id"]
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.goto(link)
        for field in page.locator("input[type=password]").all():
            field.fill("a long and rare phrase")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        context.clear_cookies()
        page.goto(cards := f"{public.url}/campaigns/{campaign}/cards/")
        page.fill("[name=username]", "proxied")
        page.fill("[name=password]", "a long and rare phrase")
        page.keyboard.press("Enter")
        page.wait_for_url(cards)
        assert {cookie["name"]: cookie["secure"] for cookie in context.cookies()}["sessionid"]
        pixels = np.array(page.locator(".voucher img").first.evaluate(PIXELS).split(","), np.uint8)
        address = zxingcpp.read_barcode(pixels.reshape(400, 400)).text
    assert address.startswith(f"{public.url}/o/")
    assert b"A free tea" in public.request("GET", address.removeprefix(public.url)).data
    rig.request("POST", f"campaigns/{campaign}/end/")
