import functools
import hashlib
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import flocktrack
from flocktrack import models
from flocktrack_toolkit import weights
from flocktrack_toolkit.errors import InvalidInput
from tests import tiny_network


@pytest.fixture
def published(tmp_path, monkeypatch):
    """(folder, its address, checksums) of a network on a local server, with nothing installed."""
    monkeypatch.setenv("FLOCKTRACK_MODELS", str(tmp_path / "installed"))
    folder = tiny_network.write(tmp_path / "site" / "v2")
    checksums = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in folder.iterdir()}
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield folder, f"http://127.0.0.1:{server.server_port}", checksums
        server.shutdown()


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
