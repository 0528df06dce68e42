"""The flock's constants, chosen on training footage."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Pixels are those of the resampled patch, in which the box is a square of `box` pixels."""

    box: int = 32
    """Pixels. Larger patches cost more and were no more accurate."""
    search: int = 96
    """Pixels: the target may move by its own size in one frame; less fails under camera shake."""
    least_side: float = 20.0
    """Picture pixels. A shorter side is tracked with its surroundings, since enlarging adds no detail."""

    neighbour_tolerance: float = 0.5
    """Squared pixels: ε of the Nh predictor."""
    inlier_residual: float = 1.0
    """Pixels between a local tracker and the object's motion, below which it is an inlier."""
    markov_memory: float = 0.9
    """What is left of a transition count after each later one, so that Mp follows a changing target."""
    edge_margin: float = 3.0
    """Pixels. A point nearer to the picture's edge sees that edge, which never moves, so it votes last."""
    least_voters: int = 10
    """With fewer points that pass every predictor, those that fail one vote too."""
    quorum: int = 35
    """With fewer inliers, as under motion blur, the box follows the thumbnail's match and keeps its size."""
    scale_gain: float = 0.7
    """The share of a measured change of scale that is believed: its errors add up."""
    largest_zoom: float = 1.25
    """In one frame."""

    flatten: float = 0.87
    """The share of the shading that thumbnails leave out."""
    knee: float = 18.0
    """Grey levels. Contrast beyond this is compressed in thumbnails."""
    template_rate: float = 0.03
    """Per frame. Faster follows a change of appearance, and a drifting box as well."""
    slow_rate: float = 0.007
    """The same for a second template, which outlasts a short drift."""
    last_weight: float = 0.5
    """Of the last box beside the running template, in the first guess."""
    slow_weight: float = 0.4
    """Of the slow template beside the running one, in the anchor."""
    least_energy: float = 0.7
    """A window with less than this share of the target's usual energy matches less well."""
    distance_cost: float = 0.012
    """The correlation that a thumbnail's match loses for each coarse pixel from where it was expected."""
    anchor: float = 0.5
    """The share of the way to the templates' best match that the box goes on each frame."""
    anchor_match: float = 0.3
    """The correlation below which that match is ignored."""
    anchor_slack: float = 0.3
    """Pixels. A match this near is within its own error, and following it would move a still box."""
    zoom_step: float = 1.05
    """The running template is also matched this much smaller and larger."""
    zoom_anchor: float = 0.12
    """The share of that step by which the box goes towards a better size on each frame."""
    zoom_match: float = 0.6
    """The correlation below which a better size is ignored."""

    doubt: float = 0.15
    """Below this confidence the wide search runs."""
    doubt_after_gap: float = 0.5
    """The same when frames were skipped."""
    wide_distance_cost: float = 0.003
    wide_match: float = 0.55
    """The correlation from which the wide search's best place is worth sending the flock to."""


TUNING = Tuning()
