"""What stands between the web server's threads and Django."""

from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler

from apps.operations import health
from apps.operations.webserver import request_body
from apps.operations.webserver.connection_slots import ConnectionSlots
from apps.operations.webserver.middleware import OUTAGE
from locpromo.runtime import outages

REQUESTS_AT_ONCE = 6  # in each process. Each has a database connection.


class WebApplication(WSGIHandler):
    """Runs a few requests at a time. One that waits for its client holds neither a turn nor a connection."""

    def __init__(self) -> None:
        super().__init__()
        self.slots = ConnectionSlots(REQUESTS_AT_ONCE)

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Any:
        request_body.replace_wsgi_input(environ, waiting=self.slots.given_up)
        with self.slots.held():
            response = super().__call__(environ, start_response)
        # Health asks the database itself, and so knows the moment that it is back.
        if OUTAGE in environ and environ[OUTAGE] != outages.DATABASE_AWAY:
            health.note_failed_request(environ[OUTAGE])
        return response

    def close_idle_connections(self) -> None:
        """Close the database connections that no request has used lately."""
        self.slots.close_idle(settings.JOB_TIMEOUT / 2)
