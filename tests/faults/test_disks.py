"""A disk that fills up."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

pytestmark = pytest.mark.faults


@contextmanager
def space_left(rig, size):
    if not rig.home.is_mount():
        pytest.skip("this user may not mount a small disk")

    def resize(total):
        subprocess.run(["mount", "-o", f"remount,size={total}", rig.home], check=True)

    resize(shutil.disk_usage(rig.home).used + size)
    try:
        yield
    finally:
        resize("1g")


def test_training_on_a_full_disk_fails_clearly_and_the_old_model_serves(rig):
    before, answer, folders = rig.live_run("town"), rig.suggestions(), set(rig.home.glob("files/runs/*"))
    with space_left(rig, 200_000):
        job = rig.ended(rig.start("datasets/town/runs/"))
        assert (job.status, job.error) == ("failed", "The disk is full. Free some space and try again.")
        assert (rig.live_run("town"), rig.suggestions()) == (before, answer)
    assert set(rig.home.glob("files/runs/*")) == folders


def test_an_import_that_fills_the_database_disk_leaves_nothing_and_works_once_there_is_room(rig, sample):
    with rig.stalling("INSERT ON datasets_dataset") as gate:
        job = rig.start_import("too-big", sample.folder)
        rig.await_stalled()
        with space_left(rig, 100_000):
            gate.close()
            assert "The disk is full" in rig.ended(job).error
            assert rig.request("GET", "datasets/too-big/").status == 404
    assert rig.succeeded(rig.start_import("too-big", sample.folder)).result["details"]["added"]["checkins"]


def test_an_upload_onto_a_full_disk_is_turned_away_clearly(rig, sample):
    files = {"checkins": ("checkins.csv", (sample.folder / "checkins.csv").read_bytes())}
    with space_left(rig, 20_000):
        reply = rig.request("POST", "datasets/no-room/imports/", fields=files)
    assert (reply.status, reply.json()["detail"]) == (503, "The disk is full. Free some space and try again.")
