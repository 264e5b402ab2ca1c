"""Limits on how often one account or address may do something costly. They are counted in Redis, across machines."""

import hashlib
import time

from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest
from redis import RedisError
from rest_framework.throttling import BaseThrottle

from locpromo.errors import TryAgain


class TooOften(TryAgain):
    """A rate limit has been reached."""

    status = 429

    def __init__(self, seconds: int) -> None:
        wait = f"{seconds} seconds" if seconds < 120 else f"{round(seconds / 60)} minutes"
        super().__init__(f"That was too many requests in a short time. Try again in {wait}.", seconds)


def spend(rate: str, who: object, amount: int = 1) -> None:
    """Count against one of `settings.RATES`, and refuse past it. With an amount of 0, refuse if nothing is left.

    Nothing is counted while Redis is down: serving matters more.
    """
    limit, window = settings.RATES[rate]
    period, elapsed = divmod(int(time.time()), window)
    key = "rate:" + hashlib.sha256(f"{rate}:{period}:{who}".encode()).hexdigest()[:32]
    try:
        cache.add(key, 0, timeout=window + 60)
        spent = cache.incr(key, amount)
    except (RedisError, ValueError):
        return
    if spent + (not amount) > limit:
        raise TooOften(window - elapsed)


def client_address(request: HttpRequest) -> str:
    """Return the client's IP address, trusting X-Forwarded-For only as far as LOCPROMO_PROXIES says."""
    return BaseThrottle().get_ident(request) or ""  # type: ignore[arg-type]
