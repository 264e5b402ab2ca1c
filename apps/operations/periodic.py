import logging
import threading
import time
from collections.abc import Callable

from django.db import connections
from redis import RedisError

from locpromo.runtime import outages

logger = logging.getLogger(__name__)


def run_periodically(task: Callable[[], None], seconds: float) -> None:
    """Call `task` for ever in a background thread. It is for what each process must do itself, which no queue can."""

    def repeat() -> None:
        while True:
            try:
                task()
            except RedisError:
                pass  # Celery logs that the broker is down
            except Exception as error:
                outage = outages.explain(error)
                logger.warning("%s failed. %s", task.__name__, outage or "", exc_info=not outage)
            finally:
                connections.close_all()
            time.sleep(seconds)

    threading.Thread(target=repeat, daemon=True).start()
