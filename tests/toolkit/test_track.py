import csv
import io
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from flocktrack import Box, Status
from flocktrack.scenes import Scene, Target, line
from flocktrack_service.media.footage import open_footage
from flocktrack_toolkit.drawing import annotate, object_colour
from flocktrack_toolkit.tracking import Mark, track
from tests.service.servers import wait_until
from tests.toolkit.clips import WALK, text, write_clip, write_images

FIRST = text(WALK.box())
MARKS = [
    Mark(5, "a", WALK.box(5)),
    Mark(20, "b", WALK.box(20, 1)),
    Mark(25, "a", None),
    Mark(30, "a", WALK.box(30)),
    Mark(35, "b", WALK.box(35, 1)),
]


def rows_of(table):
    return list(csv.DictReader(io.StringIO(table)))


def frames_on_target(tracks, id, target):
    boxes = {frame: estimates[id].box for frame, estimates in tracks.frames.items() if id in estimates}
    return [frame for frame, box in boxes.items() if box and box.overlap(WALK.box(frame, target)) > 0.8]


def test_a_box_is_followed_and_printed_as_csv(command, walk):
    ran = command("track", "walk.mp4", "--box", FIRST)
    rows = rows_of(ran.out)
    assert [(row["video"], int(row["frame"]), float(row["time_s"]), row["id"]) for row in rows] == [
        ("walk.mp4", frame, frame / 25, "1") for frame in range(40)
    ]
    assert Box(*(float(rows[-1][field]) for field in Box._fields)).overlap(WALK.box(39)) > 0.8
    assert "Tracked 40 frames" in ran.err


def test_objects_start_end_and_are_corrected_on_their_own_frames(walk):
    tracks = track(walk, MARKS, tracker="fot")
    assert frames_on_target(tracks, "a", 0) == [*range(5, 25), *range(30, 40)]
    assert frames_on_target(tracks, "b", 1) == [*range(20, 40)]
    assert tracks.frames[27]["a"].status is Status.LOST
    assert (tracks.frames[35]["b"].box, tracks.frames[35]["b"].tracker) == (WALK.box(35, 1), None)
    assert tracks.review == []


def test_a_correction_moves_an_object_for_good(walk):
    tracks = track(walk, [Mark(0, "a", WALK.box()), Mark(10, "a", WALK.box(10, 1))], tracker="fot")
    assert frames_on_target(tracks, "a", 1)[-30:] == [*range(10, 40)]
    first, last, id, reason = worst = tracks.review[0]
    assert (id, reason) == ("a", "passes disagree")
    assert 0 < first <= worst.frame <= last < 10


def test_tracking_backwards_fills_the_frames_before_each_first_box(walk):
    tracks = track(walk, MARKS, tracker="fot", backwards=True)
    assert frames_on_target(tracks, "a", 0) == [*range(25), *range(30, 40)]
    assert frames_on_target(tracks, "b", 1) == [*range(40)]


@pytest.mark.parametrize(("start", "stop"), [(0, 3), (8, 15), (22, 33), (27, 99)])
def test_a_range_gives_those_frames_of_the_whole_run(walk, start, stop):
    whole = track(walk, MARKS, tracker="fot", backwards=True).frames
    part = track(walk, MARKS, tracker="fot", backwards=True, start=start, stop=stop).frames
    assert part == {frame: estimates for frame, estimates in whole.items() if start <= frame < stop}


def test_a_server_gives_exactly_the_boxes_of_tracking_in_process(walk, server_url):
    assert track(walk, MARKS, backwards=True, server=server_url) == track(walk, MARKS, backwards=True)


def test_the_output_can_be_edited_and_given_back_as_boxes(command, walk, tmp_path):
    command("track", "walk.mp4", "--box", f"=007={FIRST}", "--frames", "0-9", "--out", "first.csv")
    rows = rows_of(command("track", "walk.mp4", "--boxes", "first.csv").out)
    assert {row["id"] for row in rows} == {"'=007"}
    assert [row["tracker"] == "" for row in rows] == [True] * 10 + [False] * 30


