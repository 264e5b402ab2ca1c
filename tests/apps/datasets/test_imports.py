import csv
import io
import json
import zipfile
from datetime import date
from importlib import import_module

import polars as pl
import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.utils import timezone

from apps.audit.models import Event
from apps.datasets.jobs import import_files
from apps.datasets.loading import load_tables
from apps.datasets.models import Dataset, Upload
from apps.datasets.services import add_tables
from apps.jobs.models import Job
from locpromo.cli.data import as_flags
from tests.support import eventually
from tests.towns import finished, succeeded, tables
from tests.uploading import download, imported

VENUES = "venue_id,lat,lon,name\nv1,39.7,-105,=SUM(A1)\nv2,39.8,-105,Two\n"
CHECKINS = "user_id,venue_id,time\n" + "".join(f"u{n},v{n % 2 + 1},2024-03-{n + 10}T10:00:00Z\n" for n in range(12))


def send(client, name, **fields):
    files = {role: SimpleUploadedFile(f"{role}.csv", fields.pop(role).encode()) for role in ("checkins", "venues")}
    return client.post(f"/api/v1/datasets/{name}/imports/", files | fields, format="multipart")


def test_a_worker_imports_an_upload_and_deletes_its_files(api, cast, name, settings):
    reply = send(api(cast.analyst), name, checkins=CHECKINS, venues=VENUES)
    assert reply.status_code == 202
    job = succeeded(reply.json())
    assert api(cast.analyst).get(f"/api/v1/datasets/{name}/").json()["checkins"] == 12
    assert not (settings.MEDIA_ROOT / "uploads" / job.parameters["upload"]).exists()
    assert Event.objects.get(subject=name, action="import").actor == cast.analyst.username


@pytest.mark.quick
def test_a_bad_row_is_set_aside_with_its_line(api, cast, name):
    job = succeeded(send(api(cast.analyst), name, checkins=CHECKINS + "=u,v1,soon\n", venues=VENUES).json())
    assert sum(job.result["details"]["set_aside"].values()) == 1
    assert "checkins.csv, line 14" in job.result["notes"][-1]
    row = pl.read_csv(download(api(cast.analyst), job))["row"].item()
    assert (row, next(csv.reader([row]))) == ('"=u",v1,soon', ["=u", "v1", "soon"])


@pytest.mark.quick
def test_a_bad_file_fails_with_its_cause_and_changes_nothing(api, cast, name):
    job = finished(send(api(cast.analyst), name, checkins="user_id,venue_id\nu,v1\n", venues=VENUES).json())
    assert (job.status, job.traceback) == ("failed", "")
    assert "checkins.csv" in job.error
    assert "time" in job.error
    assert not Dataset.objects.filter(name=name).exists()


@pytest.mark.parametrize(
    ("checkins", "advice", "option", "flag"),
    [
        ("user_id,venue_id\nu,v1\n", "Choose the column.", "columns.checkins.time", "--column checkins.time=NAME"),
        ("user_id,venue_id,time\nu,v1,01/02/2024 10:00\n", "Choose the date order.", "date_order", "--date-order"),
    ],
)
def test_only_the_command_words_advice_with_flags(api, visit, cast, name, checkins, advice, option, flag):
    job = imported(api(cast.analyst), name, checkins=checkins, venues=VENUES)
    reply = api(cast.analyst).get(f"/api/v1/jobs/{job.pk}/").json()
    assert (reply["error"].endswith(advice), reply["error_options"]) == (True, [option])
    assert flag in as_flags(reply["error_options"])
    eventually(lambda: advice in visit(cast.admin).get("/status/").text)  # the alert follows the job's end
    for path in (job.get_absolute_url(), f"/upload/{job.parameters['upload']}/", "/status/"):
        page = visit(cast.admin).get(path).text
        assert advice in page
        assert flag not in page


@pytest.mark.quick
def test_an_upgrade_takes_quoted_rows_and_flags_out_of_older_errors(database):
    error = "a.csv, line 2 (“anna,v,1/2/24”): it reads both ways. Choose the date order (--date-order dmy or mdy)."
    job = Job.objects.create(kind="datasets.import_files", status="failed", error=error, finished_at=timezone.now())
    with transaction.atomic():
        import_module("apps.datasets.migrations.0004_links_and_private_venues").reword_old_imports(apps, None)
        assert Job.objects.get(pk=job.pk).error == "a.csv, line 2: it reads both ways. Choose the date order."
        transaction.set_rollback(True)
    job.delete()


@pytest.mark.quick
def test_a_note_names_the_option_that_it_speaks_of(api, cast, name):
    job = succeeded(imported(api(cast.analyst), name, checkins=CHECKINS.replace("Z", ""), venues=VENUES))
    outcome = import_files.outcome_of(job)
    assert (outcome.details.options, "local time" in outcome.notes[-1]) == (["timezone"], True)


@pytest.mark.quick
def test_exporting_again_gives_the_same_job_until_the_data_changes(visit, cast, name):
    page, path = visit(cast.analyst), f"/datasets/{name}/export/"
    add_tables(name=name, tables=tables(friendships=[("a", "b")]))
    first = page.post(path).url
    succeeded({"id": first.split("/")[-2]})
    assert page.post(path).url == first
    add_tables(name=name, tables=tables(friendships=[("a", "c")]))
    assert page.post(path).url != first


