"""The client under proxy variables. The server's name exists only for the proxy on loopback."""

import contextlib
import os
import socket
import socketserver
import threading

import httpx
import pytest

from flocktrack.errors import InvalidOption
from flocktrack_service.client import Client, ServiceError
from flocktrack_service.client.proxies import proxy_for
from tests.service.clip import BOX, JPEGS
from tests.service.servers import pump

URL = "http://tracker.test:8000"


class Socks5(socketserver.StreamRequestHandler):
    """Whatever name it is asked for, it connects to the test's server."""

    def handle(self):
        methods = self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\2" if 2 in methods else b"\5\0")
        login = []
        if 2 in methods:
            self.rfile.read(1)
            login = [self.text(), self.text()]
            self.wfile.write(b"\1\0")
        self.rfile.read(4)
        self.server.asked.append([*login, self.text(), int.from_bytes(self.rfile.read(2))])
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        far, gate = socket.create_connection(("127.0.0.1", self.server.target)), threading.Event()
        gate.set()
        threading.Thread(target=pump, args=[far, self.request, gate], daemon=True).start()
        pump(self.request.dup(), far, gate)

    def text(self):
        return self.rfile.read(self.rfile.read(1)[0]).decode()


class NotSocks(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(99)
        self.request.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")


@contextlib.contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as proxy:
        proxy.daemon_threads, proxy.asked = True, []
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield proxy, f"127.0.0.1:{proxy.server_address[1]}"
        proxy.shutdown()


@pytest.fixture(autouse=True)
def no_other_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("variable", "login", "heard"), [("ALL_PROXY", "", []), ("http_proxy", "me:a%2Fb@", ["me", "a/b"])]
)
def test_calls_and_streams_both_go_through_a_socks5_proxy(start_server, monkeypatch, variable, login, heard):
    with serving(Socks5) as (proxy, address):
        proxy.target = start_server(allowed_hosts="tracker.test").port
        monkeypatch.setenv(variable, f"socks5://{login}{address}")
        with Client(URL) as client, client.create("fot", boxes=[BOX]) as session:
            assert len(list(session.stream(JPEGS[:3]))) == 3
    assert proxy.asked == [[*heard, "tracker.test", 8000]] * 2


@pytest.mark.parametrize("variable", ["ALL_PROXY", "HTTP_PROXY"])
@pytest.mark.parametrize("proxy", ["socks4://me:secret@127.0.0.1:9", "http://me:secret/@127.0.0.1:9"])
def test_a_proxy_that_cannot_be_used_is_named_and_stops_only_who_needs_it(
    server, monkeypatch, variable, proxy
):
    monkeypatch.setenv(variable, proxy)
    with pytest.raises(InvalidOption, match=f"{variable} must be") as refusal:
        Client(URL)
    assert "secret" not in str(refusal.value)
    with Client(server.url) as client:
        assert client.trackers().trackers
    monkeypatch.setenv("NO_PROXY", "other.test,tracker.test")
    assert proxy_for(httpx.URL(URL)) is None


def test_a_proxy_that_does_not_speak_socks5_is_a_service_error(monkeypatch):
    with serving(NotSocks) as (_, address):
        monkeypatch.setenv("ALL_PROXY", f"socks5://{address}")
        with Client(URL, timeout=0.5) as client, pytest.raises(ServiceError, match="unreachable"):
            client.trackers()
