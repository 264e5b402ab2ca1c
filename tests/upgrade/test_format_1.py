"""What release 2f469d1 stored opens whole. make_format_1.py made the backup, and wrote down what is in it."""

import json
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest
from django.contrib.auth.hashers import check_password

from tests.faults.rig import Rig

HERE = Path(__file__).parent
FACTS = json.loads((HERE / "format-1.json").read_text())
ACCOUNTS, CAFE = FACTS["accounts"], FACTS["cafe"]


def with_an_unmailed_alert(path):
    """Copy the backup as it would be had the mail server been down just before it was made."""
    unmailed = b"UPDATE public.schedules_alert SET mailed = false, created_at = now();\n"
    with zipfile.ZipFile(HERE / "format-1.zip") as original, zipfile.ZipFile(path, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, original.read(name) + (unmailed if name == "database.sql" else b""))
    return path


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    rig = Rig(tempfile.mkdtemp(prefix="locpromo-upgrade-", dir="/tmp"), token=ACCOUNTS["ada"]["token"])
    try:
        restoring = rig.call("restore", with_an_unmailed_alert(tmp_path_factory.mktemp("upgrade") / "backup.zip"))
        assert "Run 3 of town is served again." in restoring.stderr
        yield rig
    finally:
        shutil.rmtree(rig.home, ignore_errors=True)


@pytest.fixture(scope="module")
def seeds_with_no_up(restored):
    """As after an upgrade in place, it finds no files that it can use."""
    shutil.rmtree(restored.home / "files/runs")
    return json.loads(restored.run("seeds", "town", CAFE["venue_id"], "-k", 3, "--format", "json"))


@pytest.fixture(scope="module")
def rig(restored, seeds_with_no_up):
    with restored.stack:
        restored.up()
        yield restored


def as_user(rig, name, method, path, **body):
    return rig.fetch(method, f"/api/v1/{path}", {"Authorization": f"Bearer {ACCOUNTS[name]['token']}"}, **body)


def test_a_command_answers_with_no_up_running(seeds_with_no_up):
    assert [seed["rank"] for seed in seeds_with_no_up] == [1, 2, 3]


def test_accounts_keep_their_roles_passwords_and_tokens(rig):
    for name, account in ACCOUNTS.items():
        (user,) = rig.sql("SELECT * FROM accounts_user WHERE username = %s", name)
        assert (user.role, user.is_active, user.email) == (account["role"], account["active"], f"{name}@example.org")
        assert check_password(account["password"], user.password)
        assert as_user(rig, name, "GET", "claims/").status == (200 if account["active"] else 401)


def test_the_data_claims_and_audit_log_are_all_there(rig):
    assert {table: rig.count(f"datasets_{table}") for table in FACTS["counts"]} == FACTS["counts"]
    claims = "SELECT username, c.name, status, venue_id FROM venues_claim c JOIN accounts_user u ON u.id = owner_id"
    assert [list(claim) for claim in rig.sql(f"{claims} ORDER BY c.id")] == FACTS["claims"]
    assert rig.count("audit_event WHERE id <= %s", FACTS["audit_events"]) == FACTS["audit_events"]


def test_the_runs_keep_their_numbers_rows_and_tuning_and_the_live_one_serves(rig):
    runs = rig.get("datasets/town/runs/")["results"]
    expected = [FACTS[f"{state}_run"] for state in ("held", "live", "earlier")]
    assert [{name: run[name] for name in expected[0]} for run in runs] == expected
    assert [(run["status"], run["live"]) for run in runs] == [("held", False), ("accepted", True), ("accepted", False)]
    assert runs[0]["held_because"] == FACTS["held_because"]
    assert rig.is_healthy()
    assert len(rig.get(f"datasets/town/recommendations/?user_id={FACTS['most_active']}&k=3")["results"]) == 3


def test_rolling_back_rebuilds_the_earlier_run(rig):
    rig.succeeded(rig.start(f"datasets/town/runs/{FACTS['earlier_run']['id']}/go-live/"))
    run = rig.live_run("town")
    assert {name: getattr(run, name) for name in FACTS["earlier_run"]} == FACTS["earlier_run"]
    assert rig.suggestions()
    assert rig.request("POST", f"datasets/town/runs/{FACTS['live_run']['id']}/go-live/").status == 200


def test_a_job_that_was_queued_is_done_and_stored_answers_are_made_afresh(rig):
    job = rig.succeeded(FACTS["queued_lists"])
    assert job.result["summary"] == f"Made lists for {FACTS['counts']['person']} people."
    for answer in ("plan/?k=3", "plan/?k=5", "customers/", "prospects/"):
        while (reply := as_user(rig, "olga", "GET", f"venues/{CAFE['id']}/{answer}")).status == 202:
            pass
        assert reply.status == 200, reply.data
    assert not rig.count("jobs_job WHERE status = 'failed'")


def test_the_schedule_is_there_with_its_alert(rig):
    (schedule,) = rig.get("schedules/")["results"]
    assert {name: schedule[name] for name in FACTS["schedule"]} == FACTS["schedule"]
    assert len(schedule["next_runs"]) == 5
    (alert,) = rig.get("alerts/")["results"]
    assert (alert["run"], alert["reason"]) == (FACTS["held_run"]["id"], " ".join(FACTS["held_because"]))
    mailed = rig.sql("SELECT * FROM outbox_message")
    assert [(each.to, each.subject) for each in mailed] == [("ada@example.org", f"[locpromo] {alert['title']}")]
    assert not rig.count("django_celery_beat_periodictask WHERE name = 'Retrain town' OR task ~ 'catch_up'")


def test_campaigns_keep_their_counts_and_a_printed_code_still_redeems(rig):
    for stage in ("finished", "running"):
        facts = FACTS[stage]
        campaign = as_user(rig, "olga", "GET", f"campaigns/{facts['id']}/").json()
        expected = {name: facts[name] for name in ("offer", "invited", "redeemed", "friends_came", "held_back")}
        assert {name: campaign[name] for name in ("stage", *expected)} == {"stage": stage, **expected}
        assert rig.count("campaigns_assignment WHERE campaign_id = %s", facts["id"]) == facts["circles"]

    def redeem(code):
        return as_user(rig, "olga", "POST", "codes/redeem/", json={"code": code})

    assert redeem(FACTS["running"]["unused_code"]).status == 200
    assert "already redeemed" in redeem(FACTS["running"]["used_code"]).json()["detail"]
    assert "has ended" in redeem(FACTS["finished"]["unused_code"]).json()["detail"]


def test_the_opt_out_and_the_erasure_still_hold(rig):
    assert rig.sql("SELECT external_id FROM datasets_person WHERE opted_out") == [(FACTS["opted_out"],)]
    checkin = {"user_id": FACTS["erased"], "venue_id": CAFE["venue_id"], "time": "2026-06-01T12:00Z"}
    added = rig.request("POST", "datasets/town/batches/", json={"checkins": [checkin]}).json()["added"]
    assert (added["checkins"], added["erased_rows"]) == (0, 1)


def test_a_rebuild_that_fails_neither_keeps_up_waiting_nor_looks_healthy(rig, capfd):
    """It comes last, since it leaves the data set with no models."""
    rig.sql("""UPDATE training_run SET signature = '', parameters = '{"recommend.lore": {"gone": 1}}'""")
    rig.stack.close()
    rig.up()
    assert "The models of town could not be rebuilt." in capfd.readouterr().err
    assert rig.fetch("GET", "/healthz").json()["models"] is False