@pytest.mark.quick
def test_a_preview_stores_nothing(api, cast, name):
    columns = json.dumps({"checkins": {"user_id": "zzz"}})
    reply = send(
        api(cast.analyst),
        name,
        checkins=CHECKINS.replace("user_id", "zzz"),
        venues=VENUES,
        preview=True,
        columns=columns,
    )
    assert reply.json()["problem"] is None
    assert reply.json()["checkins"][0]["user_id"] == "u0"
    assert not Upload.objects.filter(dataset_name=name).exists()
    assert not Dataset.objects.filter(name=name).exists()


@pytest.mark.quick
def test_an_export_for_programs_is_plain_csv(api, cast, name):
    client = api(cast.analyst)
    succeeded(send(client, name, checkins=CHECKINS, venues=VENUES).json())
    job = succeeded(client.post(f"/api/v1/datasets/{name}/exports/").json())
    assert ",=SUM(A1)," in zipfile.ZipFile(io.BytesIO(download(client, job))).read("venues.csv").decode()


@pytest.mark.quick
def test_the_pages_export_runs_no_formula_and_adds_nothing_when_it_comes_back(api, visit, cast, name):
    people = ["+33612345678", "@anna", "'+33612345678", "'tis", "=1+1", "007"]
    rows = tables(
        [(user_id, "-v", "2024-01-01T00:00:00.25Z") for user_id in people],
        [("-v", 40.712345678901234, -74.0, "@Home", ["-a", "'+b"])],
        [(people[0], people[1])],
    )
    dataset, client = add_tables(name=name, tables=rows)[0], api(cast.analyst)
    visit(cast.analyst).post(f"/datasets/{name}/export/")
    content = download(client, succeeded(dataset.jobs.get()))
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert archive.namelist() == ["checkins.xlsx", "friendships.xlsx", "venues.xlsx"]
    assert pl.read_excel(archive.read("checkins.xlsx"))["user_id"].to_list() == people
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(archive.read("checkins.xlsx"))).read("xl/worksheets/sheet1.xml")
    assert not any(succeeded(imported(client, name, checkins=content)).result["details"]["added"].values())


@pytest.mark.quick
def test_apostrophes_come_off_an_older_export_and_stay_on_a_new_id(api, cast, name):
    rows = tables([(f"+{name}", "v", "2024-01-01T00:00Z")], [("v", 40.7, -74.0, f"@{name}", ["-a"])])
    dataset, client = add_tables(name=name, tables=rows)[0], api(cast.analyst)
    older = {
        "checkins": f"user_id,venue_id,time\n'+{name},v,2024-01-01T00:00:00Z\n",
        "venues": f"venue_id,lat,lon,name,categories\nv,40.7,-74.0,'@{name},'-a\n",
    }
    assert not any(succeeded(imported(client, name, **older)).result["details"]["added"].values())
    succeeded(imported(client, name, checkins=older["checkins"].replace("'+", "'=")))
    dataset.refresh_from_db()
    assert load_tables(dataset).checkins["user_id"].to_list() == [f"+{name}", f"'={name}"]


@pytest.mark.quick
def test_a_stray_check_in_of_today_leaves_the_warning_about_old_data(name):
    old = [(f"u{day % 5}", "v", f"2013-03-{day:02}T10:00Z") for day in range(1, 29)]
    rows = tables([*old, ("u1", "v", timezone.now().isoformat())], [("v", 1, 1, "V", [])])
    assert add_tables(name=name, tables=rows, generated=True)[0].ended_on == date(2013, 3, 28)
    assert Event.objects.get(subject=name).detail == "Generated an invented city."


@pytest.mark.quick
def test_an_exported_zip_imports_as_the_same_data(api, cast, town, name):
    client = api(cast.analyst)
    archive = download(client, succeeded(client.post(f"/api/v1/datasets/{town.name}/exports/").json()))
    files = {"checkins": SimpleUploadedFile("export.zip", archive)}
    succeeded(client.post(f"/api/v1/datasets/{name}/imports/", files, format="multipart").json())
    copy, original = load_tables(Dataset.objects.get(name=name)), load_tables(town)
    assert copy.checkins.equals(original.checkins)
    assert copy.venues.equals(original.venues)
    assert len(copy.friendships) == len(original.friendships)


@pytest.mark.quick
def test_the_copy_offered_before_deleting_imports_as_the_same_data(api, visit, cast, name):
    rows = tables([("+u1", "=v", "2024-01-01T00:00Z")], [("=v", 40.7, -74.0, "@Home", ["-a", "b|c"])], [("+u1", "-u2")])
    dataset, client = add_tables(name=name, tables=rows)[0], api(cast.analyst)
    visit(cast.analyst).post(f"/datasets/{name}/export/", {"exact": ""})
    files = {"checkins": SimpleUploadedFile("export.zip", download(client, succeeded(dataset.jobs.get())))}
    succeeded(client.post(f"/api/v1/datasets/{name}-again/imports/", files, format="multipart").json())
    again = load_tables(Dataset.objects.get(name=f"{name}-again"))
    assert all(table.equals(getattr(again, role)) for role, table in vars(load_tables(dataset)).items())


@pytest.mark.quick
@pytest.mark.parametrize(("path", "size"), [("datasets/x/imports/", 7 * 2**30), ("datasets/", 17 * 2**20)])
def test_a_body_past_the_limit_is_refused_unread(api, cast, path, size):
    reply = api(cast.analyst).post(f"/api/v1/{path}", {}, CONTENT_LENGTH=str(size))
    assert reply.status_code == 413
    assert "limit" in reply.json()["detail"]
