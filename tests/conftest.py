import os
import uuid
from pathlib import Path

import pytest
from numba.core.config import reload_config

import flocktrack
from flocktrack import models
from tests import tiny_network

# Tests see no weights unless they ask for some, so that `auto` is the same on every machine.
REAL_WEIGHTS = Path(os.environ.setdefault("FLOCKTRACK_TEST_MODELS", str(models.folder())))
os.environ["FLOCKTRACK_MODELS"] = str(Path(__file__).parent / "no-weights")
flocktrack.use_one_thread()


@pytest.fixture(autouse=True)
def tracks_cache(tmp_path_factory, monkeypatch):
    """No test finds another's passes, or leaves its own in the user's cache."""
    folder = tmp_path_factory.getbasetemp() / "tracks" / uuid.uuid4().hex
    monkeypatch.setenv("FLOCKTRACK_TRACKS", str(folder))
    return folder


@pytest.fixture
def empty_kernel_cache(tmp_path):
    """numba rereads its settings at the next compile after any change, so they are reread at both ends."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
        reload_config()
        yield
    reload_config()


@pytest.fixture
def tiny_weights(tmp_path, monkeypatch):
    folder = tiny_network.write(tmp_path / "weights")
    monkeypatch.setenv("FLOCKTRACK_MODELS", str(folder))
    return folder


@pytest.fixture
def real_weights(monkeypatch):
    monkeypatch.setenv("FLOCKTRACK_MODELS", str(REAL_WEIGHTS))
    if not models.installed():
        pytest.skip("needs the NanoTrack weights: run `flocktrack models install`")
