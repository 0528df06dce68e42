import struct
import threading
from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from flocktrack_service.media.footage import Images, base, open_footage
from flocktrack_toolkit.errors import InvalidInput
from tests.toolkit.clips import WALK, write_clip, write_images


def alike(first, second):
    return first.shape == second.shape and np.abs(first.astype(int) - second).mean() < 6


def test_a_variable_rate_video_gives_each_frame_with_its_own_time(tmp_path):
    ticks = [500, 540, 550, 900, 2000]
    shots = list(open_footage(write_clip(tmp_path / "a.mkv", list(WALK)[:5], ticks)).read())
    assert [shot.frame for shot in shots] == [0, 1, 2, 3, 4]
    assert [shot.time_s for shot in shots] == pytest.approx([0, 0.04, 0.05, 0.4, 1.5])


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *((f"a.{suffix}", "libx264") for suffix in ("mp4", "mkv", "ts", "avi", "flv", "h264")),
        *(("a.avi", "mpeg4"), ("a.mpg", "mpeg2video"), ("a.m2v", "mpeg2video"), ("a.wmv", "wmv2")),
    ],
)
@pytest.mark.parametrize("threads", [1, 4])
def test_times_follow_the_streams_own_rate_in_every_container(tmp_path, name, codec, threads):
    video = open_footage(write_clip(tmp_path / name, codec=codec, rate=50), threads)
    assert [shot.time_s for shot in video.read()] == pytest.approx(np.arange(40) / 50)
    assert video.rate == 50


@pytest.mark.parametrize(("codec", "b_frames"), [("libx264", "3"), ("mpeg4", "2")])
def test_an_avi_with_reordered_frames_keeps_its_pauses(tmp_path, codec, b_frames):
    slots = [0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 18, 19]
    with av.open(str(tmp_path / "a.avi"), "w") as container:
        stream = container.add_stream(codec, 25, {"bf": b_frames}, width=160, height=120)
        for slot in slots:
            frame = av.VideoFrame.from_ndarray(WALK[slot], "bgr24")
            frame.pts = slot
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    times = [shot.time_s for shot in open_footage(tmp_path / "a.avi").read()]
    assert times == pytest.approx(np.array(slots) / 25)


@pytest.mark.parametrize("name", ["a.mjpeg", "a.mjpg"])
def test_a_video_without_timing_has_no_times(tmp_path, name):
    path = write_clip(tmp_path / name, codec="mjpeg", pixel_format="yuvj420p")
    assert [shot.time_s for shot in open_footage(path).read()] == [None] * 40


@pytest.mark.parametrize(("write", "name"), [(write_clip, "a.mp4"), (write_images, "a")])
def test_reading_ahead_gives_the_frames_of_reading_and_leaves_no_thread(tmp_path, write, name):
    source, threads = open_footage(write(tmp_path / name)), set(threading.enumerate())
    for ahead, plain in zip(source.read_ahead(3, 20), source.read(3, 20), strict=True):
        assert ahead[:2] == plain[:2]
        assert np.array_equal(ahead.pixels, plain.pixels)
    with closing(source.read_ahead()) as abandoned:
        next(abandoned)
    assert set(threading.enumerate()) <= threads


def test_a_damaged_picture_that_was_read_ahead_costs_no_earlier_frame(tmp_path):
    source = Images(write_images(tmp_path / "a"))
    source.files[5].write_bytes(b"junk")
    shots = source.read_ahead()
    assert [next(shots).frame for _ in range(5)] == [0, 1, 2, 3, 4]
    with pytest.raises(InvalidInput, match=source.files[5].name):
        next(shots)


@pytest.mark.parametrize("declared", [7, 400])
def test_a_wrong_declared_frame_count_changes_nothing(tmp_path, declared):
    path = write_clip(tmp_path / "a.avi", codec="mpeg4")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"strh") + 40, declared)
    path.write_bytes(data)
    video = open_footage(path)
    assert video.expected == declared
    assert (len(list(video)), video.incidents) == (len(WALK), [])


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_video_rotated_by_metadata_is_read_as_displayed(tmp_path, degrees, mirrored):
    path = write_clip(tmp_path / "a.mp4", [WALK[0]], rotation=(degrees, mirrored))
    displayed = np.rot90(WALK[0], degrees // 90)
    assert alike(open_footage(path).shot(0).pixels, displayed[:, ::-1] if mirrored else displayed)


def test_sixteen_bit_video_keeps_its_depth(tmp_path):
    thermal = 7000 + WALK[0][..., 1].astype(np.uint16)
    path = write_clip(tmp_path / "a.mkv", [thermal], codec="ffv1", pixel_format="gray16le")
    assert np.array_equal(open_footage(path).shot(0).pixels, thermal)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
def test_rewinding_gives_the_same_frames_in_reverse(tmp_path, monkeypatch, name):
    monkeypatch.setattr(base, "REWIND_BYTES", 6 * WALK[0].nbytes)
    path = write_clip(tmp_path / name)
    forwards, backwards = list(open_footage(path).read(3, 37)), list(open_footage(path).rewind(3, 37))
    assert [shot[:2] for shot in backwards] == [shot[:2] for shot in reversed(forwards)]
    assert np.array_equal([shot.pixels for shot in backwards], [shot.pixels for shot in reversed(forwards)])
    assert len(forwards) == 34


def test_images_come_in_natural_order_without_hidden_or_other_files(tmp_path):
    write_images(tmp_path, list(WALK)[:12], "frame{}.PNG")
    (tmp_path / "._frame1.PNG").write_bytes(b"resource fork")
    (tmp_path / "Thumbs.db").write_bytes(b"")
    assert np.array_equal(list(open_footage(tmp_path)), list(WALK)[:12])


def test_a_photo_is_turned_as_its_exif_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(cv2.cvtColor(WALK[0], cv2.COLOR_BGR2RGB)).save(tmp_path / "1.jpg", exif=exif, quality=95)
    assert alike(open_footage(tmp_path).shot(0).pixels, np.rot90(WALK[0], -1))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mp4", None, "No such file"),
        ("a.mp4", b"", "cannot read .*a.mp4 as a video"),
        ("a.txt", b"1,2,3,4\n" * 200, "a.txt"),
        ("folder/1.jpg", b"junk", r"1\.jpg: .*not a readable"),
        ("folder/notes.md", b"", "holds no images"),
    ],
)
def test_unusable_footage_is_named_with_the_cause(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InvalidInput, match=message):
        list(open_footage(tmp_path / name.partition("/")[0]))
