"""Rival hypotheses. Each track follows one thing with its own motion and memory, the target or not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flocktrack.box import MAX_EXTENT, Box
from flocktrack.following.descriptor import BAND, BANDS, PORTRAIT, Descriptor, distance, move_towards
from flocktrack.following.kalman import Kalman, KalmanTuning, Pair, travel
from flocktrack.imaging.compiler import Floats, brief
from flocktrack.imaging.vectors import dot
from flocktrack.member import Arrays

IN_CONTACT = 0.2
"""The overlap from which a box may show something of another."""
COASTING = 0.98
"""The share of its usual velocity that an unseen thing is taken to keep from one frame to the next."""
_PACE_RATE = 0.1
"""The share of a frame's motion that joins the usual velocity, which so outlasts the start of a slide."""
_LOOKS_RATE = 0.15
_LATELY_RATE = 0.15
_WORST_MENDS = 0.012
_TRUST_MENDS = 0.02
_BELIEF_FADES, _CONTACT_FADES = 0.9, 0.97
_LONGEST_MISS = 30
"""Frames that a neighbour is carried on while it is hidden."""

_LIMITS = np.array(
    [(-4 * MAX_EXTENT, 4 * MAX_EXTENT)] * 4
    + [(-MAX_EXTENT, MAX_EXTENT)] * 2
    + [(0, 1e6)] * 3
    + [(-MAX_EXTENT, MAX_EXTENT)] * 2
    + [(0, 1e6)] * 2
    + [(0, 1)] * 5
).T.copy()
"""Of a track's row. A snapshot may hold anything."""


@dataclass(slots=True, eq=False)
class Track:
    slot: int
    kalman: Kalman
    before: Box
    """Where it was on the last frame."""
    pace_right: float = 0.0
    pace_down: float = 0.0
    """The usual velocity, without the camera's."""
    age: float = 1.0
    """Frames on which it was seen."""
    missed: float = 0.0
    belief: float = 0.0
    mean_belief: float = 0.0
    trust: float = 0.0
    strangeness: float = 0.0
    contact: float = 0.0
    """See `evidence.History` for these five."""

    @property
    def box(self) -> Box:
        return self.kalman.box

    def row(self) -> tuple[float, ...]:
        beliefs = self.belief, self.mean_belief, self.trust, self.strangeness, self.contact
        return *self.box, *self.kalman[1:], self.pace_right, self.pace_down, self.age, self.missed, *beliefs

    def motion(self, box: Box, frames: int, camera: Pair) -> Pair:
        """From its last place to this box, a frame, without the camera's motion."""
        (x, y), (to_x, to_y) = self.before.centre, box.centre
        return (to_x - x - camera[0]) / frames, (to_y - y - camera[1]) / frames

    def set_off(self, velocity: Pair) -> None:
        self.pace_right, self.pace_down = right, down = velocity
        self.kalman = self.kalman._replace(right=right, down=down)

    def miss(self, frames: int, guess: Box) -> None:
        self.missed += frames
        self.kalman = self.kalman._replace(box=guess)

    def believe(self, presence: float, contact: float) -> None:
        rate = max(1 / self.age, 0.1)
        self.belief, self.mean_belief = presence, self.mean_belief + rate * (presence - self.mean_belief)
        self.trust = min(presence, self.trust + _TRUST_MENDS)
        # Strangers that touch each other are still strangers.
        self.contact = max(contact * (1 - self.strangeness), self.contact * _CONTACT_FADES)

    def overlook(self) -> None:
        """No member looked at the track on this frame."""
        self.belief, self.contact = self.belief * _BELIEF_FADES, self.contact * _CONTACT_FADES

    @property
    def surely_other(self) -> float:
        return self.strangeness * max(1 - 3 * self.contact, 0.0)

    @property
    def is_established(self) -> bool:
        return max(self.strangeness, self.mean_belief) > 0.5

    @property
    def expired(self) -> bool:
        """Only what is known to be the target, or known not to be, is worth carrying on unseen."""
        return self.missed > _LONGEST_MISS * max(self.strangeness, self.mean_belief)


def is_apart(a: Box, b: Box) -> bool:
    """Whether the boxes are on different things, rather than on one and a part of it."""
    return a.intersection(b) < 0.35 * min(a.width * a.height, b.width * b.height)


def is_nested(a: Box, b: Box) -> bool:
    """Whether one box lies within the other."""
    return a.intersection(b) > 0.75 * min(a.width * a.height, b.width * b.height)


