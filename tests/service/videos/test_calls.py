"""From an upload to its tracks, frames and review list."""

import io
import json
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest

from flocktrack import Box
from flocktrack_service.client import Client, ServiceError
from flocktrack_service.media.footage import open_footage
from tests.service.clip import refusal
from tests.service.videos.calls import (
    FIRST_BOX,
    box_of,
    folder_of,
    id_of,
    names_in,
    put,
    rows,
    upload,
    walker,
)
from tests.toolkit.clips import WALK, write_clip


def test_one_upload_with_a_box_gives_its_track(server, clip):
    response = server.http.post(
        "/videos", params={"name": "walk.mp4", "box": FIRST_BOX, "tracker": "fot"}, content=clip
    )
    facts, path = response.json(), response.headers["location"]
    expected = {
        "id": id_of(path),
        "name": "walk.mp4",
        "frames": 40,
        "width": 160,
        "height": 120,
        "revision": 1,
    }
    assert (response.status_code, facts) == (201, facts | expected | {"rate": 25, "size_bytes": len(clip)})
    tracked = rows(server.http, path)
    assert [(row["video"], row["frame"], row["id"]) for row in tracked] == [
        ("walk.mp4", n, "ann") for n in range(40)
    ]
    assert all(Box(*box_of(row)).overlap(WALK.box(row["frame"])) > 0.7 for row in tracked)
    assert rows(server.http, path, frames="10-12") == tracked[10:13]
    assert rows(server.http, path, frames="39") == rows(server.http, path, frames="39-99") == tracked[39:]
    info = server.http.get(path).json()
    assert info["progress"] == {"state": "finished", "done": 40, "total": 40, "error": None}
    assert facts in server.http.get("/videos?limit=500").json()["videos"]


def test_deleting_takes_the_file_and_all_that_came_from_it(server, clip):
    path = upload(server.http, clip, box=FIRST_BOX)
    assert id_of(path) in names_in(folder_of(server))
    assert folder_of(server).stat().st_mode & 0o077 == 0
    assert server.http.delete(path).status_code == 204
    assert id_of(path) not in names_in(folder_of(server))
    for tail in ("", "/tracks", "/keyframes", "/frames/0"):
        assert refusal(server.http.get(path + tail)) == (404, "unknown_video")


def test_an_edit_replaces_the_keyframes_and_computes_only_its_stretches(server, clip):
    path = upload(server.http, clip)
    assert rows(server.http, path) == []
    ann, bob = walker("ann", 0, 0, 20, label="walker"), walker("bob", 1, 0)
    stored = put(server.http, path, ann, bob)
    assert stored.json() == {
        "tracker": "fot",
        "options": {},
        "backwards": False,
        "objects": [ann, bob],
        "revision": 2,
    }
    assert server.http.get(f"{path}/keyframes").json() == stored.json()
    before = rows(server.http, path)
    cache = folder_of(server) / id_of(path) / "cache"
    written = {file: file.stat().st_mtime_ns for file in cache.iterdir()}

    bob["keyframes"].append({"frame": 30, "box": None})
    put(server.http, path, ann, bob).raise_for_status()
    after = rows(server.http, path)
    assert [row for row in after if row["id"] == "ann"] == [row for row in before if row["id"] == "ann"]
    assert [row["frame"] for row in after if row["id"] == "bob" and row["x"] is not None] == list(range(30))
    new = [file for file in cache.iterdir() if written.get(file) != file.stat().st_mtime_ns]
    assert len(new) == 1, "only bob's shortened stretch is written"


def test_a_stale_revision_is_refused_and_a_repeated_edit_is_not(server, clip):
    path, ann, bob = upload(server.http, clip), walker("ann", 0, 0), walker("bob", 1, 0)
    tag = {"If-Match": server.http.get(f"{path}/keyframes").headers["etag"]}
    assert [put(server.http, path, ann, headers=tag).headers["etag"] for _ in range(2)] == ['"2"', '"2"']
    for condition in ({"headers": tag}, {"revision": 1}, {"headers": {"If-Match": "junk"}}):
        assert refusal(put(server.http, path, bob, **condition)) == (412, "stale_revision")
    assert server.http.get(f"{path}/keyframes").json()["objects"] == [ann]
    assert put(server.http, path, bob, headers={"If-Match": 'W/"1", "2"'}).json()["revision"] == 3


@pytest.fixture(scope="module")
def tracked(server, clip):
    path = upload(server.http, clip, name="walk.mp4")
    put(server.http, path, walker("ann", 0, 0, label="left"), walker("bob", 1, 0, label="right"))
    return path


def with_keyframes(*keyframes):
    return [{"id": "ann", "keyframes": [{"frame": frame, "box": box} for frame, box in keyframes]}]


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"objects": with_keyframes((40, [9, 9, 20, 20]))}, "invalid_request", "ends with frame 39"),
        ({"objects": with_keyframes((3, None), (3, [9, 9, 20, 20]))}, "invalid_request", "two keyframes"),
        ({"objects": with_keyframes((0, None)) * 2}, "invalid_request", "two objects"),
        ({"objects": with_keyframes((3, [9, 9, 2, 20]))}, "invalid_box", "'ann' on frame 3"),
        ({"objects": with_keyframes((3, [9, float("nan"), 9, 9]))}, "invalid_box", "finite"),
        ({"objects": with_keyframes((3, [900, 9, 20, 20]))}, "box_outside", "160x120"),
        (
            {"objects": [{"id": str(n), "keyframes": []} for n in range(129)]},
            "too_many_objects",
            "max_objects",
        ),
        ({"tracker": "best"}, "unknown_tracker", "best"),
        ({"tracker": "classic", "options": {"selector": "mine.json"}}, "invalid_option", "selectors: none"),
        ({"keyframes": []}, "invalid_request", "keyframes"),
    ],
)
def test_keyframes_that_do_not_fit_change_nothing(server, tracked, fields, code, words):
    response = put(server.http, tracked, **fields)
    assert refusal(response) == (422, code)
    assert words in response.json()["detail"]
    assert server.http.get(f"{tracked}/keyframes").json()["revision"] == 2


