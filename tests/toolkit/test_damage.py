"""Videos that are cut short, damaged or change size."""

import os

import av
import cv2
import numpy as np
import pytest

from flocktrack_service.media.footage import Incident, Video, base, open_footage
from flocktrack_toolkit.errors import CutShort, InvalidInput
from flocktrack_toolkit.tracking import Mark, track
from tests.toolkit.clips import WALK, text, write_clip

PICTURES = np.array(list(WALK))
MJPEG = {"codec": "mjpeg", "pixel_format": "yuvj420p"}
KINDS = {
    "a.mp4": {"movflags": "faststart"},
    "fragments.mp4": {"movflags": "frag_keyframe+empty_moov"},
    "a.mkv": {"cluster_time_limit": "200"},
    "live.mkv": {"live": "1"},
    "a.webm": {"codec": "libvpx"},
    "a.ts": {},
    "a.m2ts": {},
    "a.avi": {},
    "mjpeg.avi": MJPEG,
    "a.flv": {},
    "a.h264": {},
    "a.mjpeg": MJPEG,
    "a.y4m": {"codec": "rawvideo"},
}
THREADS = pytest.mark.parametrize("threads", [1, 4])


def clip(folder, name):
    return write_clip(folder / name, PICTURES, **KINDS[name])


def packets(path):
    """Each one's position and size, in the order in which their frames are shown."""
    with av.open(str(path)) as container:
        return [
            place
            for _, *place in sorted((one.pts, one.pos, one.size) for one in container.demux() if one.size)
        ]


def zero(path, position, size):
    with path.open("r+b") as file:
        file.seek(position)
        file.write(bytes(size))


def misnumbered(shots, sound):
    """The shots that are pictures of the sound video, but under another number or time."""
    places = {shot.pixels.tobytes(): shot[:2] for shot in sound}
    return [shot[:2] for shot in shots if places.get(shot.pixels.tobytes(), shot[:2]) != shot[:2]]


@THREADS
@pytest.mark.parametrize("name", KINDS)
def test_a_whole_video_has_no_incidents_and_one_that_is_cut_says_so(tmp_path, name, threads):
    path = clip(tmp_path, name)
    whole, size = open_footage(path, threads), path.stat().st_size
    sound = list(whole.read())
    assert ([shot.frame for shot in sound], whole.incidents) == ([*range(40)], [])
    for share in (0.9, 0.71, 0.5):
        os.truncate(path, int(size * share))
        shots = []
        with pytest.raises(CutShort, match=rf"{name} is cut short after frame \d"):
            shots.extend(open_footage(path, threads).read())
        assert shots
        assert misnumbered(shots, sound) == []


@THREADS
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_a_cut_at_the_edge_of_a_packet_is_found(tmp_path, name, threads):
    path = clip(tmp_path, name)
    os.truncate(path, packets(path)[21][0] + 2 * 188 * name.endswith("ts"))
    with pytest.raises(CutShort):
        list(open_footage(path, threads))


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mpeg2video"])
def test_a_transport_stream_is_cut_only_if_it_ends_inside_a_frame(tmp_path, codec):
    path = write_clip(tmp_path / "a.ts", PICTURES, codec=codec)
    whole, filler = path.read_bytes(), b"\x47\x1f\xff\x10".ljust(188, b"\xff")
    path.write_bytes(whole + filler)
    assert len(list(open_footage(path))) == 40
    starts = sorted(position for position, size in packets(path) if size > 1000)
    for start in starts[1:4]:
        path.write_bytes(whole[: start + 3 * 188])
        with pytest.raises(CutShort):
            list(open_footage(path, 4))


def test_a_cut_video_keeps_what_was_tracked_and_fails_unless_the_range_ends_before(command, tmp_path):
    path = clip(tmp_path, "mjpeg.avi")
    os.truncate(path, packets(path)[20][0] - 8)
    arguments = "track", path.name, "--box", text(WALK.box()), "--tracker", "fot", "--out", "t.csv"
    ran = command(*arguments)
    assert ran.code == 1
    assert ran.err.splitlines() == [
        "What was tracked is in t.csv.partial",
        "error: mjpeg.avi is cut short after frame 19",
    ]
    assert (tmp_path / "t.csv.partial").read_text().count("\n") == 21
    assert command(*arguments, "--frames", "0-19").code == 0


