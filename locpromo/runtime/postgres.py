"""The private PostgreSQL, with PostGIS."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from locpromo.errors import Refusal
from locpromo.runtime import logs, programs, signals
from locpromo.runtime.private_server import PrivateServer

ROLE = DATABASE = "locpromo"
PORT = 5432  # Only part of the socket's name: nothing listens on TCP.


class Postgres(PrivateServer):
    name = "postgres"
    socket_name = f".s.PGSQL.{PORT}"
    stop_signal = signal.SIGINT  # A clean shutdown that does not wait for clients.

    def prepare(self) -> None:
        programs.prefix()
        if not self.folder.exists():
            with signals.postponed():  # It takes a second, and killing initdb would leave its children running.
                self._create()
        self._check_version()
        # PostgreSQL would trust the process ids in these, which may have been reused since a crash.
        for stale in ("postmaster.pid", f"{self.socket_name}.lock"):
            (self.folder / stale).unlink(missing_ok=True)

    def launch(self, **options: Any) -> subprocess.Popen[bytes]:
        settings = [f"--{name}={value}" for name, value in _settings().items()]
        return subprocess.Popen([programs.program("postgres"), *settings], **_working_in(self.folder), **options)

    def answers(self) -> bool:
        try:
            # The socket opens before recovery has ended, and the status outlasts a crash. It takes both to be sure.
            if (self.folder / "postmaster.pid").read_bytes().split()[-1:] != [b"ready"]:
                return False
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(self.socket_path))
        except OSError:
            return False
        return True

    def _create(self) -> None:
        """Build the cluster aside, so that an interrupted first run leaves no half-made one."""
        draft = self.folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        initdb = [
            str(programs.program("initdb")),
            f"--username={ROLE}",
            "--auth-local=trust",  # The socket is in a folder that others cannot enter.
            "--auth-host=reject",
            "--no-instructions",
            "--encoding=UTF8",
            # Unicode's case rules, and sorting by code point: fast, and unmoved by updates of the system.
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
            # pg_trgm still asks the C library which characters are letters.
            f"--lc-ctype={'en_US.UTF-8' if sys.platform == 'darwin' else 'C.UTF-8'}",
        ]
        single_user = [str(programs.program("postgres")), "--single", "--exit_on_error=on", "postgres"]
        with logs.open_for(self.name) as log:
            for command, sql in ((initdb, ""), (single_user, f"CREATE DATABASE {DATABASE}\n")):
                done = subprocess.run(command, input=sql.encode(), stdout=log, stderr=log, **_working_in(draft))
                if done.returncode:
                    raise Refusal(f"The private database could not be created. {logs.quote(self.name)}")
        draft.rename(self.folder)

    def _check_version(self) -> None:
        record = self.folder / "PG_VERSION"
        if not record.exists():
            raise Refusal(f"{self.folder} is not a PostgreSQL database. Move it away, or choose another LOCPROMO_HOME.")
        major = record.read_text().strip()
        if major != programs.POSTGRES_MAJOR:
            raise Refusal(
                f"The database in {self.folder} is from PostgreSQL {major}, and this version of locpromo runs "
                f"PostgreSQL {programs.POSTGRES_MAJOR}. It has not been touched. Back it up with the version of "
                "locpromo that made it, and restore the backup into a new LOCPROMO_HOME."
            )


def _settings() -> dict[str, object]:
    """Choose the server's settings for this machine. They are passed at each start, and none risks committed data."""
    megabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20
    return {
        "listen_addresses": "",
        "port": PORT,
        "unix_socket_directories": ".",  # The data folder, however long its path is.
        "unix_socket_permissions": "0700",
        "shared_buffers": f"{min(megabytes // 8, 1024)}MB",
        "maintenance_work_mem": f"{min(megabytes // 16, 512)}MB",
        "work_mem": "32MB",
        "effective_cache_size": f"{megabytes // 2}MB",
        "random_page_cost": 1.1,
        "jit": "off",
        # A table that is created and filled in one transaction then skips the write-ahead log.
        "wal_level": "minimal",
        "max_wal_senders": 0,
        "max_logical_replication_workers": 0,
        "max_wal_size": "2GB",
        "checkpoint_timeout": "15min",
        "log_checkpoints": "off",
        # A failed statement, its error and its details may quote people's ids. The client hears of it anyway.
        "log_min_messages": "log",
        "log_min_error_statement": "panic",
        "log_error_verbosity": "terse",
        "max_locks_per_transaction": 512,  # A query over all data sets locks each one's tables and indexes.
        # A container's /dev/shm is too small for parallel queries.
        "dynamic_shared_memory_type": "sysv" if sys.platform == "linux" else "posix",
        # The query of a killed client would otherwise run on, and keep its locks.
        "client_connection_check_interval": "2s",
    }


def _working_in(data: Path) -> dict[str, Any]:
    """Make Popen's options for a program on a data folder, safe from the caller's PG* and locale variables."""
    environment = {"PATH": os.defpath, "TZ": "UTC", "LC_ALL": "C", "PROJ_DATA": str(programs.prefix() / "share/proj")}
    if os.geteuid() != 0:
        return {"cwd": data, "env": environment | {"PGDATA": str(data)}}
    if sys.platform != "linux":
        raise Refusal("PostgreSQL does not run as root. Run locpromo as an ordinary user.")
    if data.stat().st_uid == 0:  # It is new, or root has copied it.
        nobody = pwd.getpwnam("nobody")
        for path in (data, *data.rglob("*")):
            os.lchown(path, nobody.pw_uid, nobody.pw_gid)
    owner = data.stat()
    # PostgreSQL refuses root, and its user may not pass through the folders above the data. So the process enters
    # the folder while it is still root, and from then on calls it by a name that involves none of them.
    return {
        "cwd": data,
        "env": environment | {"PGDATA": "/proc/self/cwd"},
        "user": owner.st_uid,
        "group": owner.st_gid,
        "extra_groups": [],
    }
