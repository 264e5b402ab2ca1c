"""Starting gunicorn."""

import hashlib
import logging
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.staticfiles import finders
from django.core.management import call_command
from django.db import connections
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from apps.operations import health
from apps.operations.periodic import run_periodically
from apps.training.serving import keep_warm
from locpromo import storage

UNUSED_STATIC_FILES = ["*.map", "*.md", "datasets", "templates", "widgetbundle.js", "redoc", "gis", "rest_framework"]
OPTIONS = {
    "worker_class": "apps.operations.webserver.worker.Worker",
    "workers": 2,
    "threads": 64,  # they wait for clients, and take turns to run Django
    "worker_connections": 400,  # well within the usual limit of 1,024 descriptors
    "limit_request_line": 0,  # the worker has one limit for the whole head
    "limit_request_field_size": 2**20,
    "sendfile": False,  # which would get round the worker's timeout
    "preload_app": True,
    "graceful_timeout": 5,
    "control_socket_disable": True,
}


class Server(BaseApplication):
    def load_config(self) -> None:
        host = f"[{settings.HOST}]" if ":" in settings.HOST else settings.HOST
        options = OPTIONS | {"bind": f"{host}:{settings.PORT}", "post_worker_init": _start_periodic_tasks}
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from locpromo.wsgi import application

        # Through the product's own handler, which keeps people's ids out of the log.
        gunicorn_log = logging.getLogger("gunicorn.error")
        gunicorn_log.handlers, gunicorn_log.propagate = [], True
        get_resolver().check()  # imports every view, once, before the fork
        return application


def run() -> None:
    """Serve the pages and the API until the process is stopped."""
    _collect_static_files()
    settings.WHITENOISE_USE_FINDERS = False
    connections.close_all()
    Server().run()


def _start_periodic_tasks(worker: Any) -> None:
    def keep_models_warm() -> None:
        keep_warm(refresh_overlays=True)

    run_periodically(keep_models_warm, settings.JOB_TIMEOUT / 6)
    run_periodically(storage.sweep, settings.JOB_TIMEOUT / 2)
    run_periodically(worker.wsgi.close_idle_connections, settings.JOB_TIMEOUT / 6)
    run_periodically(health.report_trouble, health.HEARTBEAT_SECONDS)


def _collect_static_files() -> None:
    """Collect and compress the static files, but only if one has changed, since it takes seconds."""
    paths = [Path(storage.path(name)) for finder in finders.get_finders() for name, storage in finder.list([])]
    state = hashlib.sha256(repr(sorted((str(path), path.stat().st_mtime_ns) for path in paths)).encode()).hexdigest()
    stamp = Path(settings.STATIC_ROOT) / ".stamp"  # among the files, so that it goes when they do
    if not stamp.exists() or stamp.read_text() != state:
        call_command("collectstatic", interactive=False, clear=True, verbosity=0, ignore=UNUSED_STATIC_FILES)
        stamp.write_text(state)
