import numpy as np
import pytest

from flocktrack import Box, Estimate, Status
from flocktrack.estimate import LOST
from flocktrack.keyframes.bridging import LONGEST_GAP, settled
from flocktrack.keyframes.geometry import overlaps
from flocktrack.keyframes.merging import both_ways, one_way
from flocktrack.keyframes.review import Contact, review
from flocktrack.keyframes.rows import ABSENT, State, as_estimates, as_rows, drawn

TRUTH = [Box(2.0 * frame, 50, 40, 40) for frame in range(101)]


def pass_over(direction=1, astray=(), lost=(), unsure=(), offset=0.0):
    frames = range(101)[::direction]

    def estimate(frame):
        box, confidence = (
            TRUTH[frame].moved(0, 90 * direction if frame in astray else offset),
            0.4 if frame in unsure else 0.98,
        )
        status = Status.UNCERTAIN if frame in unsure else Status.TRACKING
        return (
            LOST
            if frame in lost
            else Estimate(status, box, confidence, "fot", velocity=(2.0 * direction, 0.0))
        )

    return as_rows([drawn(TRUTH[frames[0]]), *map(estimate, frames[1:])])


def right(track):
    return overlaps(track["box"], np.array(TRUTH))


def items(track, is_lone=False, touching=()):
    return sorted(review("a", 0, track, is_lone, touching), key=lambda item: -item.score)


def test_estimates_come_back_from_rows():
    estimates = [
        drawn(Box(0.1, 0.2, 30.3, 40)),
        Estimate(Status.UNCERTAIN, TRUTH[3], 0.123, "siamese", velocity=(1.5, -2.0)),
        Estimate(Status.LOST, None, 0.1, None, expected=TRUTH[4]),
        LOST,
        ABSENT,
    ]
    back = list(as_estimates(as_rows(estimates)))
    assert back == estimates
    assert [one is ABSENT for one in back] == [False] * 4 + [True]


def test_passes_that_agree_are_averaged_and_need_no_review():
    track = both_ways(pass_over(offset=2), pass_over(-1, offset=-2))
    assert right(track)[20:80].min() > 0.97
    assert (track["state"] == State.TRACKING).all()
    assert (track["velocity"][1:-1] == (2, 0)).all()
    assert [tuple(box) for box in track["box"][[0, -1]]] == [TRUTH[0], TRUTH[-1]]
    assert items(track) == []


@pytest.mark.parametrize("direction", [1, -1])
def test_a_pass_that_goes_astray_gives_way(direction):
    astray = range(30, 101) if direction == 1 else range(71)
    passes = {1: pass_over(), -1: pass_over(-1)} | {direction: pass_over(direction, astray)}
    track = both_ways(passes[1], passes[-1])
    assert right(track).min() > 0.9


def test_passes_that_both_go_astray_are_listed_with_a_frame_between_their_failures():
    track = both_ways(pass_over(astray=range(30, 101)), pass_over(-1, astray=range(70)))
    worst = items(track)[0]
    assert right(track)[[*range(27), *range(73, 101)]].min() > 0.9
    assert worst.reason == "passes disagree"
    assert worst.first <= 33 <= worst.frame < 66 <= worst.last


def test_one_pass_covers_for_the_other_where_that_is_lost():
    assert right(both_ways(pass_over(lost=range(20, 101)), pass_over(-1, lost=range(15)))).min() > 0.99


@pytest.mark.parametrize(
    "merge",
    [
        lambda gap: one_way(pass_over(lost=gap)),
        lambda gap: both_ways(pass_over(lost=gap), pass_over(-1, lost=gap)),
    ],
)
def test_a_short_gap_is_bridged_as_uncertain_and_a_long_one_stays_lost(merge):
    short, long = merge(range(30, 45)), merge(range(30, 31 + LONGEST_GAP))
    assert right(short).min() > 0.99
    assert (short["state"][30:45] == State.UNCERTAIN).all()
    assert np.flatnonzero(long["state"] == State.LOST).tolist() == [*range(30, 31 + LONGEST_GAP)]


def test_what_is_settled_of_an_unfinished_pass_never_changes():
    rows = pass_over(lost={*range(5, 15), *range(40, 75), *range(95, 101)}, unsure=range(15, 20))
    whole = one_way(rows)
    for length in range(1, len(rows)):
        count = settled(rows[:length])
        assert count >= length - LONGEST_GAP
        assert one_way(rows[:length])[:count].tobytes() == whole[:count].tobytes()


def test_long_and_likely_errors_rank_above_short_or_slight_ones():
    found = items(one_way(pass_over(unsure=range(10, 13), lost=range(60, 101))), is_lone=True)
    assert (found[0].reason, found[0].last) == ("lost", 100)
    assert (found[-1].reason, found[-1].first) == ("low confidence", 10)


def test_two_tracks_on_one_target_are_listed_however_sure_they_are():
    track = one_way(pass_over())
    assert items(track, True) == []
    assert [item[:4] for item in items(track, True, [Contact(40, 60, "b")])] == [(40, 59, "a", "crosses b")]
