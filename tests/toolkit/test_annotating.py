"""From a boxes file to a training set, and round again after an edit."""

import json
import os
import zipfile
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import yaml

import flocktrack
from flocktrack import Box, Estimate, Status
from flocktrack.estimate import LOST
from flocktrack_service.exports import ABSENT
from flocktrack_toolkit.drawing import annotate, object_colour
from flocktrack_toolkit.tracking import track
from tests.toolkit.clips import WALK, text, write_clip


@pytest.fixture
def label(command, walk, tmp_path):
    def run(*arguments, more=""):
        (tmp_path / "b.csv").write_text(
            "frame,id,x,y,width,height,label\n"
            f"0,a,{text(WALK.box())},sheep\n20,a,{text(WALK.box(20))},\n10,b,{text(WALK.box(10, 1))},\n{more}"
        )
        return command(
            "track", "walk.mp4", "--boxes", "b.csv", "--tracker", "fot", "--label", "dog", *arguments
        )

    return run


@pytest.fixture
def updates(monkeypatch):
    calls, update = [], flocktrack.Tracker.update
    monkeypatch.setattr(flocktrack.Tracker, "update", lambda *given: calls.append(1) or update(*given))
    return calls


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def test_a_yolo_set_has_every_nth_picture_with_its_labels(label, tmp_path):
    assert label("--format", "yolo", "--out", "set", "--every", "10").code == 0
    files = files_in(tmp_path / "set")
    assert yaml.safe_load(files["data.yaml"])["names"] == {0: "dog", 1: "sheep"}
    assert len(files) == 9
    rows = np.loadtxt(tmp_path / "set/labels/train/walk_000030.txt")
    expected = [[1, *WALK.box(30).centre, 32, 32], [0, *WALK.box(30, 1).centre, 32, 32]]
    assert rows * [1, 160, 120, 160, 120] == pytest.approx(np.array(expected), abs=0.6)
    picture = cv2.imread(str(tmp_path / "set/images/train/walk_000030.jpg")).astype(int)
    assert min(range(40), key=lambda frame: np.abs(picture - WALK[frame]).sum()) == 30
    label("--out", "set.zip", "--every", "10")
    with zipfile.ZipFile(tmp_path / "set.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == files


def test_a_set_replaces_the_last_and_spares_the_users_own_files(label, tmp_path):
    label("--format", "yolo", "--out", "set", "--every", "10")
    (tmp_path / "set/images/train/mine.jpg").write_text("mine")
    label("--format", "coco", "--out", "set", "--every", "25")
    label("--out", "alone.json", "--every", "25")
    files = files_in(tmp_path / "set")
    assert files.pop("annotations/instances_train.json") == (tmp_path / "alone.json").read_bytes()
    coco = json.loads((tmp_path / "alone.json").read_text())
    names = ["mine.jpg", *(image["file_name"] for image in coco["images"])]
    assert files.keys() == {f"images/train/{name}" for name in names}
    classes = {category["id"]: category["name"] for category in coco["categories"]}
    assert [classes[one["category_id"]] for one in coco["annotations"]] == ["sheep", "sheep", "dog"]


def test_cvat_gets_each_label_and_the_whole_videos_size(label, tmp_path):
    label("--out", "t.xml", "--frames", "0-12")
    document = ElementTree.parse(tmp_path / "t.xml")
    assert [one.get("label") for one in document.findall("track")] == ["sheep", "dog"]
    assert [document.findtext(f".//{name}") for name in ("size", "width", "height")] == ["40", "160", "120"]


def test_two_labels_for_one_object_are_refused(label):
    ran = label(more=f"30,a,{text(WALK.box(30))},goat")
    assert (ran.code, "line 5: object 'a' already has the label 'sheep'" in ran.err) == (1, True)


def test_the_worst_item_is_printed_first_with_the_frame_to_draw_on(label):
    ran = label(more=f"35,a,{text(WALK.box(35, 1).moved(60, 0))},")
    assert "a: passes disagree; draw on frame" in ran.err.partition("worst first:\n")[2].splitlines()[0]


def test_a_second_run_tracks_only_what_an_edit_touches_until_the_video_changes(walk, updates):
    def cost(*frames):
        updates.clear()
        track(walk, [(frame, "a", WALK.box(frame)) for frame in frames], tracker="fot")
        return len(updates)

    assert [cost(0, 20), cost(0, 20), cost(0, 12, 20)] == [59, 0, 20]
    before = walk.stat()
    write_clip(walk)
    os.utime(walk, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cost(0, 20) == 59


def test_passes_unused_for_weeks_go_and_a_cache_that_cannot_be_written_is_no_error(
    walk, tracks_cache, monkeypatch
):
    for name in ("old.passes", "mine"):
        (tracks_cache / name).mkdir(parents=True)
        os.utime(tracks_cache / name, (0, 0))
    first = track(walk, {"a": WALK.box()}, tracker="fot")
    assert [(tracks_cache / name).exists() for name in ("old.passes", "mine")] == [False, True]
    monkeypatch.setenv("FLOCKTRACK_TRACKS", str(walk / "below a file"))
    assert track(walk, {"a": WALK.box()}, tracker="fot") == first


def test_names_of_boxes_in_one_place_do_not_cover_each_other():
    def area(estimates, number):
        picture = annotate(np.zeros((240, 320, 3), np.uint8), estimates, ids=list("abcde"))
        return (picture[:, :, ::-1] == list(bytes.fromhex(object_colour(number)[1:]))).all(2).sum()

    seen = Estimate(Status.TRACKING, Box(100, 100, 4, 4), 1.0, "fot")
    for number, id in enumerate("abcde"):
        assert area(dict.fromkeys("abcde", seen), number) > 0.5 * area({id: seen}, number) > 0


def test_an_object_that_the_user_says_is_absent_is_not_listed_as_lost():
    assert (annotate(WALK[0], {"a": ABSENT}) == WALK[0]).all()
    assert (annotate(WALK[0], {"a": LOST}) != WALK[0]).any()
