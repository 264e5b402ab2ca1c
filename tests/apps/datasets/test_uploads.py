"""Uploads that wait: through an erasure, and on pages that are out of date."""

import gzip
import io
import json
import re
from datetime import timedelta

import polars as pl
import pytest
from django.utils import timezone

from apps.datasets import services, uploads
from apps.datasets.jobs import import_files, start_upload
from apps.datasets.loading import load_tables
from apps.datasets.models import Dataset, Upload
from apps.datasets.services import add_tables
from apps.jobs import job_lock
from apps.jobs.models import Job
from apps.jobs.services import recover_lost_jobs
from apps.privacy.services import erase_id
from locpromo.intake.tables import Tables
from tests.searching import content_of
from tests.support import eventually
from tests.towns import succeeded
from tests.uploading import as_file, uploaded, visits


def saved_as(kind, text):
    frame, file = pl.read_csv(text.encode(), infer_schema=False), io.BytesIO()
    if kind in ("excel", "parquet"):
        getattr(frame, f"write_{kind}")(file)
        return file.getvalue()
    return {
        "csv": text.replace("\n", "\r\n").encode(),
        "gzip": gzip.compress(text.encode()),
        "json": json.dumps(frame.to_dicts()).encode(),
    }[kind]


def stored_content(upload):
    return b"".join(content_of(source.path) for source in uploads.all_sources(Upload.objects.get(pk=upload.pk)))


def test_waiting_uploads_lose_the_erased_person_and_import_the_rest(name, cast):
    dataset, _ = add_tables(name=name, tables=Tables())
    waiting = {
        kind: uploads.save_upload(
            name=name, files=[as_file("a", saved_as(kind, visits(f"gone-{name}", f"{kind}-{name}")))]
        )
        for kind in ("csv", "gzip", "json", "excel", "parquet")
    }
    erase_id(dataset=dataset, user_id=f"gone-{name}", user=None)
    for kind, upload in waiting.items():
        assert re.findall(rf"\w+(?=-{name})", stored_content(upload).decode()) == [kind]
        succeeded(start_upload(upload=upload, user=cast.analyst))
    dataset.refresh_from_db()
    assert load_tables(dataset).checkins["user_id"].to_list() == [f"{kind}-{name}" for kind in waiting]


@pytest.mark.parametrize("ending", [{"cancelling": True}, {"foreground": True}, {"attempts": 9}])
def test_an_upload_is_cleaned_when_the_import_that_ran_through_an_erasure_ends_undone(name, ending):
    dataset, _ = add_tables(name=name, tables=Tables())
    upload = uploads.save_upload(name=name, files=[as_file("a", visits(f"gone-{name}", f"stays-{name}"))])
    job = Job.objects.create(kind=import_files.name, status="running", dataset=dataset, **ending)
    Upload.objects.filter(pk=upload.pk).update(job=job)
    with job_lock.try_job(job.pk):
        erase_id(dataset=dataset, user_id=f"gone-{name}", user=None)
        assert b"gone-" in stored_content(upload)
    Job.objects.filter(pk=job.pk).update(signalled_at=timezone.now() - timedelta(seconds=10))
    recover_lost_jobs()
    eventually(lambda: Upload.objects.get(pk=upload.pk).token != upload.token)
    assert re.findall(rf"\w+(?=-{name})", stored_content(upload).decode()) == ["stays"]


def test_a_venue_with_the_erased_persons_number_keeps_its_rows(name):
    dataset, _ = add_tables(name=name, tables=Tables())
    upload = uploads.save_upload(name=name, files=[as_file("a", visits("9017", "9018", venue="9017"))])
    erase_id(dataset=dataset, user_id="9017", user=None)
    assert stored_content(upload).decode().splitlines()[1:] == ["", "9018,9017,2024-03-01T10:01:00Z,39.7,-105"]


