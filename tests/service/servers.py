"""Real servers on loopback, for tests and benchmarks."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import httpx
import redis

from flocktrack_service.server import Server
from flocktrack_service.settings import Settings

ROOT = Path(__file__).parents[2]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"{condition} did not hold within {seconds} s"
        time.sleep(0.01)
    return outcome


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def program(*names):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    assert found, f"{names[0]} is missing; scripts/install-test-servers installs it"
    return found


def metric(url, name):
    response = httpx.get(f"{url}/metrics", timeout=60, verify=False, trust_env=False).raise_for_status()
    lines = response.text.splitlines()
    return next((float(line.split()[-1]) for line in lines if line.startswith(f"flocktrack_{name} ")), 0)


class ThreadServer:
    """The service on a thread, which starts in milliseconds where a process takes seconds."""

    def __init__(self, store, **settings):
        self.settings = Settings(**{"store": store, "port": 0, "threads": 2, "api_keys": ""} | settings)
        self._server = Server(self.settings)
        self.url = self._server.url
        self.port = httpx.URL(self.url).port
        self.http = httpx.Client(base_url=self.url, timeout=60, verify=False, trust_env=False)
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started)

    def metric(self, name):
        return metric(self.url, name)

    def stop(self):
        self.http.close()
        self._server.should_exit = True
        self._thread.join()


class Daemon:
    """A child process that serves one port."""

    def __init__(self, port, command, env=None):
        self.port, self._command, self._env = port, command, env

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.process = subprocess.Popen(self._command, env=self._env, stdout=subprocess.DEVNULL)
        wait_until(lambda: self.process.poll() is not None or listening(self.port))
        assert self.process.poll() is None, f"{self._command[0]} did not start"

    def kill(self):
        self.process.kill()
        self.process.wait()


class Redis(Daemon):
    """Set up as the compose file sets up Valkey."""

    def __init__(self, folder):
        port = free_port()
        options = f"--port {port} --bind 127.0.0.1 --appendonly yes --appendfsync always"
        command = [program("redis-server", "valkey-server"), *options.split(), "--save", "", "--dir", folder]
        super().__init__(port, [*command, "--maxmemory-policy", "noeviction"])
        self.url = f"redis://127.0.0.1:{port}"
        self.admin = redis.Redis(host="127.0.0.1", port=port)

    def start(self):
        super().start()
        wait_until(lambda: not self.admin.info("persistence")["loading"])


@contextlib.contextmanager
def fresh_store(kind):
    """The URL of an empty "sqlite" or "redis" store, and the Redis server if there is one."""
    with tempfile.TemporaryDirectory() as folder:
        if kind == "sqlite":
            yield f"sqlite:///{folder}/sessions.db", None
        else:
            with Redis(folder) as server:
                yield server.url, server


@contextlib.contextmanager
def paused(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Relay:
    """A TCP link to a port, which a test can stall or cut."""

    def __init__(self, port):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.port = port
        self.up, self.down = threading.Event(), threading.Event()
        self._sockets = []
        self.resume()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.cut()

    def resume(self):
        self.up.set()
        self.down.set()

    def cut(self):
        """Break every connection, losing whatever was held back."""
        sockets, self._sockets = self._sockets, []
        for end in sockets:
            _hang_up(end)
        self.resume()

    def _accept(self):
        with self._listener, contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(("127.0.0.1", self.port))
                self._sockets += [near, far]
                for ends in ((near, far, self.up), (far, near, self.down)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()


def pump(source, target, gate):
    with source, contextlib.suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 16):
            gate.wait()
            target.sendall(data)
    _hang_up(target)


def _hang_up(end):
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
