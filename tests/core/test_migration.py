"""What release 0.1.0 stored. The samples were written by that release, and are never made again.

Each snapshot followed `SCENE` up to the frame in its name. `own` is `classic` with `selector.json`.
"""

import lzma
from pathlib import Path

import pytest

import flocktrack
from flocktrack import Selector, Status, errors, snapshot
from flocktrack.presets import ENSEMBLES
from flocktrack.scenes import Scene, Target
from tests.core.trackers import follow, overlaps

SAMPLES = Path(__file__).parent / "samples" / "0.1.0"
SCENE = Scene(
    90,
    [Target(lambda n: (70 + n, 70) if n < 25 else None if n < 50 else (240, 170)), Target((70, 180), look=1)],
)


def stored(name):
    return lzma.decompress((SAMPLES / f"{name}.xz").read_bytes())


@pytest.mark.parametrize("name", ["fot", "context", "classic", "hybrid", "own"])
def test_a_held_target_goes_on_being_followed(name, real_weights):
    tracker = flocktrack.restore(stored(f"{name}-12"))
    estimates = {frame: tracker.update(SCENE[frame]) for frame in range(13, 25)}
    assert min(estimate.box.overlap(SCENE.box(frame)) for frame, estimate in estimates.items()) > 0.7
    assert estimates[24].status is Status.TRACKING


@pytest.mark.parametrize("name", ["dcf", "classic", "hybrid", "own"])
def test_a_lost_target_stays_lost_and_is_found_when_it_returns(name, real_weights):
    tracker = flocktrack.restore(stored(f"{name}-40"))
    assert {tracker.update(SCENE[frame]).status for frame in range(41, 50)} == {Status.LOST}
    *_, last = (tracker.update(SCENE[frame]) for frame in range(50, 90))
    assert last.status is Status.TRACKING and last.box.overlap(SCENE.box(89)) > 0.7


@pytest.mark.parametrize(
    ("name", "members"), [("classic", ENSEMBLES["classic"].members), ("own", ("fot", "dcf"))]
)
def test_the_releases_own_selector_gives_way_to_todays_and_a_users_is_kept(name, members):
    again = flocktrack.restore(stored(f"{name}-12")).snapshot()
    header, _ = snapshot.unpack(again)
    assert (header.format, Selector.parse(header.selector).members) == (snapshot.FORMAT_VERSION, members)
    assert flocktrack.restore(again).update(SCENE[13]).box.overlap(SCENE.box(13)) > 0.7


def test_a_users_selector_file_still_follows_loses_and_finds():
    estimates = follow("classic", SCENE, selector=Selector.load(SAMPLES / "selector.json"))
    assert [estimates[frame].status for frame in (24, 45, 89)] == [
        Status.TRACKING,
        Status.LOST,
        Status.TRACKING,
    ]
    assert overlaps(estimates, SCENE)[-1] > 0.7


def test_old_files_whose_shapes_are_wrong_are_refused_with_the_cause():
    header, payload = snapshot.unpack(stored("classic-12"))
    header.layout.pop()
    with pytest.raises(errors.InvalidSnapshot, match="do not fit"):
        flocktrack.restore(snapshot.pack(header, [{"all": payload}]))
    with pytest.raises(errors.InvalidSelector, match="chooser must take 62 inputs"):
        Selector.parse((SAMPLES / "selector.json").read_text().replace('"fot",', ""))
