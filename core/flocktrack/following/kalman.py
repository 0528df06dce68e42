"""A Kalman filter on a box: constant velocity for the centre, with the camera's motion as its control."""

from typing import NamedTuple

from flocktrack.box import Box

Pair = tuple[float, float]


def travel(frames: int, momentum: float) -> float:
    """How many times its velocity a thing moves in these frames. Nobody keeps a course for long: the velocity
    fades, which bounds the guess after a long gap."""
    return momentum * (1 - momentum**frames) / (1 - momentum)


class KalmanTuning(NamedTuple):
    momentum: float = 0.85
    """The share of its velocity that the filter keeps from one frame to the next."""
    jitter_noise: float = 25.0
    acceleration_noise: float = 5.0
    """Variances per frame of position and velocity, relative to a member's error. More follows faster
    motion."""
    least_resize: float = 0.003
    """A smaller share of change in a frame is ignored, or it would add up on a target that stands still."""


class Kalman(NamedTuple):
    """Noise is the same on both axes, so they share one 2×2 covariance, in units of a measurement's."""

    box: Box
    right: float = 0.0
    down: float = 0.0
    position_variance: float = 0.0
    covariance: float = 0.0
    velocity_variance: float = 10.0

    def predicted(self, frames: int, camera: Pair, tuning: KalmanTuning) -> "Kalman":
        box, right, down, position, both, velocity = self
        kept, ahead = tuning.momentum**frames, travel(frames, tuning.momentum)
        return Kalman(
            box.moved(ahead * right + camera[0], ahead * down + camera[1]),
            kept * right,
            kept * down,
            position + ahead * (2 * both + ahead * velocity) + frames * tuning.jitter_noise,
            kept * (both + ahead * velocity),
            kept * kept * velocity + tuning.acceleration_noise,
        )

    def corrected(self, measured: Box, tuning: KalmanTuning) -> "Kalman":
        box, right, down, position, both, velocity = self
        (x, y), (to_x, to_y), spread = box.centre, measured.centre, position + 1
        resize = max(abs(measured.width / box.width - 1), abs(measured.height / box.height - 1))
        _, _, width, height = box if resize < tuning.least_resize else measured
        gain, velocity_gain = position / spread, both / spread
        return Kalman(
            Box.around(x + gain * (to_x - x), y + gain * (to_y - y), width, height),
            right + velocity_gain * (to_x - x),
            down + velocity_gain * (to_y - y),
            gain,
            velocity_gain,
            velocity - both * velocity_gain,
        )