def separation(a: Box, b: Box) -> float:
    """Between the centres, in the boxes' mean width across and mean height down."""
    across = (2 * (a.x - b.x) + a.width - b.width) / (a.width + b.width)
    return math.hypot(across, (2 * (a.y - b.y) + a.height - b.height) / (a.height + b.height))


@brief
def _resemblances(portrait: Floats, bands: Floats, portraits: Floats, all_bands: Floats) -> Floats:
    out = np.empty((len(portraits), 2), np.float32)
    for slot in range(len(out)):
        pattern = dot(portrait, portraits[slot])
        out[slot, 0], out[slot, 1] = (
            pattern if abs(pattern) < 2 else 0.0,
            distance(dot(bands, all_bands[slot])),
        )
    return out


@brief
def _record(record: Floats, watched: Floats) -> None:
    count, lately, worst = record[0], record[1], record[2]
    for index, now in enumerate(watched):
        if count[index] >= 1:
            lately[index] += _LATELY_RATE * (now - lately[index])
            worst[index] = min(now, worst[index] + _WORST_MENDS * (now - worst[index]))
        else:
            lately[index] = worst[index] = now
        count[index] = 1


class Tracks:
    """Fixed slots. A frame takes the tracks out with `predicted`, and puts them back with `store`."""

    def __init__(self, count: int, watched: int, tuning: KalmanTuning) -> None:
        self._tuning = tuning
        self._table = np.zeros((count, _LIMITS.shape[1]))
        self._lead = np.zeros(1, np.uint8)
        self.portraits = np.zeros((count, PORTRAIT), np.float32)
        self._bands = np.zeros((count, BANDS * BAND), np.float32)
        self.records = np.zeros((count, 3, watched), np.float32)
        """Of the watched features along each track: whether any are known, their mean, and their worst."""

    def __len__(self) -> int:
        return len(self._table)

    def arrays(self) -> Arrays:
        memories = {"portraits": self.portraits, "bands": self._bands, "records": self.records}
        return {"table": self._table, "lead": self._lead, **memories}

    def predicted(self, frames: int, camera: Pair, size: tuple[int, int]) -> list[Track]:
        """The tracks, moved on by these frames. The leading one is first."""
        lead = self._lead.item() % len(self)
        tracks: list[Track] = []
        for slot, row in enumerate(np.minimum(np.maximum(self._table, _LIMITS[0]), _LIMITS[1]).tolist()):
            if row[11] < 1 and slot != lead:
                continue
            kalman = Kalman(Box(*row[:4]).bounded(*size), *row[4:9])
            track = Track(slot, kalman, kalman.box, row[9], row[10], max(row[11], 1.0), *row[12:])
            track.kalman = kalman.predicted(frames, camera, self._tuning)
            box = coasted(kalman.box, (row[9], row[10]), frames, camera) if track.missed else track.box
            track.kalman = Kalman(box.bounded(*size), *track.kalman[1:])
            tracks.insert(0 if slot == lead else len(tracks), track)
        return tracks

    def store(self, tracks: Sequence[Track]) -> None:
        self._table[:] = 0
        self._lead[0] = tracks[0].slot
        for track in tracks:
            self._table[track.slot] = track.row()

    def resemblances(self, seen: Descriptor) -> list[list[float]]:
        """For each slot, the match to its pattern and the distance from its bands."""
        return _resemblances(seen.portrait, seen.bands, self.portraits, self._bands).tolist()  # type: ignore[no-any-return]

    def begin(self, slot: int, box: Box, seen: Descriptor) -> Track:
        self.portraits[slot], self._bands[slot], self.records[slot] = seen.portrait, seen.bands, 0
        return Track(slot, Kalman(box), box)

    def extend(self, track: Track, box: Box, seen: Descriptor, motion: Pair) -> None:
        """The track's thing is at this box, having moved this far a frame."""
        track.kalman = track.kalman.corrected(box, self._tuning)
        rate = max(1 / track.age, _PACE_RATE)
        track.pace_right += rate * (motion[0] - track.pace_right)
        track.pace_down += rate * (motion[1] - track.pace_down)
        track.age, track.missed = track.age + 1, 0.0
        # In contact, the box may show the other one.
        rate = _LOOKS_RATE * (1 - track.contact) ** 2
        move_towards(self.portraits[track.slot], seen.portrait, rate)
        move_towards(self._bands[track.slot], seen.bands, rate)

    def note(self, track: Track, watched: Floats) -> None:
        _record(self.records[track.slot], watched)


def coasted(box: Box, pace: Pair, frames: int, camera: Pair) -> Box:
    ahead = travel(frames, COASTING)
    return box.moved(pace[0] * ahead + camera[0], pace[1] * ahead + camera[1])
