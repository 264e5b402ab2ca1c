import getpass

import pytest
from django.core.management import call_command

from apps.audit.models import Event
from apps.datasets.models import Upload
from apps.jobs.models import Job
from apps.operations.orphans import referenced_keys

pytestmark = pytest.mark.quick


def test_the_sweep_knows_the_keys_that_the_models_use(town):
    upload = Upload.objects.create(dataset_name="town", file_names=[], roles=[])
    job = Job.objects.create(file="jobs/1-export.zip")
    assert {town.runs.first().folder, upload.folder, job.file.name} <= referenced_keys()


def test_djangos_own_account_commands_are_audited(name, monkeypatch):
    call_command("createsuperuser", username=name, email="", interactive=False)
    monkeypatch.setattr(getpass, "getpass", lambda prompt: "a long walk to the river")
    call_command("changepassword", name)
    events = Event.objects.filter(subject=name).reverse().values_list("action", "detail")
    assert list(events) == [("role", "Added as admin."), ("password", "Got a new password.")]
