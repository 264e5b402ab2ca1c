"""Workers that die or hang, and work that arrives twice."""

import os

import pytest

from tests.faults.rig import frozen, kill
from tests.support import eventually

pytestmark = pytest.mark.faults

# An import has then written all of its rows, and has not committed them.
BEFORE_THE_COMMIT = "INSERT ON audit_event"


def imported_once(rig, name, sample):
    events = rig.count("audit_event WHERE action = 'import' AND subject = %s", name)
    return (rig.get(f"datasets/{name}/")["checkins"], events) == (sample.checkins, 1)


def test_an_import_whose_worker_is_killed_leaves_nothing_and_is_done_again(rig, sample):
    with rig.stalling(BEFORE_THE_COMMIT):
        job = rig.start_import("killed", sample.folder)
        rig.await_stalled()
        kill(*rig.service("long-worker").children())
        rig.await_stalled(0)
        assert rig.request("GET", "datasets/killed/").status == 404
    assert rig.succeeded(job).attempts == 2
    assert imported_once(rig, "killed", sample)


def test_training_whose_whole_worker_is_killed_is_done_again_while_the_old_model_serves(rig):
    before, answer, worker = rig.live_run("town"), rig.suggestions(), rig.service("long-worker")
    with rig.stalling("INSERT ON training_run"):
        job = rig.start("datasets/town/runs/")
        rig.await_stalled()
        rig.kill_stalled(worker, *worker.children())
        assert (rig.live_run("town"), rig.suggestions()) == (before, answer)
    assert rig.succeeded(job).attempts == 2
    assert rig.live_run("town").job_id == job

    runs, kept = rig.home / "files/runs", {str(run.token) for run in rig.sql("SELECT token FROM training_run")}
    assert len({folder.name for folder in runs.iterdir()} - kept) == 1
    for path in runs.glob("*/*"):
        os.utime(path, (0, 0))
    rig.send("apps.operations.tasks.sweep_storage", queue="quick")
    eventually(lambda: {folder.name for folder in runs.iterdir()} == kept)


def test_a_job_that_keeps_losing_its_worker_fails_and_its_scratch_files_go(rig):
    with rig.stalling(BEFORE_THE_COMMIT):
        job = rig.start("datasets/town/recommendations/")
        for _ in range(3):
            rig.await_stalled()
            assert list(rig.home.glob("scratch/*"))
            rig.kill_stalled()
        assert "stopped during each of 3 attempts" in rig.ended(job).error
    eventually(lambda: not list(rig.home.glob("scratch/*")))


def test_a_worker_that_hangs_and_wakes_after_it_was_given_up_commits_nothing(rig, sample):
    children = rig.service("long-worker").children()
    with rig.stalling(BEFORE_THE_COMMIT):
        job = rig.start_import("hung", sample.folder)
        rig.await_stalled()
        with frozen(*children):
            rig.sql("UPDATE jobs_job SET signalled_at = now() - interval '1 hour' WHERE id = %s", job)
            eventually(lambda: rig.job(job).status == "queued")
    assert rig.succeeded(job).result["summary"].startswith(f"Added {sample.checkins:,} check-ins")
    assert imported_once(rig, "hung", sample)


def test_jobs_that_die_after_their_commit_are_done_and_say_what_they_did(rig, sample):
    with rig.stalling("UPDATE ON jobs_job", "NEW.status = 'done'"):
        jobs = rig.start_import("committed", sample.folder), rig.start("datasets/town/recommendations/")
        rig.await_stalled(2)
        with frozen(rig.service("quick-worker")):  # or its recovery would stall too
            kill(*rig.service("long-worker").children())
            rig.await_stalled(0)
    imported, listed = map(rig.succeeded, jobs)
    assert (imported.attempts, listed.attempts) == (1, 1)
    assert imported.result["summary"].startswith(f"Added {sample.checkins:,} check-ins")
    assert rig.request("GET", f"jobs/{listed.id}/file/").data.startswith(b"user_id,rank")


def test_a_task_that_is_delivered_twice_runs_once(rig, sample):
    with rig.stalling(BEFORE_THE_COMMIT):
        job = rig.start_import("twice", sample.folder)
        rig.await_stalled()
        rig.send("apps.jobs.tasks.run_job", job, queue="long")
        behind_it = rig.start("datasets/town/exports/")
        eventually(lambda: rig.job(behind_it).started_at)
    rig.succeeded(job)
    rig.send("apps.jobs.tasks.run_job", job, queue="long")
    rig.succeeded(rig.start("datasets/town/exports/"))
    assert rig.succeeded(job).attempts == 1
    assert imported_once(rig, "twice", sample)


def test_two_imports_into_one_data_set_take_turns(rig, sample):
    with rig.stalling(BEFORE_THE_COMMIT):
        jobs = [rig.start_import("both", sample.folder) for _ in range(2)]
        rig.await_stalled()
        eventually(lambda: rig.job(jobs[1]).step == "Waiting for the job before it")
        assert rig.job(jobs[1]).status == "queued"  # so it holds no slot
    added = [rig.succeeded(job).result["details"]["added"]["checkins"] for job in jobs]
    assert sorted(added) == [0, sample.checkins]
    assert rig.get("datasets/both/")["checkins"] == sample.checkins


def test_a_cancelled_job_that_hangs_is_ended_and_frees_its_worker(rig, sample):
    with rig.stalling("INSERT ON datasets_dataset"):
        job = rig.start_import("stuck", sample.folder)
        rig.await_stalled()
        rig.request("POST", f"jobs/{job}/cancel/")
        assert rig.ended(job).status == "cancelled"
        rig.await_stalled(0)
    assert rig.request("GET", "datasets/stuck/").status == 404
    rig.succeeded(rig.start_import("stuck", sample.folder))


def test_a_cancelled_import_leaves_nothing(rig, sample):
    with rig.stalling("INSERT ON datasets_dataset"):
        job = rig.start_import("cancelled", sample.folder)
        rig.await_stalled()
        rig.request("POST", f"jobs/{job}/cancel/")
        for _ in range(2):  # the second heartbeat from now shows that the first has been through
            beat = rig.job(job).signalled_at
            eventually(lambda beat=beat: rig.job(job).signalled_at > beat)
    assert rig.ended(job).status == "cancelled"
    assert rig.request("GET", "datasets/cancelled/").status == 404


def test_trainings_that_wait_for_another_leave_the_second_slot_free_and_keep_their_order(rig):
    with rig.stalling("INSERT ON training_run"):
        trainings = [rig.start("datasets/town/runs/", json={"seed": seed}) for seed in (1, 2, 0)]
        rig.await_stalled()
        rig.succeeded(rig.start("datasets/town/exports/"))
        assert [rig.job(job).status for job in trainings] == ["running", "queued", "queued"]
    assert [rig.succeeded(job).attempts for job in trainings] == [1, 1, 1]
    assert rig.live_run("town").job_id == trainings[-1]


def test_a_clean_stop_of_its_worker_does_not_use_up_a_jobs_attempts(rig, sample):
    with rig.stalling("INSERT ON datasets_dataset"):
        job = rig.start_import("stopped-cleanly", sample.folder)
        rig.await_stalled()
        rig.sql("UPDATE jobs_job SET excused_attempts = 0, attempts = 3 WHERE id = %s", job)  # its last attempt
        worker = rig.service("long-worker")
        for process in (worker, *worker.children()):
            process.terminate()
        eventually(lambda: rig.job(job).attempts == 4 or rig.job(job).finished_at)
    assert rig.succeeded(job).attempts == 4
