import contextlib
import functools
import hashlib
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import flocktrack
from flocktrack import models
from flocktrack_toolkit import weights
from flocktrack_toolkit.errors import InvalidInput
from tests import tiny_network


class SocksProxy(SimpleHTTPRequestHandler):
    """Accepts a SOCKS5 connection to an IPv4 address, and then answers as the site would."""

    def handle(self):
        for asked, answer in (3, b"\5\0"), (10, b"\5\0\0\1" + bytes(6)):
            self.rfile.read(asked)
            self.wfile.write(answer)
        super().handle()


class NotSocks(SimpleHTTPRequestHandler):
    def handle(self):
        self.rfile.read(3)
        self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")


@contextlib.contextmanager
def serving(handler, folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def published(tmp_path, monkeypatch):
    """(folder, its address, checksums) of a network on a local server, with nothing installed."""
    monkeypatch.setenv("FLOCKTRACK_MODELS", str(tmp_path / "installed"))
    folder = tiny_network.write(tmp_path / "site" / "v2")
    checksums = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in folder.iterdir()}
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with serving(SimpleHTTPRequestHandler, folder) as address:
        yield folder, f"http://{address}", checksums


def test_a_download_makes_auto_hybrid_and_is_not_repeated(published):
    _, url, checksums = published
    assert flocktrack.resolve("auto") == "classic"
    assert weights.install(source=url, checksums=checksums)
    assert flocktrack.resolve("auto") == "hybrid"
    assert {file.name for file in models.folder().iterdir()} == set(checksums)
    assert not weights.install(source=f"{url}/gone", checksums=checksums)


@pytest.mark.parametrize(
    ("damage", "words"),
    [(lambda file: file.write_bytes(b"other"), "SHA-256"), (lambda file: file.unlink(), "404")],
)
def test_one_bad_file_installs_nothing(published, damage, words):
    folder, url, checksums = published
    damage(folder / models.HEAD)
    with pytest.raises(InvalidInput, match=words):
        weights.install(source=url, checksums=checksums)
    assert not models.folder().exists()


def test_a_download_goes_through_a_socks_proxy(published, monkeypatch):
    folder, url, checksums = published
    # Only the proxy has the files under this path.
    with serving(SocksProxy, folder.parent) as address:
        monkeypatch.setenv("ALL_PROXY", f"socks5://{address}")
        assert weights.install(source=f"{url}/{folder.name}", checksums=checksums)


@pytest.mark.parametrize("proxy", ["socks4://me:secret@{}", "http://me:secret/@{}", "socks5://me:secret@{}"])
def test_a_proxy_that_cannot_be_used_gets_a_message_without_its_password(published, monkeypatch, proxy):
    folder, url, checksums = published
    with serving(NotSocks, folder) as address, pytest.raises(InvalidInput, match="use --from DIR") as refusal:
        monkeypatch.setenv("ALL_PROXY", proxy.format(address))
        weights.install(source=url, checksums=checksums)
    assert "secret" not in str(refusal.value)


def test_a_folder_is_searched_by_content_past_other_versions(published):
    folder, _, checksums = published
    tiny_network.write(folder.parent / "v1", sharpness=3)
    assert weights.install(folder.parent, checksums=checksums)
    assert (models.folder() / models.HEAD).read_bytes() == (folder / models.HEAD).read_bytes()


def test_a_folder_that_cannot_be_written_says_how_to_choose_another(published):
    folder, _, checksums = published
    models.folder().touch()
    with pytest.raises(InvalidInput, match="set FLOCKTRACK_MODELS"):
        weights.install(folder, checksums=checksums)


def test_the_command_refuses_a_folder_without_the_real_weights(published, command):
    ran = command("models", "install", "--from", published[0])
    assert ran.code == 1 and "is NanoTrack v2's nanotrack_backbone_sim.onnx" in ran.err
