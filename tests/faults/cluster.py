"""The Compose file's own commands, outside containers: each in a home of its own, around a real S3 server."""

import json
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
import botocore.exceptions
import psycopg
from botocore.config import Config

from locpromo.runtime import programs
from tests.support import eventually, free_port

TOOLS = ("seaweedfs 4.*", "docker-compose >=2.24")
COMPOSE_FILE = Path(__file__).parents[2] / "docker/compose.yaml"
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def compose_config(folder, **variables):
    """What Compose makes of the file. It is copied, so that a developer's own .env plays no part."""
    command = [programs.prefix(TOOLS) / "bin/docker-compose", "-f", shutil.copy(COMPOSE_FILE, folder)]
    return subprocess.run([*command, "config", "--format=json"], env=variables, capture_output=True, text=True)


@contextmanager
def process(command, env, log, **options):
    options |= {"env": env, "cwd": log.parent, "start_new_session": True}
    with (
        log.open("ab") as output,
        subprocess.Popen(command, stdout=output, stderr=output, **options) as it,
    ):
        try:
            yield it
        finally:
            with suppress(ProcessLookupError):
                os.killpg(it.pid, signal.SIGKILL)


@contextmanager
def postgres_server(major, **settings):
    """A PostgreSQL of that version with PostGIS, as an operator might have it. Yields its address."""
    folder, port = Path(tempfile.mkdtemp(prefix="locpromo-postgres-", dir="/tmp")), free_port()
    programs_folder = programs.prefix((f"postgresql {major}.*", "postgis")) / "bin"
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else os.geteuid()  # it refuses root
    os.chown(folder, user, -1)
    initdb = [programs_folder / "initdb", "--username=locpromo", "--encoding=UTF8", "--no-sync", "data"]
    settings |= {"port": port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", "fsync": "off"}
    command = [programs_folder / "postgres", "-D", "data", *(f"--{name}={value}" for name, value in settings.items())]
    address = f"postgres://locpromo@127.0.0.1:{port}/postgres"

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(address):
            return True

    try:
        subprocess.run(initdb, cwd=folder, user=user, env={"LC_ALL": "C.UTF-8"}, check=True, capture_output=True)
        with process(command, {}, folder / "postgres.log", user=user) as server:
            try:
                eventually(answers)
                yield address
            finally:
                server.send_signal(signal.SIGQUIT)  # its children have sessions of their own
                server.wait()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def s3_server(folder):
    """SeaweedFS on loopback. Yields the settings that lead to its bucket."""
    key, secret = "tests", secrets.token_hex(16)
    identity = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "dir": folder}
    for name in ("master", "volume", "filer", "s3"):
        options |= {f"{name}.port": free_port(), f"{name}.port.grpc": free_port()}
    options |= {"s3": "true", "s3.port.iceberg": 0, "s3.config": folder / "s3.json"}
    options |= {"s3.localSocket": folder / "s3.sock", "filer.localSocket": folder / "filer.sock"}
    options |= {"master.peers": "none", "master.volumeSizeLimitMB": 64, "volume.max": 20}
    command = [programs.prefix(TOOLS) / "bin/weed", "server", *(f"-{name}={value}" for name, value in options.items())]
    endpoint = f"http://127.0.0.1:{options['s3.port']}"
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=endpoint,
        aws_access_key_id=key,
        aws_secret_access_key=secret,
        config=Config(retries={"max_attempts": 0}),
    )

    def takes_files():
        assert server.poll() is None, (folder / "weed.log").read_text()
        with suppress(botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="tests")
            return client.put_object(Bucket="tests", Key="someone else's", Body=b"file")

    with process(command, {"HOME": str(folder)}, folder / "weed.log") as server, ExitStack() as stack:
        for name in ("master", "volume", "filer", "s3"):  # it has no option to put these elsewhere
            left = Path(f"/tmp/seaweedfs-{name}-grpc-{options[f'{name}.port.grpc']}.sock")
            stack.callback(left.unlink, missing_ok=True)
        eventually(takes_files)
        settings = {"LOCPROMO_S3_BUCKET": "tests", "LOCPROMO_S3_ENDPOINT": endpoint, "LOCPROMO_S3_REGION": "us-east-1"}
        yield client, settings | {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret}
