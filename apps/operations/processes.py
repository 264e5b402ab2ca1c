"""The four long-running processes. `up` starts them all; on several machines each is a command of its own."""

import hashlib
import logging
import os
import socket
from pathlib import Path
from typing import Any

from celery.signals import task_prerun
from django.conf import settings
from django.contrib.staticfiles import finders
from django.core.management import call_command
from django.db import connections

from apps.jobs.models import Queue
from apps.operations import health
from apps.operations.chores import keep_doing
from locpromo import storage
from locpromo.runtime import tuning

UNUSED_STATIC_FILES = ["*.map", "*.md", "datasets", "templates", "widgetbundle.js", "redoc", "gis", "rest_framework"]
WEB_OPTIONS = {
    "worker_class": "apps.operations.web_worker.Worker",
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
LONG_JOBS_AT_ONCE = 2
QUICK_JOBS_AT_ONCE = 3


def log_work() -> None:
    """Long-running processes log each job. Commands stay quiet."""
    logging.getLogger("apps").setLevel(logging.INFO)


def web() -> None:
    from django.urls import get_resolver
    from gunicorn.app.base import BaseApplication

    class Server(BaseApplication):
        def load_config(self) -> None:
            host = f"[{settings.HOST}]" if ":" in settings.HOST else settings.HOST
            options = WEB_OPTIONS | {"bind": f"{host}:{settings.PORT}", "post_worker_init": _start_chores}
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            from locpromo.wsgi import application

            # Through the product's own handler, which keeps people's ids out of the log.
            gunicorn_log = logging.getLogger("gunicorn.error")
            gunicorn_log.handlers, gunicorn_log.propagate = [], True
            get_resolver().check()  # imports every view, once, before the fork
            return application

    _collect_static_files()
    settings.WHITENOISE_USE_FINDERS = False
    connections.close_all()
    Server().run()


def worker(queue: Queue) -> None:
    app = _celery()
    name = f"{queue}-{os.getpid()}@{socket.gethostname()}"
    options = ["--hostname", name, "--without-gossip", "--without-mingle", "--without-heartbeat"]
    # Other workers ask a long one for help through a queue of its own.
    options += ["--queues", queue if queue == Queue.QUICK else f"{queue},{name}"]
    if queue == Queue.QUICK:
        tuning.reuse_memory()
        # Threads share one loaded model, and its kernels release the GIL.
        options += ["--pool", "threads", "--concurrency", str(QUICK_JOBS_AT_ONCE), "--prefetch-multiplier", "0"]
    else:
        # So that training never slows a page or a plan. Not before a task, or `up` would wait for a starved start.
        task_prerun.connect(lambda **_: tuning.give_way(), weak=False)
        options += ["--concurrency", str(LONG_JOBS_AT_ONCE), "--max-memory-per-child", str(2**20)]
    app.worker_main(["--quiet", "worker", *options])


def scheduler() -> None:
    _celery().start(["--quiet", "beat"])


def _celery() -> Any:
    from locpromo.celery import app

    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks import every view, and the web server runs them anyway
    return app


def _start_chores(worker: Any) -> None:
    from apps.training.serving import keep_warm

    def keep_serving() -> None:
        keep_warm(refresh_overlays=True)

    keep_doing(keep_serving, settings.JOB_TIMEOUT / 6)
    keep_doing(storage.sweep, settings.JOB_TIMEOUT / 2)
    keep_doing(worker.wsgi.close_idle_connections, settings.JOB_TIMEOUT / 6)
    keep_doing(health.report_trouble, health.PULSE_SECONDS)


def _collect_static_files() -> None:
    """Compressing takes seconds, so it is done only when a file has changed."""
    paths = [Path(storage.path(name)) for finder in finders.get_finders() for name, storage in finder.list([])]
    state = hashlib.sha256(repr(sorted((str(path), path.stat().st_mtime_ns) for path in paths)).encode()).hexdigest()
    stamp = Path(settings.STATIC_ROOT) / ".stamp"  # among the files, so that it goes when they do
    if not stamp.exists() or stamp.read_text() != state:
        call_command("collectstatic", interactive=False, clear=True, verbosity=0, ignore=UNUSED_STATIC_FILES)
        stamp.write_text(state)
