import pytest

from tests.toolkit.clips import write_clip


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """The bytes of `WALK` as an MP4 file."""
    return write_clip(tmp_path_factory.mktemp("clip") / "walk.mp4").read_bytes()
