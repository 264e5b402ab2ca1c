"""The product as its users run it, in a home that is thrown away."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

DATASET = "measured"
# A child counts its parent's memory as its own peak, so a small process in between does the measuring.
METER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[2:])
_, status, usage = os.wait4(child.pid, 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - start, usage.ru_maxrss, file=file)
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Cost:
    """What one command took, and where its output is."""

    seconds: float
    gib: float  # the peak of the largest process
    printed: Path


class Product:
    """An installation with a home and a port of its own."""

    def __init__(self, scratch: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.port = server.getsockname()[1]
        self.scratch = scratch
        self.env = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
        self.env |= {
            "LOCPROMO_HOME": str(scratch / "home"),
            "LOCPROMO_PORT": str(self.port),
            "LOCPROMO_BASEMAP": "none",
        }

    def run(self, *arguments: object, module: str = "locpromo") -> Cost:
        """Run a command to its end, and measure it."""
        printed, meter = self.scratch / "printed", self.scratch / "meter"
        command = [sys.executable, "-c", METER, str(meter), sys.executable, "-m", module, *map(str, arguments)]
        with printed.open("wb") as output:
            done = subprocess.run(command, env=self.env, stdout=output, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise RuntimeError(f"{module} {arguments} failed:\n{done.stderr}")
        seconds, peak = map(float, meter.read_text().split())
        return Cost(seconds, peak / 2 ** (30 if sys.platform == "darwin" else 20), printed)

    def says(self, *arguments: object) -> str:
        """Run a command, and return what it printed."""
        return self.run(*arguments).printed.read_text().strip()

    @contextmanager
    def up(self) -> Iterator[tuple[int, float]]:
        """Run `locpromo up`, and yield its process id and the seconds until it was healthy."""
        start, command = time.perf_counter(), [sys.executable, "-m", "locpromo", "up"]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True) as process:
            try:
                if not any("Ctrl-C" in line for line in process.stdout or ()):
                    raise RuntimeError("`up` stopped before it was healthy.")
                yield process.pid, time.perf_counter() - start
            finally:
                process.send_signal(signal.SIGINT)


@contextmanager
def fresh_product() -> Iterator[Product]:
    """Yield an empty installation, and delete it afterwards."""
    with tempfile.TemporaryDirectory(prefix="locpromo-benchmark-") as scratch:
        yield Product(Path(scratch))
