"""An upload is a stranger's file."""

import os
import random
import shutil
import socket
import struct

import numpy as np
import pytest
from PIL import Image

from flocktrack_service.client import Client, ServiceError
from flocktrack_service.media.footage import open_footage
from flocktrack_service.videos.hosting.folder import Source
from flocktrack_service.videos.hosting.uploads import open_upload
from tests.service.clip import new_session, refusal
from tests.service.servers import ThreadServer
from tests.service.videos.calls import FIRST_BOX, folder_of, names_in, rows, upload
from tests.toolkit.clips import WALK, write_clip


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"max_video_mb": 0.5, "max_video_frames": 40, "max_pixels": 160 * 120, "max_stall_seconds": 30}
    running = ThreadServer(f"sqlite:///{tmp_path_factory.mktemp('store')}/sessions.db", **limits)
    yield running
    running.stop()


def refused(server, data, query="", **options):
    """The code and detail of an upload that leaves nothing behind."""
    before = names_in(folder_of(server))
    response = server.http.post(f"/videos?{query}", content=data, **options)
    assert names_in(folder_of(server)) == before
    assert str(folder_of(server)) not in response.text
    return refusal(response)[1], response.json()["detail"]


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile '{}'\n",
    ],
    ids=["playlist", "concat"],
)
def test_a_file_that_names_another_is_refused_with_nothing_opened(strict, tmp_path, text):
    """Opening the pipe would hang the worker, which gives another error."""
    os.mkfifo(pipe := tmp_path / "pipe.ts")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        for name in (pipe, f"file://{pipe}", f"http://127.0.0.1:{listener.getsockname()[1]}/clip.ts"):
            code, detail = refused(strict, text.format(name).encode())
            assert (code, "playlists" in detail) == ("invalid_video", True)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_concat_list_that_the_command_follows_is_not_followed_in_an_upload(tmp_path):
    write_clip(tmp_path / "neighbour.ts")
    (tmp_path / "video").write_text("ffconcat version 1.0\nfile neighbour.ts\n")
    assert open_footage(tmp_path / "video").size == (160, 120)
    with pytest.raises(ValueError, match="playlists"):
        open_upload(Source(tmp_path, 10**6))


@pytest.mark.parametrize(
    ("suffix", "codec", "pixels"),
    [
        *((suffix, "libx264", "yuv420p") for suffix in ("mov", "mkv", "avi", "ts", "flv", "h264", "nut")),
        ("webm", "libvpx", "yuv420p"),
        ("mpg", "mpeg2video", "yuv420p"),
        ("wmv", "wmv2", "yuv420p"),
        ("mjpeg", "mjpeg", "yuvj420p"),
        ("y4m", "rawvideo", "yuv420p"),
        ("gif", None, None),
        ("tiff", None, None),
    ],
)
def test_an_upload_without_its_name_gives_the_frames_of_the_command(tmp_path, suffix, codec, pixels):
    file, pictures = tmp_path / f"clip.{suffix}", [WALK[frame] for frame in range(12)]
    if codec:
        write_clip(file, pictures, codec=codec, pixel_format=pixels)
    else:
        first, *rest = map(Image.fromarray, pictures)
        first.save(file, save_all=True, append_images=rest)
    shutil.copyfile(file, tmp_path / "video")
    uploaded = list(open_upload(Source(tmp_path, 10**6), threads=2))
    assert len(uploaded) == 12
    assert np.array_equal(uploaded, list(open_footage(file)))


def test_what_is_no_whole_video_is_refused_with_the_reason(strict, clip, tmp_path):
    cut = write_clip(tmp_path / "cut.mkv").read_bytes()
    for data, words in [
        (b"", "--data-binary"),
        (b"frame,id,x,y\n" * 99, "not a whole video"),
        (random.Random(0).randbytes(9000), "not a whole video"),
        (clip[:-900], "video"),
        (cut[: len(cut) * 2 // 3], "cut short after frame"),
        (b"GIF89a" + struct.pack("<HH", 160, 120) + bytes(20), "video"),
    ]:
        code, detail = refused(strict, data)
        assert (code, words in detail) == ("invalid_video", True), detail
    assert "multipart" in refused(strict, None, files={"file": clip})[1]


def test_each_limit_is_named_and_other_videos_are_unharmed(strict, clip, tmp_path):
    earlier = upload(strict.http, clip)
    wide = write_clip(tmp_path / "wide.mp4", [np.zeros((120, 162, 3), np.uint8)]).read_bytes()
    huge = b"YUV4MPEG2 W16000 H16000 F25:1 Cmono\nFRAME\n" + bytes(999)
    for data, code, words in [
        (bytes(500_001), "too_large", "max_video_mb"),
        (iter([bytes(300_000)] * 2), "too_large", "max_video_mb"),
        (
            write_clip(tmp_path / "long.mp4", [*WALK, WALK[0]]).read_bytes(),
            "too_many_frames",
            "max_video_frames",
        ),
        (wide, "too_many_pixels", "162x120"),
        (huge, "too_many_pixels", "16000x16000"),
    ]:
        found, detail = refused(strict, data)
        assert (found, words in detail) == (code, True), detail
    with Client(strict.url) as client, pytest.raises(ServiceError, match="max_video_mb"):
        client.upload(bytes(20_000_000))
    assert strict.http.get(f"{earlier}/frames/39").is_success


def test_a_frame_that_outgrows_the_limit_midway_is_never_decoded(tmp_path):
    small = write_clip(tmp_path / "small.h264").read_bytes()
    large = write_clip(tmp_path / "large.h264", [np.zeros((480, 640, 3), np.uint8)] * 5).read_bytes()
    (tmp_path / "video").write_bytes(small + large + small)
    for threads in (1, 2):
        unlimited, limited = (open_upload(Source(tmp_path, limit), threads) for limit in (10**6, 160 * 120))
        assert len(list(unlimited)) == 85
        assert len(list(limited)) <= 80


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("box=1,2,3", "invalid_request"),
        ("box=9,9,20,20@40", "invalid_request"),
        (f"box={'a' * 129}=9,9,20,20", "invalid_request"),
        ("box=900,9,20,20", "box_outside"),
        ("tracker=best", "unknown_tracker"),
        ("boxes=9,9,20,20", "invalid_request"),
    ],
    ids=lambda value: value[:20],
)
def test_an_upload_with_a_wrong_query_keeps_nothing(strict, clip, query, code):
    assert refused(strict, clip, query)[0] == code


@pytest.mark.parametrize("declared", [True, False])
def test_an_upload_stops_while_the_disk_still_has_room_for_the_rest(server, clip, monkeypatch, declared):
    earlier = upload(server.http, clip, box=FIRST_BOX)
    usage = shutil.disk_usage(folder_of(server))._replace(total=1000 * len(clip), free=100 * len(clip) + 99)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert refused(server, clip if declared else iter([clip]))[0] == "disk_full"
    assert len(rows(server.http, earlier)) == 40


def test_a_folder_that_cannot_be_made_stops_only_videos(start_server, clip, tmp_path):
    (tmp_path / "file").touch()
    server = start_server(video_folder=str(tmp_path / "file" / "videos"))
    response = server.http.post("/videos", content=clip)
    assert (refusal(response), "video_folder" in response.text) == ((503, "store_unavailable"), True)
    new_session(server)
