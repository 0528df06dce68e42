import functools
import http.server
import os
import signal
import threading
from contextlib import closing
from dataclasses import replace

import cv2
import pytest

from flocktrack.scenes import Target, orbit
from flocktrack_service.media.footage import camera, network, open_footage
from flocktrack_toolkit.errors import CutShort, InvalidInput
from flocktrack_toolkit.tracking import open_source, track
from tests.service.servers import wait_until
from tests.toolkit.cameras import FakeCamera, write_certificate
from tests.toolkit.clips import WALK, text, write_clip

SCENE = replace(WALK, frames=80, targets=[Target(orbit((80, 60), (15, 5), 160), (40, 40))])
ENDLESS = replace(SCENE, frames=3000)
STILL = replace(ENDLESS, targets=[Target((80, 60), (40, 40))])
BOTH = pytest.mark.parametrize("scheme", ["http", "rtsp"])


def on_target(tracks, scene):
    return all(found["a"].box.overlap(scene.box(frame)) > 0.7 for frame, found in tracks.frames.items())


@pytest.fixture
def web_folder(tmp_path):
    """The address at which the test's folder is served."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@BOTH
def test_a_slow_reader_gets_the_first_frame_and_then_the_newest(scheme):
    fake = FakeCamera(scheme, ENDLESS)
    shots = open_source(fake.url).read()
    assert next(shots).frame == 0
    wait_until(lambda: fake.sent >= 60)
    assert next(shots).frame > 30
    shots.close()


@BOTH
@pytest.mark.parametrize("damaged", [(), range(20, 3000)], ids=["sound", "only junk"])
def test_no_thread_is_left_inside_ffmpeg_once_reading_has_ended(scheme, damaged):
    fake = FakeCamera(scheme, ENDLESS, damaged=damaged)
    before = set(threading.enumerate())
    with closing(open_source(fake.url).read()) as shots:
        next(shots)
        wait_until(lambda: fake.sent > 30)
    assert set(threading.enumerate()) <= before
    assert fake.sent < 2000


@BOTH
@pytest.mark.parametrize("remote", [False, True])
def test_a_network_camera_is_tracked_and_named_by_its_host(scheme, remote, server_url, tmp_path):
    fake, server = FakeCamera(scheme, SCENE), server_url if remote else None
    url = f"{fake.url}/user=admin&password=secret"
    tracks = track(url, {"a": SCENE.box()}, tracker="fot", stop=75, server=server, out=tmp_path / "t.csv")
    assert (max(tracks.frames), tracks.incidents) == (74, [])
    assert on_target(tracks, SCENE)
    assert {row.partition(",")[0] for row in (tmp_path / "t.csv").read_text().split()} == {"video", fake.name}


def test_an_rtsp_frames_time_is_the_cameras_own():
    shots = list(open_source(FakeCamera("rtsp", SCENE).url).read(0, 30))
    assert [shot.time_s for shot in shots] == pytest.approx([shot.frame / 50 for shot in shots])


@BOTH
def test_a_camera_that_drops_is_reconnected_and_the_gap_is_counted(scheme):
    source = open_source(FakeCamera(scheme, STILL, down=range(30, 80)).url)
    shots = []
    for shot in source.read():
        shots.append(shot)
        if source.incidents and shot.frame > source.incidents[-1].last:
            break
    ((first, last, what),) = source.incidents
    assert (first, what) == (30, camera.DISCONNECTED)
    assert shots[-2].frame < first < last < shots[-1].frame
    assert shots[-1].time_s > shots[-2].time_s


@BOTH
def test_a_camera_is_tracked_past_a_damaged_frame(scheme):
    tracks = track(FakeCamera(scheme, SCENE, damaged=[29]).url, {"a": SCENE.box()}, tracker="fot", stop=60)
    assert [incident[:2] for incident in tracks.incidents] == [(29, 29)]
    assert max(tracks.frames) == 59
    assert on_target(tracks, SCENE)


@BOTH
def test_a_camera_that_changes_size_is_reported_in_its_first_pictures_pixels(scheme):
    pictures = [cv2.resize(one, (240, 180)) if frame >= 30 else one for frame, one in enumerate(SCENE)]
    tracks = track(FakeCamera(scheme, pictures).url, {"a": SCENE.box()}, tracker="fot", stop=60)
    assert [incident.what for incident in tracks.incidents] == ["the size changes to 240x180"]
    assert on_target(tracks, SCENE)


@BOTH
@pytest.mark.parametrize("then_hang", [0, 30])
def test_a_camera_that_stays_away_is_an_error_that_keeps_the_rows(
    scheme, then_hang, command, tmp_path, monkeypatch
):
    monkeypatch.setattr(network, "PATIENCE_S", 2.0)
    monkeypatch.setattr(camera, "RECONNECT_S", 0.1)
    url = FakeCamera(scheme, replace(SCENE, frames=40), then_hang=then_hang).url
    ran = command("track", url, "--box", text(SCENE.box()), "--tracker", "fot", "--out", "t.csv")
    assert ran.code == 1
    assert "did not come back within 0.1 s" in ran.err
    assert ("silent for 2 s" in ran.err) == bool(then_hang)
    assert "secret" not in ran.err
    assert (tmp_path / "t.csv.partial").read_text().count("\n") > 2


def test_ctrl_c_completes_a_cameras_output(command, tmp_path):
    fake, partial = FakeCamera("http", ENDLESS), tmp_path / "t.csv.partial"

    def press():
        wait_until(lambda: partial.exists() and partial.stat().st_size > 500)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()
    ran = command("track", fake.url, "--box", text(SCENE.box()), "--tracker", "fot", "--out", "t.csv")
    assert (ran.code, partial.exists()) == (0, False)
    assert 5 < (tmp_path / "t.csv").read_text().count("\n") < 3000


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
@pytest.mark.parametrize("trusted", [None, "other.pem", "authority.pem"])
def test_a_camera_with_a_wrong_certificate_is_refused_and_sent_nothing(scheme, trusted, tmp_path):
    write_certificate(tmp_path / "other.pem", "IP:127.0.0.1")
    authority = write_certificate(tmp_path / "authority.pem", "DNS:authority.test")
    certificate = write_certificate(tmp_path / "cam.pem", "DNS:elsewhere.test", authority)
    fake = FakeCamera(scheme, SCENE, certificate=certificate)
    with pytest.raises(InvalidInput, match=r"is not trusted: .*--trust FILE"):
        open_source(fake.url, trusted and tmp_path / trusted).shot(0)
    assert fake.requests == []


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
@pytest.mark.parametrize("own", [False, True])
def test_a_camera_is_trusted_by_its_authority_or_by_its_own_certificate_under_any_name(
    scheme, own, command, tmp_path
):
    trusted = write_certificate(tmp_path / "trusted.pem", "DNS:factory.test")
    certificate = trusted if own else write_certificate(tmp_path / "cam.pem", "IP:127.0.0.1", trusted)
    url = FakeCamera(scheme, SCENE, certificate=certificate).url
    ran = command(
        "track", url, "--box", text(SCENE.box()), "--tracker", "fot", "--frames", "0-4", "--trust", trusted
    )
    assert ran.code == 0, ran.err


@pytest.mark.parametrize("name", ["a.mp4", "a.h264"])
def test_a_video_on_a_web_server_is_read_as_the_file_is(tmp_path, web_folder, name):
    path = write_clip(tmp_path / name, rotation=(90, False), movflags="faststart")
    for served, local in zip(
        open_source(f"{web_folder}/{name}").read(), open_footage(path).read(), strict=True
    ):
        assert served[:2] == local[:2]
        assert (served.pixels == local.pixels).all()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_half_a_video_on_a_web_server_is_cut_short(tmp_path, web_folder, name):
    path = write_clip(tmp_path / name, movflags="faststart")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(CutShort):
        list(open_source(f"{web_folder}/{name}"))


def test_a_camera_cannot_be_tracked_backwards():
    with pytest.raises(InvalidInput, match="cannot be tracked backwards"):
        track("999", {"a": WALK.box()}, backwards=True)
