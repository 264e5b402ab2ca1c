"""Django's mail settings, from EMAIL_URL."""

from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from locpromo.errors import Refusal

DEFAULT_PORTS = {
    "smtp": 25,
    "smtps": 465,
    "smtp+ssl": 465,
    "submissions": 465,
    "smtp+tls": 587,
    "smtp+starttls": 587,
    "submission": 587,
    "submit": 587,
}
LOCAL_BACKENDS = {"filemail": "filebased", "consolemail": "console", "memorymail": "locmem", "dummymail": "dummy"}
IMPLICIT_TLS_PORTS = (465, 2465)
STARTTLS_PORTS = (25, 587, 2525, 2587)
LOOPBACK = ("localhost", "127.0.0.1", "::1")
UNREADABLE = (
    "Cannot read EMAIL_URL. Write it as in smtps://user:password@mail.example.com:465 or"
    " smtp+tls://user:password@mail.example.com:587, with any / ? # or % in the password percent-encoded."
)


def settings_for(address: str) -> dict[str, Any]:
    """Read a mail server's address. Django checks the server's certificate with either kind of TLS."""
    try:
        url = urlsplit(address)
        if url.scheme in LOCAL_BACKENDS:
            return {"EMAIL_BACKEND": f"django.core.mail.backends.{LOCAL_BACKENDS[url.scheme]}.EmailBackend"}
        usual_port = DEFAULT_PORTS[url.scheme]
        port = url.port or (465 if _switch(url, "ssl") else usual_port)
    except (KeyError, ValueError):
        raise Refusal(UNREADABLE) from None
    if not url.hostname or "@" in url.path + url.query + url.fragment:
        raise Refusal(UNREADABLE)
    implicit_tls = _begins_with_tls(url, port)
    return {
        "EMAIL_BACKEND": "django.core.mail.backends.smtp.EmailBackend",
        "EMAIL_HOST": url.hostname,
        "EMAIL_PORT": port,
        "EMAIL_HOST_USER": unquote(url.username or ""),
        "EMAIL_HOST_PASSWORD": unquote(url.password or ""),
        "EMAIL_USE_SSL": implicit_tls,
        "EMAIL_USE_TLS": not implicit_tls and _needs_starttls(url, port),
    }


def _begins_with_tls(url: SplitResult, port: int) -> bool:
    """Say whether to use implicit TLS. Providers say "SSL" or "TLS" for either kind, so a well-known port decides."""
    if port in IMPLICIT_TLS_PORTS + STARTTLS_PORTS:
        return port in IMPLICIT_TLS_PORTS
    return _switch(url, "ssl") or DEFAULT_PORTS[url.scheme] == 465


def _needs_starttls(url: SplitResult, port: int) -> bool:
    if url.scheme != "smtp" or _switch(url, "ssl"):
        return True
    if (asked := _switch(url, "tls")) is not None:
        return asked
    return url.hostname not in LOOPBACK and (port == 587 or bool(url.password))


def _switch(url: SplitResult, name: str) -> bool | None:
    """Read an option such as ?tls=true or ?EMAIL_USE_TLS=1. None if it is not given."""
    for option, value in parse_qsl(url.query.lower()):
        if option in (name, f"use_{name}", f"email_use_{name}"):
            return value in ("1", "true", "yes", "on")
    return None
