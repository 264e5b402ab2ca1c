"""Holding trainings back in tests."""

from contextlib import ExitStack, contextmanager

from apps.jobs import broker, job_lock
from apps.jobs.models import Job
from apps.training.models import MODELS_LANE
from tests.support import eventually


@contextmanager
def trainings_held_back(dataset):
    """Stand in the data set's lane, as a long training would, so that its other trainings and rebuilds wait."""
    lane = MODELS_LANE.format(dataset=dataset)
    with ExitStack() as stack:
        eventually(lambda: stack.enter_context(job_lock.try_lane(lane)))
        yield
    for job in Job.objects.filter(lane=lane, status="queued").reverse():
        broker.send(job.pk, job.queue)
