"""What a caller may choose about `fot`."""

from typing import Literal

from flocktrack.following.lone import LoneTuning
from flocktrack.member import Options

Predictor = Literal["ssd", "ncc", "fb", "nh", "mp"]


class FlockOptions(Options):
    placement: Literal["cell", "grid"] = "cell"
    """`cell` lets each local tracker drift within its cell; `grid` puts it back on every frame."""
    predictors: tuple[Predictor, ...] = ("ncc", "nh", "mp")
    """The failure predictors that filter the local trackers. The default is the paper's Σ."""


ALONE = LoneTuning(
    (1.0, 0.34, 0.74, -4.3),
    patience=4,
    turns=("home", "tile", "rest"),
    tile=5.0,
    least_inside=0.3,
    momentum=0.7,
)