def test_giving_back_a_whole_output_says_that_it_is_only_copied(command, walk):
    first = command("track", walk, "--box", FIRST, "--tracker", "fot", "--out", "first.csv")
    again = command("track", walk, "--boxes", "first.csv", "--tracker", "fot")
    assert "note:" not in first.err
    assert "object '1' has boxes on 40 consecutive frames" in again.err


@pytest.mark.parametrize(
    ("boxes", "is_noted"),
    [(["90,60,120,100"], True), (["140,60,40,40"], False), (["90,60,120,100", "100,9,30,30"], False)],
)
def test_a_box_that_looks_like_two_corners_is_pointed_out(command, walk, boxes, is_noted):
    ran = command("track", walk, *(f"--box={box}" for box in boxes), "--tracker", "fot", "--frames", "0-1")
    assert (ran.code, "two corners" in ran.err, "write 90,60,30,40" in ran.err) == (0, is_noted, is_noted)


def test_losses_and_crossings_are_listed_for_review(tmp_path):
    targets = [Target(line((30, 50), (2, 0)), (32, 32)), Target(line((130, 60), (-2, 0)), (32, 32), look=1)]
    scene = replace(WALK, frames=70, targets=targets, light=lambda frame: frame < 45)
    folder = write_images(tmp_path, scene)
    review = track(folder, {"a": scene.box(), "b": scene.box(0, 1)}, tracker="fot").review
    (crossing,) = (stretch for stretch in review if stretch.reason == "crosses b")
    assert 18 <= crossing.first < 25 < crossing.last <= 32
    losses = [stretch for stretch in review if stretch.reason == "lost"]
    assert sorted((stretch.id, stretch.last) for stretch in losses) == [("a", 69), ("b", 69)]
    assert review[:2] == losses


def test_the_annotated_video_shows_each_objects_colour(command, tmp_path):
    write_images(tmp_path / "odd", [picture[:119, :159] for picture in WALK])
    command("track", "odd", "--box", FIRST, "--tracker", "fot", "--video", "seen.mp4", "--out", "t.jsonl")
    pictures = list(open_footage(tmp_path / "seen.mp4"))
    last = json.loads((tmp_path / "t.jsonl").read_text().splitlines()[-1])
    edge = pictures[-1][round(last["y"] + last["height"] - 0.5), round(last["x"]) + 4 :][:20].mean(axis=0)
    assert len(pictures) == 40
    assert np.abs(edge[::-1] - list(bytes.fromhex(object_colour(0)[1:]))).max() < 70


def test_the_annotated_video_shows_each_frames_number(walk, tmp_path):
    track(walk, {"a": WALK.box()}, tracker="fot", start=11, stop=14, video=tmp_path / "seen.mp4")
    corner = np.s_[:14, -40:]
    stamps = {frame: annotate(WALK[0], {}, frame)[corner].astype(int) for frame in range(10, 20)}
    shown = [picture[corner] for picture in open_footage(tmp_path / "seen.mp4")]
    assert [min(stamps, key=lambda frame: np.square(stamps[frame] - one).sum()) for one in shown] == [
        11,
        12,
        13,
    ]


@pytest.mark.parametrize(
    ("frames", "last"), [("0-19", ("20", "1")), ("0-39", ("39", "0")), ("0-", ("39", "0"))]
)
def test_a_cvat_track_ends_with_its_range_but_never_past_the_video(command, walk, tmp_path, frames, last):
    command("track", walk, "--box", FIRST, "--frames", frames, "--out", "t.xml", "--tracker", "fot")
    box = ElementTree.parse(tmp_path / "t.xml").findall("track/box")[-1]
    assert (box.get("frame"), box.get("outside")) == last


