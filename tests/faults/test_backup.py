"""A backup of a busy installation, restored into other homes."""

import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.rig import Rig
from tests.support import eventually

pytestmark = pytest.mark.faults

HOLD_THE_DATABASE = "from locpromo.runtime import servers\nwith servers.database(): input('held\\n')"
AT_REST = "^(accounts_user|campaigns_|venues_|training_|datasets_(person|venue|friendship|checkin)_1$)"


def contents(rig):
    """The rows of the town, of accounts, of campaigns and of runs."""
    tables = [row.tablename for row in rig.sql("SELECT tablename FROM pg_tables WHERE tablename ~ %s", AT_REST)]
    return {table: rig.sql(f"SELECT t::text AS text FROM {table} t ORDER BY 1") for table in tables}


@pytest.fixture(scope="module")
def backup(installation, sample, short_folder):
    """Made while check-ins pour into a second data set, and a job is running."""
    rig, path = installation, short_folder() / "backup.zip"
    rig.succeeded(rig.start_import("busy", sample.folder))
    launch = f"venues/{rig.busiest_venue().id}/launch/?pool=everyone"
    plan = eventually(lambda: rig.request("GET", launch).json().get("plan"))
    assert rig.request("POST", launch, json={"plan": plan, "offer": "A free coffee"}).status == 201
    with (
        rig.stalling("INSERT ON audit_event", "NEW.action = 'export' AND NEW.subject = 'town'"),
        ThreadPoolExecutor() as thread,
    ):
        export = rig.start("datasets/town/exports/")
        rig.await_stalled()
        backing_up, count = thread.submit(rig.run, "backup", path), 0
        while not backing_up.done():
            rig.add_checkin(f"newcomer-{(count := count + 1)}", "busy")
        backing_up.result()
    rig.succeeded(export)
    return path


@pytest.fixture(scope="module")
def restored(backup, short_folder):
    """A home in which `up` never runs. Its database is kept open for the tests to look into."""
    home = Rig(short_folder())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD_THE_DATABASE], env=home.env, **pipes) as holder:
        try:
            holder.stdout.readline()
            home.run("restore", backup)
            home.remove_stalls()
            yield home
        finally:
            holder.terminate()


def test_the_backup_is_private_and_leaves_no_draft(backup):
    assert backup.stat().st_mode & 0o777 == 0o600
    assert list(backup.parent.iterdir()) == [backup]


def test_a_restored_home_has_the_same_data_accounts_campaigns_key_and_seeds(rig, restored):
    assert contents(restored) == contents(rig)
    assert restored.count("campaigns_campaign") == 1
    assert (restored.home / "secret_key").read_text() == (rig.home / "secret_key").read_text()
    listed = restored.run("seeds", "town", rig.busiest_venue().external_id, "--pool", "everyone", "--format", "csv")
    assert [line.split(",")[1] for line in listed.splitlines()[1:]] == [seed["name"] for seed in rig.seeds(10)]


def test_the_backup_is_of_one_moment(restored, sample):
    (busy,) = restored.sql("SELECT id, counts FROM datasets_dataset WHERE name = 'busy'")
    assert busy.counts["checkin"] == restored.count(f"datasets_checkin_{busy.id}") > sample.checkins
    assert busy.counts["person"] == restored.count(f"datasets_person_{busy.id}")


def test_a_job_that_was_running_is_queued_for_the_next_up(restored):
    assert restored.sql("SELECT status FROM jobs_job WHERE kind = 'datasets.export'") == [("queued",)]


def test_a_restore_refuses_to_overwrite_unless_told(restored, backup):
    refused = restored.call("restore", backup)
    assert (refused.returncode, "Add --overwrite" in refused.stderr) == (1, True)


def test_a_restore_refuses_a_running_home(rig, backup):
    assert "already running" in rig.call("restore", backup, "--overwrite").stderr


def flip_a_bit(backup, path):
    data = bytearray(backup.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def zip_something_else(backup, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("checkins.csv", "user_id,venue_id,time\n")


@pytest.mark.parametrize("spoil", [flip_a_bit, zip_something_else])
def test_a_damaged_or_foreign_file_is_refused_before_anything_is_touched(restored, backup, spoil, tmp_path):
    before = contents(restored), {path: path.stat().st_ctime_ns for path in restored.home.glob("files/**/*")}
    spoil(backup, tmp_path / "file.zip")
    refused = restored.call("restore", tmp_path / "file.zip", "--overwrite")
    assert (refused.returncode, "is damaged, or is not a locpromo backup" in refused.stderr) == (1, True)
    assert before == (contents(restored), {path: path.stat().st_ctime_ns for path in restored.home.glob("files/**/*")})


def test_the_next_command_settles_a_command_that_was_killed_with_no_up_running(restored, sample):
    command = [sys.executable, "-m", "locpromo", "import", "killed", "--checkins", sample.folder / "checkins.csv"]
    command += ["--venues", sample.folder / "venues.csv"]
    with restored.stalling("INSERT ON audit_event"), subprocess.Popen(command, env=restored.env) as process:
        restored.await_stalled()
        process.kill()
        restored.await_stalled(0)
    eventually(lambda: restored.count("jobs_job WHERE status = 'running' AND signalled_at < now() - interval '2s'"))
    assert "The command was stopped before it finished." in restored.run("jobs", "-n", 1)
    assert not restored.count("datasets_dataset WHERE name = 'killed'")


def test_a_restore_does_not_bring_back_someone_who_was_erased_since(restored, backup):
    (person,) = restored.sql("SELECT * FROM datasets_person_1 ORDER BY checkin_count DESC LIMIT 1")
    (restored.home / "secret_key").write_text("another key than the backup's")
    restored.run("erase", "town", person.external_id)
    assert "Erased again" in restored.call("restore", backup, "--overwrite").stderr
    assert not restored.count("datasets_person_1 WHERE external_id = %s", person.external_id)
    assert not restored.count("datasets_checkin_1 WHERE person_id = %s", person.id)
    assert restored.count("datasets_tombstone WHERE person_key = %s", person.id) == 1
    assert restored.count("jobs_job WHERE kind = 'privacy.forget' AND status = 'queued'") == 2  # busy has them too
    assert "another key than the backup's" in (restored.home / "old_secret_keys").read_text()


def test_a_restore_keeps_an_opt_out_that_was_made_since(restored, backup):
    (person,) = restored.sql("SELECT * FROM datasets_person_1 ORDER BY checkin_count DESC LIMIT 1")
    restored.sql("DELETE FROM datasets_tombstone")  # so that the opt-out alone must keep its key
    (restored.home / "secret_key").write_text("a key of the opt-out's own")
    restored.run("opt-out", "town", person.external_id)
    assert "Opted out again" in restored.call("restore", backup, "--overwrite").stderr
    assert restored.sql("SELECT id FROM datasets_person_1 WHERE opted_out") == [(person.id,)]
    assert restored.count("datasets_optout WHERE dataset_name = 'town'") == 1
