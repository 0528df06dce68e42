import csv
import io
import json
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from flocktrack import Box, Estimate, Status
from flocktrack.estimate import LOST
from flocktrack_service.exports import (
    ABSENT,
    Clip,
    Sampling,
    archive,
    as_cell,
    exporter,
    from_cell,
    mot_numbers,
)
from flocktrack_service.exports.datasets import yolo_description

SEEN = Estimate(Status.TRACKING, Box(10.5, 20.25, 30, 40), 0.875, "fot")


def exported(format, estimates, id="ball", first=0, more_frames=False):
    stream = io.StringIO(newline="")
    writer = exporter(format, stream, Clip("a.mp4", [id], (320, 240)))
    for frame, estimate in enumerate(estimates, first):
        writer.write(frame, frame / 25, {id: estimate})
    writer.finish(more_frames)
    return stream.getvalue()


def test_csv_has_a_row_per_frame_and_an_empty_box_when_lost():
    assert exported("csv", [SEEN, LOST]).splitlines() == [
        "video,frame,time_s,id,x,y,width,height,confidence,status,tracker",
        "a.mp4,0,0.0,ball,10.5,20.25,30,40,0.875,tracking,fot",
        "a.mp4,1,0.04,ball,,,,,0.0,lost,",
    ]


def test_json_lines_keep_ids_as_strings_and_a_lost_box_as_null():
    seen, lost = map(json.loads, exported("jsonl", [SEEN, LOST], id="007").splitlines())
    assert (seen["id"], seen["x"], seen["status"]) == ("007", 10.5, "tracking")
    assert (lost["x"], lost["tracker"], lost["time_s"]) == (None, None, 0.04)


def test_mot_counts_from_one_and_leaves_lost_frames_out():
    assert exported("mot", [SEEN, LOST, SEEN]).splitlines() == [
        "1,1,11.50,21.25,30.00,40.00,0.8750,-1,-1,-1",
        "3,1,11.50,21.25,30.00,40.00,0.8750,-1,-1,-1",
    ]


def test_mot_never_gives_two_objects_one_number():
    assert mot_numbers(["ball", "1", "07", "7", "0"]) == {"ball": 2, "1": 1, "07": 3, "7": 7, "0": 4}


@pytest.mark.parametrize(("more_frames", "ending"), [(False, []), (True, [("9", "1")])])
def test_cvat_marks_each_loss_and_an_early_end_as_outside(more_frames, ending):
    text = exported("cvat", [SEEN, LOST, LOST, SEEN], first=5, more_frames=more_frames)
    boxes = ElementTree.fromstring(text).findall("track/box")
    assert [(box.get("frame"), box.get("outside")) for box in boxes] == [
        ("5", "0"), ("6", "1"), ("8", "0"), *ending
    ]  # fmt: skip
    assert [float(boxes[0].get(name)) for name in ("xtl", "ytl", "xbr", "ybr")] == [10.5, 20.25, 40.5, 60.25]


@pytest.mark.parametrize(
    "id", ["=1+1", "+A1", "-2", "@SUM(A1)", "\t=1", "007", "1e5", "1.10", "3/4", "MARCH1", "TRUE", "1" * 20]
)
def test_an_id_that_a_spreadsheet_would_alter_is_marked_as_text(id):
    assert as_cell(id) == f"'{id}"


@pytest.mark.parametrize("id", ["1", "42", "ball", "car 3", "01.mp4", "may", "émile"])
def test_an_ordinary_id_is_written_as_it_is(id):
    assert as_cell(id) == id


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("ab07e=' \",;<>&\r\né", min_size=1, max_size=6))
def test_any_id_reads_back_from_csv_and_cvat(id):
    (row,) = csv.DictReader(io.StringIO(exported("csv", [SEEN], id), newline=""))
    assert from_cell(row["id"]) == id
    assert ElementTree.fromstring(exported("cvat", [SEEN], id)).findtext("track/box/attribute") == id


def test_cvat_keyframes_are_few_and_lines_between_them_stay_within_a_pixel():
    wobble = np.random.default_rng(0).normal(0, 0.2, 300)
    path = [SEEN.box.moved(60 * np.sin(frame / 40) + wobble[frame], frame / 3) for frame in range(300)]
    estimates = [replace(SEEN, box=box) for box in path]
    estimates[100] = replace(estimates[100], tracker=None)
    estimates[200:220] = [replace(one, status=Status.UNCERTAIN) for one in estimates[200:220]]
    boxes = ElementTree.fromstring(exported("cvat", estimates)).findall("track/box")
    keyframes = [int(box.get("frame")) for box in boxes if box.get("keyframe") == "1"]
    sides = np.array([[float(box.get(name)) for name in ("xtl", "ytl", "xbr", "ybr")] for box in boxes])
    lines = np.stack([np.interp(range(300), keyframes, side) for side in sides[keyframes].T], 1)
    assert np.abs(sides[:, :2] - np.array(path)[:, :2]).max() < 0.006
    assert np.abs(lines - sides).max() < 1.02
    assert {0, 100, 200, 220, 299} <= set(keyframes)
    assert len(keyframes) < 40
    assert [int(box.get("frame")) for box in boxes if box.get("occluded") == "1"] == [*range(200, 220)]


def test_a_training_set_has_sure_boxes_inside_the_picture_and_only_backgrounds_that_the_user_gave():
    clip, doubtful = Clip("a.mp4", ["a"], (320, 240)), replace(SEEN, status=Status.UNCERTAIN)
    assert Sampling().boxes(0, {"a": replace(SEEN, box=Box(-5, 230, 20, 20))}, clip) == {
        "a": (0, 230, 15, 10)
    }
    assert Sampling(uncertain=True).boxes(0, {"a": doubtful}, clip) == {"a": SEEN.box}
    assert Sampling().boxes(0, {"a": ABSENT}, clip) == {}
    assert Sampling().boxes(0, {"a": SEEN, "b": doubtful}, clip) is None
    for estimates in ({"a": doubtful}, {"a": LOST}, {}, {"a": replace(SEEN, box=Box(320, 0, 20, 20))}):
        assert Sampling().boxes(0, estimates, clip) is None


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text("no0: #\"'\\\n\x85é🐑", min_size=1, max_size=5))
def test_any_label_reads_back_from_yolo_and_cvat(label):
    clip, stream = Clip("a.mp4", ["a"], labels={"a": label}), io.StringIO()
    assert yaml.safe_load(yolo_description(clip))["names"] == {0: label}
    writer = exporter("cvat", stream, clip)
    writer.write(0, 0, {"a": SEEN})
    writer.finish()
    document = ElementTree.fromstring(stream.getvalue())
    assert document.find("track").get("label") == document.findtext(".//label/name") == label


@pytest.mark.parametrize(
    ("count", "large"), [(0, archive.LARGE), (3, archive.LARGE), (9, 5), (66_000, archive.LARGE)]
)
def test_an_archive_reads_back_at_any_size(monkeypatch, count, large):
    monkeypatch.setattr(archive, "LARGE", large)
    files = {f"é/{number}.txt": b"x" * (number % 9) for number in range(count)}
    data = b"".join(archive.zipped((name, io.BytesIO(content)) for name, content in files.items()))
    with zipfile.ZipFile(io.BytesIO(data)) as read:
        assert read.namelist() == list(files)
        assert all(read.read(name) == files[name] for name in list(files)[-20:])