def test_names_that_mot_cannot_hold_are_written_beside_it(walk, tmp_path):
    track(walk, {"ball": WALK.box(), "1": WALK.box(0, 1)}, tracker="fot", out=tmp_path / "mot.txt")
    assert rows_of((tmp_path / "mot.ids.csv").read_text()) == [
        {"number": "2", "id": "ball"}, {"number": "1", "id": "1"}
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--video", "walk.mp4"], "would overwrite the input walk.mp4"),
        (["--video", "link.mp4"], "would overwrite the input walk.mp4"),
        (["--boxes", "boxes.csv", "--out", "./boxes.csv"], "would overwrite the input boxes.csv"),
        (["--out", "a.mp4", "--format", "csv", "--video", "a.mp4"], "would overwrite the output a.mp4"),
        (["--format", "yolo"], "give --out a folder or a .zip"),
        (["--format", "yolo", "--out", "."], "is no training set from flocktrack"),
        (["--every", "5", "--out", "a.csv"], "are for yolo and coco"),
        (["--out", "a.xlsx"], "give a format"),
        (["--video", "a.gif"], "ends in .mp4"),
        (["--box", "1,2,3"], "a box is four numbers"),
        (["--box", "500,2,30,40"], "wholly outside the 160x120 picture"),
        (["--box", "1,2,30,40@40"], "walk.mp4 ends before frame 40"),
        (["--box", "a=9,9,30,40"], "already has another box on frame 0"),
        (["--box", "boxes.csv"], "for a file, give --boxes"),
        (["--boxes", "1,2,30,40"], "for one box, give --box 1,2,30,40"),
        (["--server", "localhost:8000"], "a server's URL is http://HOST:PORT"),
        (["--server", "http://localhost:port"], "a server's URL is http://HOST:PORT"),
        (["--server", "http://localhost:80000"], "a server's URL is http://HOST:PORT"),
        (["--server", "http://localhost:1", "--api-key", "“secret”"], "not printable ASCII"),
        (["--frames", "9-3"], "--frames takes the first and the last frame"),
        (["--frames", "50-", "--out", "a.csv"], "ends before frame 50"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(command, walk, tmp_path, arguments, message):
    (tmp_path / "link.mp4").symlink_to(walk)
    (tmp_path / "boxes.csv").write_text(f"frame,id,x,y,width,height\n0,b,{FIRST}\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    ran = command("track", "walk.mp4", "--tracker", "fot", "--box", f"a={FIRST}@0", *arguments)
    assert (ran.code, ran.out) == (1, "")
    assert message in ran.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_bad_frame_leaves_the_earlier_ones_as_partial_and_an_older_result_alone(command, tmp_path):
    cv2.imwritemulti(str(write_images(tmp_path / "frames", list(WALK)[:10]) / "11.tif"), [WALK[10]] * 2)
    (tmp_path / "t.xml").write_text("older")
    ran = command("track", "frames", "--box", FIRST, "--tracker", "fot", "--out", "t.xml", "--video", "t.mp4")
    assert "11.tif is a stack" in ran.err
    assert (tmp_path / "t.xml").read_text() == "older"
    assert len(ElementTree.parse(tmp_path / "t.xml.partial").findall("track/box[@outside='0']")) == 10
    assert len(list(open_footage(tmp_path / "t.mp4.partial"))) == 10


def test_a_cut_before_a_later_box_leaves_the_forward_pass(command, tmp_path):
    torn = write_clip(tmp_path / "torn.mkv")
    os.truncate(torn, torn.stat().st_size // 2)
    boxes = "--box", f"a={FIRST}", "--box", f"a={text(WALK.box(39))}@39"
    ran = command("track", torn, *boxes, "--tracker", "fot", "--out", "t.csv")
    rows = rows_of((tmp_path / "t.csv.partial").read_text())
    assert ran.code == 1
    assert f"is cut short after frame {rows[-1]['frame']}" in ran.err
    assert [row["status"] for row in rows[:10]] == ["tracking"] * 10


def test_a_terminated_run_leaves_what_it_had_tracked(tmp_path):
    still = Scene(1, [Target((40, 30), (24, 24))], size=(80, 60))
    video = write_clip(tmp_path / "long.mp4", [still[0]] * 600)
    boxes = [f"--box={text(still.box())}"] * 60
    command = [sys.executable, "-m", "flocktrack_toolkit", "track", video, *boxes, "-o", tmp_path / "t.csv"]
    partial = tmp_path / "t.csv.partial"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: partial.exists() and partial.stat().st_size > 9000, seconds=250)
        process.send_signal(signal.SIGTERM)
        assert str(partial) in process.stderr.read()
    assert process.returncode == 130
    assert all(row["status"] for row in rows_of(partial.read_text()))
    assert not (tmp_path / "t.csv").exists()
