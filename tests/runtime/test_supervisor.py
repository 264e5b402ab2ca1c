import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from locpromo.errors import Refusal
from locpromo.runtime import process_groups, supervisor
from locpromo.runtime.postgres import Postgres
from locpromo.runtime.supervisor import Service, Supervisor, require_free_port
from locpromo.runtime.valkey import Valkey
from tests.runtime.processes import is_running, server_pid
from tests.support import eventually

# A parent and its child, who log their ids.
FAMILY = Service("family", ["sh", "-c", "sleep 300 & echo $$ $!; wait"])


@pytest.fixture(autouse=True)
def impatience(monkeypatch):
    monkeypatch.setattr(supervisor, "FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(supervisor, "POLL_SECONDS", 0.01)


@pytest.fixture
def supervise(spawn, home):
    """Starts a supervisor of FAMILY in another process, which then runs one more statement."""

    def start(then):
        process = spawn(f"""
            from locpromo.runtime.supervisor import Service, Supervisor
            with Supervisor() as supervisor:
                supervisor.start({FAMILY!r})
                print("started")
                {then}
        """)
        assert process.stdout.readline() == "started\n"
        return process, eventually(lambda: logged_pids(home))

    return start


def logged_pids(home):
    return [int(word) for word in (home / "logs/family.log").read_text().split()]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("activity", ["supervisor.watch()", "input()"])
def test_repeated_signals_stop_every_process_whatever_is_going_on(supervise, number, activity):
    process, pids = supervise(activity)
    for _ in range(3):
        process.send_signal(number)
    process.wait()
    assert not any(map(is_running, pids))


def test_watching_ends_without_an_error(supervise, home):
    process, pids = supervise("supervisor.watch()")
    os.kill(pids[0], signal.SIGKILL)
    eventually(lambda: len(logged_pids(home)) == 4)  # A restart shows that the watch has begun.
    process.terminate()
    assert process.wait() == 0


def test_a_service_that_will_not_stop_is_killed(home, monkeypatch):
    monkeypatch.setattr(process_groups, "GRACE_SECONDS", 0.2)
    with Supervisor() as running:
        running.start(Service("family", ["sh", "-c", f"trap '' TERM; {FAMILY.command[-1]}"]))
        pids = eventually(lambda: logged_pids(home))
    eventually(lambda: not any(map(is_running, pids)))


def test_a_dead_service_is_restarted_without_its_old_children(home):
    with Supervisor() as running:
        running.start(FAMILY)
        parent, _ = eventually(lambda: logged_pids(home))
        os.kill(parent, signal.SIGKILL)
        running.wait_until(lambda: len(logged_pids(home)) == 4)
        assert [is_running(pid) for pid in logged_pids(home)] == [False, False, True, True]


def test_dead_servers_are_restarted(home):
    with Supervisor() as running:
        running.start_servers()
        for server in (Postgres(), Valkey()):
            pid = server_pid(home, server.name)
            os.kill(pid, signal.SIGKILL)
            running.wait_until(lambda server=server, pid=pid: server_pid(home, server.name) != pid)
            assert server.answers()
    assert not Postgres().is_alive()
    assert not Valkey().is_alive()


def test_services_stop_before_the_servers(home):
    code = """
import signal, sys, time
from locpromo.runtime.valkey import Valkey
signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.2), print(Valkey().answers()), sys.exit()))
print("up")
signal.pause()
"""
    log = home / "logs/worker.log"
    with Supervisor() as running:
        running.start_servers()
        running.start(Service("worker", [sys.executable, "-c", code]))
        eventually(log.read_text)
    assert log.read_text().split() == ["up", "True"]


def test_a_service_that_keeps_dying_at_start_is_reported_with_its_log():
    with pytest.raises(Refusal, match=r"(?s)web service keeps stopping.*no such setting"), Supervisor() as running:
        running.start(Service("web", ["sh", "-c", "echo no such setting; exit 1"]))
        running.watch()


def test_a_service_that_once_worked_is_never_given_up(home, monkeypatch):
    monkeypatch.setattr(supervisor, "STEADY_SECONDS", 0.5)
    with Supervisor() as running:
        running.start(Service("family", ["sh", "-c", "echo $$; test -e ran || { touch ran; sleep 1; }"]))
        running.wait_until(lambda: len(logged_pids(home)) > supervisor.MAX_FAILED_STARTS + 1)
    assert (home / "ran").exists()


def test_a_second_supervisor_is_refused_and_disturbs_nothing(supervise):
    _, pids = supervise("supervisor.watch()")
    with pytest.raises(Refusal, match="already running"), Supervisor():
        pass
    assert all(map(is_running, pids))


@pytest.mark.parametrize("leader_died_too", [False, True])
def test_the_orphans_of_a_killed_supervisor_are_cleaned_up(supervise, leader_died_too):
    process, pids = supervise("import os; os.wait(); print(); input()")
    if leader_died_too:
        os.kill(pids[0], signal.SIGKILL)
        process.stdout.readline()
    process.kill()
    process.wait()
    assert is_running(pids[1])
    with Supervisor():
        assert not any(map(is_running, pids))


def test_a_stranger_with_a_recorded_pid_is_left_alone(home):
    (home / "run").mkdir(parents=True)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        (home / "run/web.service").write_text(json.dumps({"pid": stranger.pid, "started": 1.0}))
        with Supervisor():
            assert stranger.poll() is None


def test_a_busy_port_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(Refusal, match=r"in use.*LOCPROMO_PORT"):
        require_free_port(*listener.getsockname())


def test_a_port_whose_connections_have_just_closed_is_free():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
    with socket.socket() as naive, pytest.raises(OSError, match="in use"):
        naive.bind(address)
    require_free_port(*address)
