import json
import math
from dataclasses import replace

import numpy as np
import pytest

import flocktrack
from flocktrack.scenes import Target, line
from flocktrack_service.media.footage import Video
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.evaluation.datasets import find_labelled, find_sequences
from flocktrack_toolkit.evaluation.protocols import Protocol, empty_run, one_pass
from flocktrack_toolkit.evaluation.scores import CrowdOutcome, pooled
from tests.toolkit.clips import WALK, text, write_clip, write_images, write_sequence

STARTS = "frame,id,x,y,width,height\n"


def row(frame, id, box, rest="1,1,-1"):
    """A row of `gt.txt`, from a frame and a box that count from 0."""
    return f"{frame + 1},{id},{text([box[0] + 1, box[1] + 1, *box[2:]])},{rest}\n"


def rows(id, frames, rest="1,1,-1", scene=WALK):
    return "".join(row(frame, id, scene.box(frame, id - 1), rest) for frame in frames)


def write_crowd(folder, labels, starts=None, scene=WALK):
    write_clip(folder / "video.mp4", scene)
    (folder / "gt.txt").write_text(labels)
    if starts:
        (folder / "starts.csv").write_text(STARTS + starts)
    return folder


@pytest.mark.parametrize(
    ("rest", "visibility"), [("1,1,0.9", 0.9), ("1,1,-1", None), ("1,4.2,0.5,0", None), ("", None)]
)
def test_motchallenges_layout_gives_a_sequence_for_each_person(tmp_path, rest, visibility):
    write_images(tmp_path / "MOT" / "img1", name="{:06}.jpg")
    (tmp_path / "MOT" / "seqinfo.ini").write_text("[Sequence]\nname=MOT\nimDir=img1\nseqLength=40\n")
    (tmp_path / "MOT" / "gt").mkdir()
    ignored = row(0, 3, (5, 5, 20, 20), "0,7,1")
    labels = rows(2, range(20, 30), rest) + rows(1, range(3, 6), rest) + ignored
    (tmp_path / "MOT" / "gt" / "gt.txt").write_text(labels)
    first, second = find_sequences(tmp_path)
    assert [(one.name, one.video, one.start, len(one)) for one in (first, second)] == [
        ("MOT.1", "MOT", 3, 36),
        ("MOT.2", "MOT", 20, 40),
    ]
    assert [first.box(frame) for frame in (2, 4, 6)] == [None, WALK.box(4), None]
    assert first.visibility is None if visibility is None else first.visibility[4] == visibility
    assert [shot.frame for shot in first.shots()] == list(range(3, 36))


def test_a_person_is_tracked_as_any_other_sequence_is(tmp_path):
    write_sequence(tmp_path / "lone")
    write_crowd(tmp_path / "pair", rows(1, range(40)) + rows(2, range(40)), f"9,2,{text(WALK.box(9, 1))}")
    lone, person = find_sequences(tmp_path)
    assert (lone.video, lone.start, person.video, person.start) == ("lone", 0, "pair", 9)
    run = one_pass(flocktrack.create("fot"), person)
    assert np.flatnonzero(run["started"]).tolist() == [9]
    assert flocktrack.Box(*run["box"][39]).overlap(WALK.box(39, 1)) > 0.7


def test_without_a_starts_file_a_person_starts_when_first_in_plain_view(tmp_path):
    entering = [row(frame, 1, (10 * frame - 20, 5, 20, 20)) for frame in range(6)]
    hidden = [row(frame, 2, (100, 5, 20, 20), f"1,1,{frame / 5}") for frame in range(6)]
    parting = [row(frame, id, (20 + (id - 3) * 9 * frame, 60, 20, 20)) for frame in range(6) for id in (3, 4)]
    tiny = [row(0, 5, (130, 100, 3, 3))]
    people = find_sequences(write_crowd(tmp_path, "".join(entering + hidden + parting + tiny)))
    assert {person.id: person.start for person in people} == {"1": 3, "2": 4, "3": 2, "4": 2}