@pytest.mark.parametrize("query", ["frames=40-", "frames=9-3", "frames=x", "every=2", "format=xls"])
def test_tracks_that_cannot_be_given_are_refused(server, tracked, query):
    assert refusal(server.http.get(f"{tracked}/tracks?{query}")) == (422, "invalid_request")


def test_exports_carry_the_labels_and_a_training_set_its_pictures(server, tracked):
    rows(server.http, tracked)
    assert '<track id="1" label="right"' in server.http.get(f"{tracked}/tracks?format=cvat").text
    coco = server.http.get(f"{tracked}/tracks?format=coco&every=10").json()
    assert ([each["name"] for each in coco["categories"]], len(coco["images"])) == (["left", "right"], 4)
    response = server.http.get(f"{tracked}/tracks?format=yolo&every=20")
    assert response.headers["content-disposition"] == 'attachment; filename="tracks.zip"'
    with zipfile.ZipFile(io.BytesIO(response.content)) as dataset:
        assert dataset.testzip() is None
        assert sorted(name.split("/")[0] for name in dataset.namelist()) == [
            "data.yaml",
            *["images"] * 2,
            *["labels"] * 2,
        ]


def test_the_review_list_says_where_to_draw(server, tmp_path):
    dark = replace(WALK, light=lambda frame: frame < 12)
    path = upload(server.http, write_clip(tmp_path / "dark.mp4", dark).read_bytes(), box=FIRST_BOX)
    rows(server.http, path)
    worst = server.http.get(path).json()["review"][0]
    assert worst["id"] == "ann"
    assert worst["first"] <= worst["frame"] <= worst["last"] >= 12


def test_frames_are_numbered_and_turned_as_the_tracker_sees_them_in_any_order(server, tmp_path):
    file = write_clip(
        tmp_path / "turned.mp4", replace(WALK, frames=90, light=lambda n: 1 - n / 150), rotation=(90, False)
    )
    path, pictures = upload(server.http, file.read_bytes()), np.array(list(open_footage(file)), int)
    assert pictures[0].shape == (160, 120, 3)
    for number in (0, 1, 2, 80, 79, 78, 50, 48, 49, 47, 5, 89, 88, 0):
        response = server.http.get(f"{path}/frames/{number}")
        picture = cv2.imdecode(np.frombuffer(response.content, np.uint8), cv2.IMREAD_COLOR)
        assert np.abs(pictures - picture).mean(axis=(1, 2, 3)).argmin() == number
    assert refusal(server.http.get(f"{path}/frames/90")) == (404, "unknown_frame")


def test_a_cache_that_is_gone_is_made_again(server, clip):
    path = upload(server.http, clip, box=FIRST_BOX)
    before = rows(server.http, path)
    for edit in ((), [walker("ann", 0, 0)]):
        for file in (folder_of(server) / id_of(path) / "cache").iterdir():
            file.unlink(missing_ok=True)
        if edit:
            assert refusal(put(server.http, path, walker("ann", 0, 40))) == (422, "invalid_request")
        assert rows(server.http, path) == before


def test_an_upload_sent_again_with_its_key_makes_no_second_video(server, clip):
    key = {"Idempotency-Key": "once"}
    path = upload(server.http, clip, key)
    files = names_in(folder_of(server))
    assert upload(server.http, clip, key) == path
    other = server.http.post("/videos?tracker=fot", content=clip + b"\0", headers=key)
    assert refusal(other) == (422, "idempotency_mismatch")
    assert names_in(folder_of(server)) == files
    server.http.delete(path)
    assert upload(server.http, clip, key) != path


def test_the_client_goes_from_a_file_to_a_file(server, tmp_path):
    with Client(server.url) as client:
        video = client.upload(write_clip(tmp_path / "wälk 1.mp4"), boxes={"a=b@c": WALK.box()}, tracker="fot")
        assert (video.name, video.frames, video.width) == ("wälk 1.mp4", 40, 160)
        assert json.loads(video.tracks("jsonl", frames="5").content)["id"] == "a=b@c"
        now = client.open_video(video.id).keyframes()
        objects = [*now.objects, walker("bob", 1, 39)]
        stored = video.put_keyframes(objects, backwards=True, revision=now.revision)
        assert (stored.tracker, stored.revision) == ("fot", 2)
        with pytest.raises(ServiceError, match="stale_revision"):
            video.put_keyframes([], revision=now.revision)
        assert video.tracks(to=tmp_path / "out.csv") == (b"", 2, False)
        with pytest.raises(ServiceError, match="not within"):
            video.tracks(to=tmp_path / "out.csv", frames="99-")
        assert (tmp_path / "out.csv").read_text().count(",bob,") == 40
        assert names_in(tmp_path) == {"out.csv", "wälk 1.mp4"}
        assert (video.info().progress.state, video.frame(3)[:2]) == ("finished", b"\xff\xd8")
        assert video.id in [each.id for each in client.videos()]
        video.delete()
        assert video.id not in [each.id for each in client.videos()]