def test_an_upload_that_needs_the_persons_row_still_imports_whole(name, cast):
    dataset, _ = add_tables(name=name, tables=Tables())
    rows = visits(f"gone-{name}") + f"stays-{name},v1,2024-03-02T10:00Z,,\n"  # only the first row places the venue
    upload = uploads.save_upload(name=name, files=[as_file("a", rows)])
    erase_id(dataset=dataset, user_id=f"gone-{name}", user=None)
    added = succeeded(start_upload(upload=upload, user=cast.analyst)).result["details"]["added"]
    assert (added["checkins"], added["erased_rows"]) == (1, 1)


@pytest.mark.quick
def test_the_preview_objects_to_venues_alone_under_a_new_name(name, visit, cast):
    page = visit(cast.analyst)
    review = uploaded(page, name, a="venue_id,lat,lon\nv,39.7,-105\n")
    assert "A new one needs check-ins" in page.get(review).text
    add_tables(name=name, tables=Tables())
    assert "The files can be read" in page.get(review).text


@pytest.mark.quick
def test_the_review_form_shows_a_problem_at_the_field_that_mends_it(name, visit, cast):
    page = visit(cast.analyst)
    review = uploaded(page, name, a=visits(f"a-{name}").replace("user_id", "zzz"))
    assert list(page.post(review, {"role-0": "checkins"}).context["form"].errors) == ["checkins.user_id"]
    choices = {"role-0": "checkins", "checkins.user_id": "=zzz", "separator": "comma"}
    assert list(page.post(review, choices | {"encoding": "none"}).context["form"].errors) == ["encoding"]
    assert "The files can be read" in page.post(review, choices).text
    assert re.findall(r'value="([^"]+)" selected', page.get(review).text) == ["checkins", "comma", "=zzz"]


@pytest.mark.quick
@pytest.mark.parametrize(("typed", "field"), [("a/b", "name"), ("", "name"), ("fine", "files")])
def test_the_upload_form_names_the_field_that_is_wrong(visit, cast, typed, field):
    files = [as_file("a", visits("a"))] if field == "name" else []
    reply = visit(cast.analyst).post("/upload/", {"name": typed, "files": files}, headers={"X-Form-Script": "1"})
    assert (reply.status_code, list(reply.json()["fields"])) == (400, [field])


@pytest.mark.quick
def test_an_import_that_differs_from_its_preview_is_shown_first(name, visit, cast):
    page = visit(cast.analyst)
    review = uploaded(page, name, a=visits(f"a-{name}"))
    form = {"role-0": "checkins", "import": "", "shown": page.get(review).context["shown"]}
    reply = page.post(review, form | {"timezone": "Asia/Tokyo"})
    assert "the preview was out of date" in reply.text
    job = succeeded({"id": page.post(review, form).url.split("/")[-2]})  # the other tab's zone plays no part
    assert not job.parameters["options"]["timezone"]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("action", "words", "address"),
    [("import", "imported already", "/jobs/"), ("discard", "were discarded", "/upload/")],
)
def test_back_to_an_upload_that_is_gone_says_what_became_of_it(name, visit, cast, action, words, address):
    page = visit(cast.analyst)
    review, form = uploaded(page, name, a=visits(f"a-{name}")), {"role-0": "checkins", action: ""}
    reply = page.post(review, form)
    if action == "import":
        succeeded({"id": reply.url.split("/")[-2]})
    for again in (page.get(review, follow=True), page.post(review, form, follow=True)):
        assert (again.status_code, words in again.text) == (200, True)
        assert again.request["PATH_INFO"].startswith(address)


@pytest.mark.quick
def test_delete_asks_again_for_a_mistyped_name_and_spares_a_newer_data_set(name, visit, cast):
    page, path = visit(cast.analyst), f"/datasets/{name}/delete/"
    first, _ = add_tables(name=name, tables=Tables())
    form = {"name": name, "shown": first.pk}
    reply = page.post(path, form | {"name": "oops"})
    assert (reply.status_code, 'value="oops"' in reply.text, "nothing was deleted" in reply.text) == (400, True, True)
    services.delete(first, None)
    assert "deleted already" in page.post(path, form, follow=True).text
    add_tables(name=name, tables=Tables())
    assert "made anew meanwhile" in page.post(path, form).text
    assert Dataset.objects.filter(name=name).exists()
