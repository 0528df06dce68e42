import lzma

import pytest

import flocktrack
from flocktrack_service.client import Client
from tests.service.clip import SCENE, Socket, jpeg, refusal, send_frames
from tests.service.samples import FOLDER, FRAMES

SAMPLES = sorted(FOLDER.glob("*/*.db.xz"))


@pytest.fixture
def serve_sample(start_server, tmp_path):
    def serve(sample):
        (tmp_path / "sample.db").write_bytes(lzma.decompress(sample.read_bytes()))
        server = start_server(f"sqlite:///{tmp_path}/sample.db")
        [stored] = server.http.get("/sessions").json()["sessions"]
        return server, stored

    return serve


def test_this_version_has_a_sample_of_every_tracker():
    present = {sample.name for sample in SAMPLES if sample.parent.name == flocktrack.__version__}
    expected = {f"{info.name}.db.xz" for info in flocktrack.trackers()}
    assert present == expected, "run: python -m tests.service.samples"


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: str(sample.relative_to(FOLDER)))
def test_a_session_stored_by_any_release_goes_on_tracking(sample, serve_sample, tiny_weights):
    server, stored = serve_sample(sample)
    assert (f"{stored['tracker']}.db.xz", stored["next_frame"]) == (sample.name, FRAMES)
    [kept_reply] = send_frames(server, f"/sessions/{stored['id']}", [FRAMES - 1])
    assert kept_reply["objects"] == stored["objects"][:2]
    with Socket(server, f"/sessions/{stored['id']}", f"after={FRAMES - 2}") as socket:
        assert socket.receive() == kept_reply
    with Client(server.url) as client:
        result = client.open(stored["id"]).track(jpeg(FRAMES))
    assert result["tracked"].box.overlap(flocktrack.Box(*stored["objects"][0]["box"])) > 0.5
    assert result["refused"].error == "box_outside"
    assert result["waiting"].box == SCENE.box(FRAMES, 1)


def test_a_session_whose_weights_are_missing_is_kept_and_never_falls_back(serve_sample):
    server, stored = serve_sample(FOLDER / flocktrack.__version__ / "hybrid.db.xz")
    path = f"/sessions/{stored['id']}"
    assert refusal(server.http.post(f"{path}/frames", content=jpeg(FRAMES))) == (422, "model_unavailable")
    assert server.http.get(path).json() == stored
