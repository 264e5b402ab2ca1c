from django.dispatch import Signal

from apps.jobs.models import Job

# Sent once, with `job`, when a job is done, has failed or was cancelled.
job_ended = Signal()


def announce_end(job_id: int) -> None:
    """Send `job_ended`, unless the job has been deleted."""
    if job := Job.objects.filter(pk=job_id).first():
        job_ended.send_robust(Job, job=job)
