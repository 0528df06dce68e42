"""Telling the target from its neighbours."""

import numpy as np
import pytest

from flocktrack import Box, Frame, Status
from flocktrack.following.appearance import Appearance
from flocktrack.following.descriptor import describe
from flocktrack.following.judge import Score
from flocktrack.following.kalman import Kalman
from flocktrack.following.matching import Candidate, match
from flocktrack.following.rivalry import certainty
from flocktrack.following.selection import Look, Proposal
from flocktrack.following.tracks import Track
from flocktrack.scenes import Scene, Target, line, through
from tests.core.trackers import follow, overlaps

BOX = Box(40, 20, 20, 60)


def dressed(top, bottom, wall=(120, 120, 120)):
    picture = np.full((100, 100, 3), wall, np.uint8)
    picture[20:50, 43:57], picture[50:80, 43:57] = top, bottom
    return describe(Frame(picture), BOX)


def test_the_bands_tell_the_same_colours_worn_the_other_way_round_and_ignore_the_wall():
    red, blue, appearance = (40, 40, 170), (150, 70, 40), Appearance()
    appearance.start(dressed(red, blue))
    swapped = appearance.compare(dressed(blue, red))
    elsewhere = appearance.compare(dressed(red, blue, wall=(60, 140, 70)))
    assert swapped.first_colours > 0.95 and swapped.first_bands > 0.9
    assert elsewhere.first_bands < 0.3


def test_a_view_kept_in_bytes_matches_as_the_exact_one_does():
    scene, appearance = Scene(1, [Target((160, 120))]), Appearance()
    appearance.start(describe(Frame(scene[0]), scene.box()))
    for shift in 3, 12:
        likeness = appearance.compare(describe(Frame(scene[0]), scene.box().moved(shift, 0)))
        assert likeness.first == pytest.approx(likeness.recent, abs=0.003)
        assert likeness.first_bands == pytest.approx(likeness.recent_bands, abs=0.03)


@pytest.mark.parametrize("trusted", [0.0, 1.0])
def test_only_what_is_learned_in_trust_replaces_the_trusted_picture(trusted):
    target, cover, appearance = (
        dressed((0, 0, 200), (200, 0, 0)),
        dressed((0, 250, 0), (0, 0, 0)),
        Appearance(),
    )
    appearance.start(target)
    for _ in range(300):
        appearance.learn(cover, trusted)
    old, new = appearance.compare(target), appearance.compare(cover)
    assert new.recent > 0.9 > old.recent
    kept, other = (new, old) if trusted else (old, new)
    assert min(kept.trusted, kept.trusted_colours) > 0.9 > max(other.trusted, other.trusted_colours)
    assert kept.trusted_bands < 0.2 < other.trusted_bands


def pair(strangeness):
    lead, neighbour = (Track(slot, Kalman(box), box) for slot, box in enumerate([BOX, BOX.moved(8, 0)]))
    lead.mean_belief, neighbour.strangeness = 1.0, strangeness
    return lead, neighbour


def found_around(lead, right, looks_like):
    resemblances = [[0.9, 0.2] if slot == looks_like else [0.4, 0.7] for slot in range(2)]
    box = BOX.moved(right, 0)
    return Candidate(box, None, None, resemblances, Proposal(box, 0, [], Look(lead.box, {}, [])))


def test_a_crossing_is_matched_as_a_set_by_looks_even_when_the_places_have_swapped():
    lead, neighbour = tracks = pair(strangeness=1.0)
    near, far = found_around(lead, 1, looks_like=1), found_around(lead, 9, looks_like=0)
    assert match(tracks, [near, far]) == {near: neighbour, far: lead}


@pytest.mark.parametrize(("strangeness", "owner"), [(1.0, 1), (0.0, 0)])
def test_only_an_established_neighbour_takes_a_box_from_the_leading_track(strangeness, owner):
    tracks = pair(strangeness)
    merged = found_around(tracks[0], 5, looks_like=1)
    assert match(tracks, [merged]) == {merged: tracks[owner]}


@pytest.mark.parametrize(("right", "low", "high"), [(40, 0.45, 0.55), (4, 0.94, 0.96)])
def test_two_places_that_are_as_likely_halve_the_chance_and_two_boxes_on_one_place_do_not(right, low, high):
    lead, _ = pair(0.0)
    scores = [Score(0.95, 0.95, found_around(lead, shift, 0), None, None, None, None) for shift in (0, right)]
    assert low < 0.95 * certainty(scores) < high


@pytest.mark.parametrize("seed", range(4))
def test_the_box_does_not_leave_with_someone_who_passes_in_front(recovering, seed):
    walker = Target(line((70, 120), (1.8, 0)), (28, 72), look=seed, oval=True)
    passer = Target(line((250, 124), (-1.8, 0)), (32, 80), look=seed + 1, oval=True)
    scene = Scene(100, [walker, passer], seed=seed, noise=2)
    estimates = follow(recovering, scene)
    fits = overlaps(estimates, scene)
    wrong = [
        n
        for n, one in enumerate(estimates)
        if one.status is Status.TRACKING and one.box.overlap(scene.box(n)) < 0.1
    ]
    assert not wrong and min(fits[80:]) > 0.6 and estimates[-1].status is Status.TRACKING


@pytest.mark.parametrize("seed", range(3))
def test_a_stranger_is_not_taken_for_a_target_that_has_left_and_the_target_is_when_it_returns(
    recovering, seed
):
    leaver = Target(
        through({0: (240, 120), 30: (370, 120), 70: (370, 120), 100: (250, 120)}), (28, 72), seed, True
    )
    stranger = Target(through({0: (60, 110), 55: (290, 126), 100: (120, 190)}), (28, 72), seed + 1, True)
    scene = Scene(110, [leaver, stranger], seed=seed, noise=2)
    estimates = follow(recovering, scene)
    assert Status.TRACKING not in {estimate.status for estimate in estimates[28:75]}
    assert overlaps(estimates, scene)[-1] > 0.6
