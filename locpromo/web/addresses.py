from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings


def has_public_address() -> bool:
    """Whether the site's address can mean anything to another device, such as a customer's phone."""
    host = urlsplit(settings.PUBLIC_URL).hostname or ""
    with suppress(ValueError):
        return not (ip_address(host).is_loopback or ip_address(host).is_unspecified)
    return host != "localhost"
