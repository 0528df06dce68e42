"""The page reads a video file as `flocktrack track` does: the same frames, times and pictures."""

import base64
from contextlib import nullcontext

import av
import cv2
import numpy as np
import pytest

from flocktrack.scenes import Scene, Target, line
from flocktrack_service.errors import CutShort
from flocktrack_service.media.footage import Video
from tests.web.clips import stamped, write_video

SCENE = Scene(25, [Target(line((30, 30), (3, 1)), (30, 30))], size=(128, 72), pan=(5, 0))
READ = """async ([data, jumps]) => {
    const { openVideo } = await import("/web/media/video.js");
    const video = await openVideo(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt())], "clip"));
    const { width, height } = video;
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    const pictures = [];
    for (const frame of [...video.times.keys(), ...jumps]) {
        canvas.getContext("2d").drawImage(await video.picture(frame), 0, 0);
        pictures.push([frame, canvas.toDataURL().split(",")[1]]);
    }
    return { times: [...video.times], pictures };
}"""
UNEVEN = [100 * frame + 400 * (frame // 6) + 30 * (frame % 2) for frame in range(25)]
FAST_VPX = {"deadline": "realtime", "g": "10", "b": "500k"}
FILES = {
    "b-frames.mp4": {"options": {"x264-params": "bframes=3:b-adapt=0:scenecut=0"}},
    "open-gop.mp4": {"options": {"x264-params": "bframes=3:b-adapt=0:scenecut=0:open-gop=1"}},
    "variable-rate.mp4": {"ticks": UNEVEN},
    "trimmed.mp4": {"ticks": [100 * (frame - 3) for frame in range(25)]},
    "with-sound.mov": {"sound": True},
    "fragmented.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}, "sound": True},
    "fragmented-later.mp4": {"muxer": {"movflags": "frag_keyframe+default_base_moof"}},
    "portrait.mp4": {"turn": (90, False)},
    "upside-down.mp4": {"turn": (180, False)},
    "mirrored.mp4": {"turn": (270, True)},
    "portrait.mkv": {"turn": (90, False), "sound": True},
    "mirrored.mkv": {"turn": (90, True)},
    "vp8.webm": {"codec": "libvpx", "options": FAST_VPX},
    "recorded.webm": {"codec": "libvpx-vp9", "options": FAST_VPX, "muxer": {"live": "1"}, "ticks": UNEVEN},
    "vp9.mp4": {"codec": "libvpx-vp9", "options": FAST_VPX},
    "av1.mp4": {"codec": "libsvtav1", "options": {"preset": "12", "crf": "15", "g": "10"}},
}


@pytest.fixture(scope="module")
def page(browser, server):
    with browser.new_page() as shared:
        shared.goto(f"{server.url}/healthz")
        yield shared


def read(page, data, jumps=()):
    return page.evaluate(READ, [base64.b64encode(data).decode(), list(jumps)])


def assert_same_as_the_command(page, path, jumps, cut=False):
    shots = []
    with pytest.raises(CutShort) if cut else nullcontext():
        shots.extend(Video(path).read())
    found = read(page, path.read_bytes(), jumps)
    assert found["times"] == pytest.approx([shot.time_s for shot in shots], abs=1e-6)
    for frame, png in found["pictures"]:
        picture = cv2.imdecode(np.frombuffer(base64.b64decode(png), np.uint8), cv2.IMREAD_COLOR)
        errors = [cv2.absdiff(picture, shot.pixels).mean() for shot in shots]
        assert np.argmin(errors) == frame
        assert errors[frame] < 8  # Decoders differ in how they bring colour to full size.


@pytest.mark.parametrize("name", FILES)
def test_every_frame_comes_with_its_number_and_time_as_displayed(page, tmp_path, name):
    path = write_video(tmp_path / name, stamped(SCENE), **FILES[name])
    assert_same_as_the_command(page, path, jumps=[13, 9, 9, 2, 19, 0])


def test_a_recording_that_was_cut_short_plays_as_far_as_it_goes(page, tmp_path):
    path = write_video(tmp_path / "cut.webm", stamped(SCENE), **FILES["recorded.webm"])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert_same_as_the_command(page, path, jumps=[1], cut=True)


def test_a_file_that_cannot_be_played_gets_a_reason(page, tmp_path):
    whole = write_video(tmp_path / "whole.mp4", SCENE).read_bytes()
    indexed = write_video(tmp_path / "indexed.mp4", SCENE, muxer={"movflags": "faststart"})
    with av.open(str(indexed)) as container:
        second_key_frame = [packet.pos for packet in container.demux() if packet.is_keyframe][1]
    reasons = {
        b"": "it is not an MP4",
        whole[: len(whole) // 2]: "its index is missing",
        whole.replace(b"stsz", b"junk"): "its index is damaged",
        whole.replace(b"vide", b"soun"): "it holds no video",
        indexed.read_bytes()[:second_key_frame]: "damaged at frame",
        write_video(tmp_path / "old.mp4", SCENE, "mpeg4").read_bytes(): r"cannot decode its codec \(mp4v\)",
    }
    for data, reason in reasons.items():
        with pytest.raises(Exception, match=reason):
            read(page, data)
