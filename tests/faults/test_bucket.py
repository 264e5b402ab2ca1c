"""A real S3 server: shared by installations, holding half an upload, and refusing checksums."""

import subprocess
import sys
import textwrap
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest

from tests.faults.rig import Rig

pytestmark = pytest.mark.faults

PRELUDE = """
from locpromo import bootstrap
bootstrap.set_up_django()
from datetime import timedelta
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from apps.jobs.models import Job
from apps.operations import orphans
from locpromo import storage
orphans.ORPHAN_AGE = timedelta(0)

def keep(key):
    Job.objects.create(status="done", file=key)
"""
READ_ALL = "orphans.sweep_storage(); print(*(job.file.read().decode() for job in Job.objects.order_by('file')))"


class Installation(Rig):
    def command(self, code):
        return [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]

    def python(self, code):
        return subprocess.check_output(self.command(code), env=self.env, text=True).strip()


@pytest.fixture(scope="module")
def template(installation, short_folder):
    """A migrated database to copy."""
    installation.sql("CREATE DATABASE blank")
    address = f"postgres://locpromo@:5432/{installation.home}/postgres/"
    Rig(short_folder(), settings={"DATABASE_URL": address + "blank"}).run("migrate")
    return address


@pytest.fixture
def folder():
    return f"folder-{uuid4().hex}"


@pytest.fixture
def install(installation, template, s3, short_folder, folder):
    """Makes installations, each with a database of its own and the same settings for the bucket."""

    def new(like="blank"):
        installation.sql(f"CREATE DATABASE {(name := f'db_{uuid4().hex}')} TEMPLATE {like}")
        settings = {"DATABASE_URL": template + name, "LOCPROMO_S3_FOLDER": folder, "LOCPROMO_SECRET_KEY": "k" * 50}
        return Installation(short_folder(), settings=s3.settings | settings)

    return new


def keys_in(s3, folder):
    return [entry["Key"] for entry in s3.client.list_objects(Bucket="tests", Prefix=folder).get("Contents", [])]


def test_a_restored_copy_and_its_original_leave_each_others_files_alone(install, s3, folder, tmp_path):
    original, copy = install(), install(like="template1")
    s3.client.put_object(Bucket="tests", Key=f"{folder}/jobs/1", Body=b"old")  # as stored before folders had owners
    original.python("keep('jobs/1')")
    original.run("backup", tmp_path / "backup.zip")
    original.python("keep(default_storage.save('jobs/2', ContentFile(b'original')))")
    assert "kept apart" in copy.call("restore", tmp_path / "backup.zip").stderr
    assert copy.python(f"keep(default_storage.save('jobs/3', ContentFile(b'copy'))); {READ_ALL}") == "old copy"
    assert original.python(READ_ALL) == "old original"
    assert f"{folder}/jobs/1" in keys_in(s3, folder)
    assert "kept apart" not in original.call("restore", tmp_path / "backup.zip", "--overwrite").stderr
    assert copy.python(READ_ALL) == "old copy"


def test_two_installations_that_shared_a_folder_before_it_had_an_owner_both_keep_their_files(install, s3, folder):
    for name in ("one", "two"):
        s3.client.put_object(Bucket="tests", Key=f"{folder}/jobs/{name}", Body=name.encode())
    for name in ("one", "two"):
        assert install().python(f"keep('jobs/{name}'); {READ_ALL}") == name
    assert sum("/jobs/" in key for key in keys_in(s3, folder)) == 2


def test_a_file_that_nobody_owns_is_reported_until_it_is_deleted(install, s3, folder):
    site, left_over = install(), f"{folder}/jobs/of-a-killed-job"
    for key in (f"{folder}/jobs/ours", left_over):
        s3.client.put_object(Bucket="tests", Key=key, Body=b"ours")
    listed = "from apps.operations import status; print(*status.current().leftover_files)"
    command = site.command(f"keep('jobs/ours'); {READ_ALL}; {listed}")
    swept = subprocess.run(command, env=site.env, capture_output=True, text=True)
    assert (swept.stdout.split(), left_over in swept.stderr) == (["ours", left_over], True)
    s3.client.delete_object(Bucket="tests", Key=left_over)
    assert site.python(f"orphans.sweep_storage(); {listed}") == ""


def test_a_restore_does_not_migrate_the_older_database_that_it_replaces(install, tmp_path):
    site = install(like="template1")
    site.python("""
        from django.db import connection
        from django.db.migrations.executor import MigrationExecutor
        state = MigrationExecutor(connection).migrate([("schedules", "0001_initial")])  # an older release's tables
        state.apps.get_model("datasets", "Dataset").objects.create(name="old")
        connection.cursor().execute("CREATE TABLE outbox_message (in_the_way_of_a_migration int)")
    """)
    install().run("backup", tmp_path / "backup.zip")
    site.run("restore", tmp_path / "backup.zip", "--overwrite")


def test_the_parts_of_an_upload_are_swept_once_its_process_is_dead(install, s3, folder):
    site = install()
    stall = """
        import threading
        def stall(**_):
            print("uploading", flush=True)
            threading.Event().wait()
        default_storage.bucket.meta.client.meta.events.register("before-call.s3.CompleteMultipartUpload", stall)
        default_storage.save("jobs/large", ContentFile(bytes(9 * 2**20)))
    """
    s3.client.create_multipart_upload(Bucket="tests", Key=f"{folder}/someone else's")

    def unfinished():
        uploads = s3.client.list_multipart_uploads(Bucket="tests").get("Uploads", [])
        return {upload["Key"].removeprefix(f"{folder}/") for upload in uploads}

    with subprocess.Popen(site.command(stall), env=site.env, stdout=subprocess.PIPE) as uploader:
        try:
            assert uploader.stdout.readline()
            site.python("orphans.sweep_storage()")
            assert unfinished() == {"jobs/large", "someone else's"}
        finally:
            uploader.kill()
    site.python("orphans.sweep_storage()")
    assert unfinished() == {"someone else's"}


def test_a_file_that_vanishes_does_not_end_the_sweep(install, s3, folder):
    install().python("""
        for name in "abc":
            default_storage.save(f"jobs/{name}", ContentFile(b"orphan"))
        referenced_keys = orphans.referenced_keys
        orphans.referenced_keys = lambda: default_storage.delete("jobs/b") or referenced_keys()
        orphans.sweep_storage()
    """)
    assert not keys_in(s3, f"{folder}/jobs/")


def test_a_service_that_rejects_checksum_headers_takes_small_and_large_files(install, s3):
    class Strict(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if any("checksum" in name.lower() for name in self.headers):
                return self.send_error(400)
            upstream = HTTPConnection(s3.settings["LOCPROMO_S3_ENDPOINT"].removeprefix("http://"))
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            content = reply.read()
            upstream.close()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                self.send_header(*("Content-Length", len(content)) if name == "Transfer-Encoding" else (name, value))
            self.end_headers()
            return self.wfile.write(content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    site = install()
    with ThreadingHTTPServer(("127.0.0.1", 0), Strict) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        site.settings["LOCPROMO_S3_ENDPOINT"] = f"http://127.0.0.1:{proxy.server_port}"
        try:
            sizes = site.python("""
                for size in (5, 9 * 2**20):
                    print(len(default_storage.open(default_storage.save("jobs/1", ContentFile(bytes(size)))).read()))
            """)
        finally:
            proxy.shutdown()
    assert sizes.split() == ["5", str(9 * 2**20)]