@THREADS
@pytest.mark.parametrize("name", ["a.mp4", "mjpeg.avi"])
@pytest.mark.parametrize("frame", [3, 16, 21, 37, 39])
def test_frames_keep_their_numbers_past_a_damaged_one(tmp_path, monkeypatch, name, frame, threads):
    monkeypatch.setattr(base, "REWIND_BYTES", 6 * PICTURES[0].nbytes)
    path = clip(tmp_path, name)
    sound = list(open_footage(path).read())
    zero(path, *packets(path)[frame])
    video = open_footage(path, threads)
    shots = list(video.read())
    listed = [
        n for first, last, what in video.incidents if what == base.UNREADABLE for n in range(first, last + 1)
    ]
    assert frame in listed
    assert len(listed) < 14
    assert sorted([shot.frame for shot in shots] + listed) == [*range(40)]
    assert misnumbered(shots, sound) == []
    assert [shot[:2] for shot in video.rewind(0, 40)] == [shot[:2] for shot in reversed(shots)]


@THREADS
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "mjpeg.avi"])
def test_frames_keep_their_numbers_past_a_hole_that_swallows_their_headers(tmp_path, name, threads):
    path = clip(tmp_path, name)
    sound = list(open_footage(path).read())
    zero(path, packets(path)[14][0] + 300, path.stat().st_size // 6)
    video = open_footage(path, threads)
    shots = list(video.read())
    assert shots[-1].frame == 39
    assert {incident.what for incident in video.incidents} - {base.CONCEALED} == {base.UNREADABLE}
    assert misnumbered(shots, sound) == []


def test_a_damaged_frame_is_tracked_past_and_listed_but_takes_no_box(command, tmp_path):
    path = clip(tmp_path, "mjpeg.avi")
    zero(path, *packets(path)[20])
    ran = command("track", path, "--box", text(WALK.box()), "--tracker", "fot")
    assert (ran.code, ran.out.count("\n")) == (0, 40)
    assert "frame 20             damaged and left out" in ran.err
    back = track(path, [Mark(30, "a", WALK.box(30))], tracker="fot", backwards=True)
    assert back.incidents == [Incident(20, 20, base.UNREADABLE)]
    assert back.frames[0]["a"].box.overlap(WALK.box()) > 0.7
    for backwards in (False, True):
        with pytest.raises(InvalidInput, match="frame 20 has a box, but cannot be read"):
            track(path, [Mark(20, "a", WALK.box(20))], tracker="fot", backwards=backwards)


def test_labelled_footage_may_miss_no_frame(tmp_path):
    path = clip(tmp_path, "mjpeg.avi")
    zero(path, *packets(path)[20])
    with pytest.raises(InvalidInput, match="frame 20: damaged"):
        list(Video(path))


def test_joined_recordings_of_two_sizes_are_one_video_in_the_first_ones_pixels(tmp_path):
    first = write_clip(tmp_path / "1.ts", PICTURES[:20])
    second = write_clip(tmp_path / "2.ts", [cv2.resize(picture, (240, 180)) for picture in PICTURES[20:]])
    (path := tmp_path / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    tracks = track(path, [Mark(30, "a", WALK.box(30))], tracker="fot", backwards=True)
    assert Incident(20, 20, "the size changes to 240x180") in tracks.incidents
    assert all(tracks.frames[frame]["a"].box.overlap(WALK.box(frame)) > 0.7 for frame in range(40))
    assert [shot.time_s for shot in open_footage(path).read()] == pytest.approx(np.arange(40) / 25)


def test_a_broadcast_that_was_joined_between_keyframes_starts_at_frame_0(tmp_path):
    path = clip(tmp_path, "a.ts")
    path.write_bytes(path.read_bytes()[packets(path)[2][0] :])
    video = open_footage(path, 4)
    assert ([shot.frame for shot in video.read()], video.incidents) == ([*range(33)], [])
