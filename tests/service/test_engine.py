"""The engine that turns keyframes into tracks: what it computes, what it keeps, and what it never mixes."""

import itertools
from collections import Counter
from contextlib import closing, contextmanager

import pytest

import flocktrack
from flocktrack import Status
from flocktrack.errors import BoxOutside
from flocktrack_service.errors import InvalidInput
from flocktrack_service.media.footage import Generated, base, open_footage, playback
from flocktrack_service.videos import (
    Keyframe,
    Keyframes,
    LabelledObject,
    LocalTracker,
    Timeline,
    Tracks,
    compute,
    survey,
)
from tests.toolkit.clips import WALK, write_clip

PICTURES = list(WALK)


class Counting(LocalTracker):
    updates = 0

    @contextmanager
    def following(self, picture, box):
        with super().following(picture, box) as update:

            def counted(*arguments):
                self.updates += 1
                return update(*arguments)

            yield counted


class Watched(Generated):
    def __init__(self):
        super().__init__("walk", WALK)
        self._scene, self.reads = PICTURES, Counter()

    def _events(self, start, stop):
        for shot in super()._events(start, stop):
            self.reads[shot.frame] += 1
            yield shot


def boxes_on(*frames, id="a", target=0):
    return LabelledObject(id, [Keyframe(frame, WALK.box(frame, target)) for frame in frames])


@pytest.fixture
def run(tmp_path):
    """Gives the tracks, of which `tracker.updates` says how much had to be computed."""

    def run(*objects, folder="cache", footage=None, steps=None, tracker=("fot",), backwards=False):
        (tmp_path / folder).mkdir(exist_ok=True)
        tracks = Tracks(tmp_path / folder, Keyframes(objects, backwards), Counting(*tracker))
        with closing(compute(footage or Watched(), tracks)) as work:
            for step in itertools.islice(work, steps):
                assert len(list(tracks.frames(0, step.settled))) == step.settled
        return tracks

    return run


def track_of(tracks, id="a"):
    return [tracked.estimates.get(id) for tracked in tracks.frames()]


def test_an_edit_computes_only_the_passes_from_the_new_box_and_gives_what_a_fresh_run_does(run):
    other = boxes_on(3, 33, id="b", target=1)
    before = track_of(run(boxes_on(0, 10, 30), other))
    edited = run(boxes_on(0, 10, 18, 30), other, footage=(footage := Watched()))
    after = track_of(edited)
    assert edited.tracker.updates == 20
    assert footage.reads.keys() == set(range(10, 31))
    assert (after[:10], after[30:]) == (before[:10], before[30:])
    assert after == track_of(run(boxes_on(0, 10, 18, 30), other, folder="fresh"))
    assert run(boxes_on(0, 10, 30), other).tracker.updates == 0
    assert run(boxes_on(0, 10, 30), tracker=("fot", {"placement": "grid"})).tracker.updates == 69


def test_all_passes_share_one_decoding(run):
    objects = boxes_on(0, 10, 39), boxes_on(5, 10, 25, id="b", target=1)
    run(*objects, footage=(footage := Watched()), backwards=True)
    assert footage.reads == Counter(range(40))


def test_neither_threads_nor_the_room_for_frames_changes_a_box(run, monkeypatch, tmp_path):
    objects, video = (boxes_on(4, 20, 39), boxes_on(9, 25, id="b", target=1)), write_clip(tmp_path / "a.mp4")
    plain = list(run(*objects, footage=open_footage(video), backwards=True).frames())
    monkeypatch.setattr(base, "REWIND_BYTES", 6 * PICTURES[0].nbytes)
    flocktrack.use_threads(3)
    try:
        assert (
            list(run(*objects, folder="other", footage=open_footage(video), backwards=True).frames()) == plain
        )
    finally:
        flocktrack.use_threads(1)


def test_another_object_lowers_a_status_but_moves_no_box(run):
    alone = track_of(run(boxes_on(0, 20), tracker=("classic",)))
    tracks = run(boxes_on(0, 20), boxes_on(25, id="b"), folder="both", tracker=("classic",))
    together = track_of(tracks)
    assert [one.box for one in together] == [one.box for one in alone]
    assert [one.status for one in together] == [Status.TRACKING] * 25 + [Status.UNCERTAIN] * 15
    assert track_of(tracks, "b")[25].status is Status.TRACKING
    assert {(item.id, item.reason) for item in tracks.review()} == {("a", "crosses b"), ("b", "crosses a")}


def test_cancelled_work_keeps_its_finished_stretches_and_another_reader_sees_the_progress(run, tmp_path):
    drawn = boxes_on(0, 10, 39)
    run(drawn, steps=30)
    done, total, finished = Tracks(tmp_path / "cache", Keyframes([drawn]), LocalTracker("fot")).progress()
    assert (22 < done < total, finished) == (True, False)
    resumed = run(drawn)
    assert resumed.tracker.updates == 2 * 29
    assert resumed.progress() == (83, 83, True)
    assert track_of(resumed) == track_of(run(drawn, folder="fresh"))


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2 + 1], lambda data: bytes(2 * len(data))]
)
def test_files_torn_by_a_crash_are_computed_again(run, tmp_path, damage):
    whole = track_of(run(boxes_on(5, 20), backwards=True))
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert track_of(run(boxes_on(5, 20), backwards=True)) == whole


def test_pruning_keeps_just_what_the_keyframes_use(run, tmp_path):
    run(boxes_on(0, 7, 20))
    run(boxes_on(0, 20)).prune()
    run(boxes_on(0, 20), folder="fresh")
    pruned, fresh = ({path.name for path in (tmp_path / name).iterdir()} for name in ("cache", "fresh"))
    assert pruned == fresh


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_after_a_survey_an_edit_decodes_only_near_its_frames(run, tmp_path, monkeypatch, name):
    video = write_clip(tmp_path / name, PICTURES * 5)
    assert list(survey(open_footage(video), tmp_path)) == [*range(200)]
    decoded, place_after = [], playback.Playback._place_after
    monkeypatch.setattr(
        playback.Playback, "_place_after", lambda *given: decoded.append(1) or place_after(*given)
    )
    drawn = LabelledObject(
        "a", [Keyframe(170, WALK.box(10)), Keyframe(180, WALK.box(20)), Keyframe(181, None)]
    )
    tracks = run(drawn, folder=".", footage=open_footage(video))
    assert track_of(tracks)[175].box.overlap(WALK.box(15)) > 0.9
    assert len(decoded) < 60


def test_keyframes_that_do_not_fit_are_named(tmp_path):
    list(survey(Watched(), tmp_path))
    timeline = Timeline.load(tmp_path)
    assert (timeline.frames, timeline.size) == (40, (160, 120))
    with pytest.raises(InvalidInput, match="'a' on frame 40: the video ends with frame 39"):
        Keyframes([LabelledObject("a", [Keyframe(40, None)])]).check(timeline)
    with pytest.raises(BoxOutside, match="'a' on frame 3"):
        Keyframes([LabelledObject("a", [Keyframe(3, (500, 0, 9, 9))])]).check(timeline)
    with pytest.raises(InvalidInput, match="two keyframes on frame 3"):
        Keyframes([boxes_on(3, 3)])
    with pytest.raises(InvalidInput, match="two objects with the id 'a'"):
        Keyframes([boxes_on(3), boxes_on(4)])
