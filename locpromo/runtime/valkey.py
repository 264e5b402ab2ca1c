"""The private Redis, in its BSD-licensed form Valkey."""

import signal
import socket
import subprocess
from typing import Any

from locpromo.runtime import paths, programs
from locpromo.runtime.private_server import PrivateServer


class Valkey(PrivateServer):
    name = "redis"
    socket_name = "redis.sock"
    stop_signal = signal.SIGTERM

    def prepare(self) -> None:
        programs.prefix_with(programs.VALKEY)
        paths.folder(self.name)

    def launch(self, **options: Any) -> subprocess.Popen[bytes]:
        settings = {
            "port": "0",
            "unixsocket": self.socket_name,
            "unixsocketperm": "700",
            "save": "",  # It carries only job ids and caches. PostgreSQL holds the truth.
            "hz": "50",  # It acts on a request to stop only at its next tick.
            "locale-collate": "C",  # It would not start if the caller's locale were not installed.
        }
        arguments = [word for name, value in settings.items() for word in (f"--{name}", value)]
        return subprocess.Popen([programs.program("valkey-server"), *arguments], cwd=self.folder, **options)

    def answers(self) -> bool:
        try:
            with socket.socket(socket.AF_UNIX) as client:
                client.settimeout(1)
                client.connect(str(self.socket_path))
                client.sendall(b"PING\r\n")
                return client.recv(16).startswith(b"+PONG")
        except OSError:
            return False