def test_wrong_and_right_pool_the_frames_of_all_people(tmp_path):
    (crowd,) = find_labelled(write_crowd(tmp_path, rows(1, range(5)) + rows(2, range(34, 40))))
    run = empty_run(35 + 6)
    run["box"] = [*(WALK.box(frame) for frame in range(35)), *(WALK.box(frame, 1) for frame in range(34, 40))]
    run["seconds"][1:35] = run["seconds"][36:] = 0
    # The first is held for two frames after leaving. The second has a miss, a loose box and a doubt.
    run["tracking"][:7] = run["tracking"][35:40] = True
    run["box"][36:38, 0] += 32, 16
    shares = CrowdOutcome(crowd, {Protocol.ALONE: run}).shares()
    assert pooled(list(shares.values())) == {
        "alone_wrong": (2 + 1) / (6 + 4),
        "alone_right": (4 + 2) / (4 + 5),
    }


def test_a_crowd_is_scored_alone_and_together_from_one_decoding(command, tmp_path, monkeypatch):
    # Two boxes on one target: alone, each is sure of it; together, they are in contact.
    twins = replace(WALK, targets=[Target(line((40, 35), (2, 0)), (32, 32))] * 2)
    starts = f"0,1,{text(twins.box(0))}\n19,2,{text(twins.box(19))}\n"
    write_crowd(tmp_path / "twins", rows(1, range(40)) + rows(2, range(40), scene=twins), starts, twins)
    reads, read = [], Video._events
    monkeypatch.setattr(Video, "_events", lambda *arguments: reads.append(1) or read(*arguments))
    options = "--cache", "cache", "--json", "out.json", "--html", "out.html"
    ran = command("evaluate", "twins", "--tracker", "fot", "fot:placement=grid", *options)
    assert (ran.code, len(reads)) == (0, 1), ran.err
    summary = json.loads((tmp_path / "out.json").read_text())
    figures = summary["trackers"]["fot"]
    expected = {"alone_wrong": 0, "alone_right": 1, "together_wrong": 0, "together_right": 19 / (39 + 20)}
    assert figures["overall"] == expected
    assert figures["crowds"]["twins"]["people"]["2"]["together_right"] == 0
    assert [(pair["over"], pair["count"]) for pair in summary["differences"]] == [("people", 2)]
    assert "32.2%" in ran.out
    assert "32.2%" in (tmp_path / "out.html").read_text()


def test_crowds_and_lone_targets_are_scored_apart(command, tmp_path):
    write_sequence(tmp_path / "data" / "walk")
    write_crowd(tmp_path / "data" / "pair", rows(1, range(5)) + rows(2, range(40)))
    (tmp_path / "theirs.txt").write_text("\n".join(map(text, WALK.truths())))
    options = "--cache", "cache", "--json", "out.json", "--html", "out.html", "--jobs", 1
    ran = command("evaluate", "data", "--tracker", "fot", "--results", "theirs.txt", *options)
    assert ran.code == 0, ran.err
    ours, theirs = json.loads((tmp_path / "out.json").read_text())["trackers"].values()
    assert (list(ours["sequences"]), list(ours["crowds"]), theirs["crowds"]) == (["walk"], ["pair"], {})
    assert ours["overall"]["tracking_missed"] == 0
    assert math.isclose(ours["overall"]["alone_wrong"], 30 / (34 + 39))


@pytest.mark.parametrize(
    ("labels", "starts", "message"),
    [
        ("0,1,5,5,20,20\n", None, "line 41: frame must be a whole number from 1"),
        ("1,-1,5,5,20,20\n", None, "line 41: id must be a whole number"),
        ("1,1,5,5,20,20\n", None, "line 41: id 1 has a box on frame 1 already"),
        ("1,2,5,5,0,20\n", None, "line 41: the box's size must be positive"),
        ("#DIV/0!,2,5,5,20,20\n", None, "line 41: '#DIV/0!' is not a number"),
        ("1,2,5,5\n", None, "line 41: .* this has 4 cells"),
        ("41,1,5,5,20,20\n", None, "needs 41 frames, but the footage ends sooner"),
        ("", "0,7,5,5,20,20\n", "line 2: id 7 has no label on frame 0"),
        ("", "0,1,5,5,20,20\n1,1,5,5,20,20\n", "line 3: each person needs exactly one row"),
    ],
)
def test_a_mistake_in_a_crowd_is_named(tmp_path, labels, starts, message):
    write_crowd(tmp_path, rows(1, range(40)) + labels, starts)
    with pytest.raises(InvalidInput, match=message):
        list(find_labelled(tmp_path)[0].shots())
