"""The database and the broker: private servers, unless DATABASE_URL or REDIS_URL names an existing one."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlencode

from locpromo.errors import Refusal
from locpromo.runtime import outages, postgres
from locpromo.runtime.private_server import PrivateServer
from locpromo.runtime.programs import program
from locpromo.runtime.valkey import Valkey

__all__ = ["broker", "broker_url", "connection_parameters", "database", "database_url", "program", "redis_url"]

CONNECT_SECONDS = 5


def database_url() -> str:
    """Return the database's address, for django-environ."""
    return os.environ.get("DATABASE_URL") or (
        f"postgis://{postgres.ROLE}@:{postgres.PORT}/{postgres.Postgres().socket_path.parent}/{postgres.DATABASE}"
    )


def connection_parameters() -> dict[str, Any]:
    """Return the database's address as libpq's keywords, for psycopg and pg_dump."""
    import environ

    config = environ.Env.db_url_config(database_url(), engine="postgis")
    keywords = {"dbname": "NAME", "user": "USER", "password": "PASSWORD", "host": "HOST", "port": "PORT"}
    return {keyword: config[key] for keyword, key in keywords.items() if config.get(key)} | config.get("OPTIONS", {})


def redis_url() -> str:
    """Return the broker's address, for redis-py."""
    url = os.environ.get("REDIS_URL") or f"unix://{Valkey().socket_path}"
    return _verifying(url) if url.startswith("rediss://") else url


def _verifying(url: str) -> str:
    """Ask for the server's certificate to be checked, which Celery does only when told."""
    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    # Celery's own spelling is CERT_REQUIRED, which redis-py does not take.
    options["ssl_cert_reqs"] = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    options.setdefault("ssl_check_hostname", "false" if options["ssl_cert_reqs"] == "none" else "true")
    return f"{address}?{urlencode(options)}"


def broker_url() -> str:
    """Return the broker's address, for Celery."""
    url = redis_url()
    if url.startswith("unix://"):
        url = url.replace("unix://", "redis+socket://", 1)
        return url.replace("?db=", "?virtual_host=").replace("&db=", "&virtual_host=")
    return url


def database() -> AbstractContextManager[PrivateServer | None]:
    """Have the database running for the length of a `with` block, which is given the server if it is a private one."""
    return _existing_database() if os.environ.get("DATABASE_URL") else postgres.Postgres().in_use()


def broker() -> AbstractContextManager[PrivateServer | None]:
    """Have the broker running for the length of a `with` block, which is given the server if it is a private one."""
    return _existing_broker() if os.environ.get("REDIS_URL") else Valkey().in_use()


def revive_database() -> None:
    """Start the private database again if it has died under a process that uses it."""
    if not os.environ.get("DATABASE_URL"):
        postgres.Postgres().ensure_running()


@contextmanager
def _existing_database() -> Iterator[None]:
    import psycopg

    if not database_url().startswith(("postgres://", "postgresql://", "postgis://")):
        raise Refusal("DATABASE_URL must name a PostgreSQL database, as in postgres://user:password@host:5432/name.")
    try:
        parameters: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS} | connection_parameters()
        with psycopg.connect(**parameters) as connection:
            available = {name for (name,) in connection.execute("SELECT name FROM pg_available_extensions")}
    except (psycopg.Error, ValueError) as error:
        if outages.explain(error) == outages.NO_CONNECTION_LEFT:
            raise Refusal(outages.NO_CONNECTION_LEFT) from error
        raise _unreachable("DATABASE_URL", error) from error
    if missing := sorted({"postgis", "pg_trgm"} - available):
        raise Refusal(
            f"The server at DATABASE_URL lacks {' and '.join(missing)}. Install what is missing there, "
            "or unset DATABASE_URL to use a private server."
        )
    yield


@contextmanager
def _existing_broker() -> Iterator[None]:
    import redis

    try:
        with redis.from_url(
            redis_url(), socket_connect_timeout=CONNECT_SECONDS, socket_timeout=CONNECT_SECONDS
        ) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise Refusal(
                "The certificate of the server at REDIS_URL is not trusted, or is for another host. If an authority of"
                " your own signed it, add ?ssl_ca_certs=/path/to/authority.pem to the address."
            ) from error
        raise _unreachable("REDIS_URL", error) from error
    yield


def _unreachable(variable: str, error: Exception) -> Refusal:
    cause = str(error).partition("\n")[0].rstrip(".")
    return Refusal(f"Cannot use the server at {variable} ({cause}). Correct it, or unset it to use a private server.")
