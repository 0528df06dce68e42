"""The named features that a selector's networks read. A selector file lists the names that it uses."""

import functools
from typing import NamedTuple

SCENE = tuple(
    f"scene.{region}.{variable}.{moment}"
    for region in ("global", "local", "differential")
    for variable in ("intensity", "saturation", "hue", "motion")
    for moment in ("mean", "deviation")
)


class Opinion(NamedTuple):
    """What one member says of a box. All but the first three are 0 for a box that it did not look at."""

    ran: float = 0.0
    rest: float = 0.0
    """The logarithm of one more than the frames that it has sat out. Its last opinion stands meanwhile."""
    selected_last: float = 0.0
    overlap: float = 0.0
    """Of its own box with this one."""
    overlap_expected: float = 0.0
    elsewhere: float = 0.0
    """Its highest confidence in another place."""
    confidence: float = 0.0
    cue0: float = 0.0
    cue1: float = 0.0
    cue2: float = 0.0
    cue3: float = 0.0


class Likeness(NamedTuple):
    """How a box's content matches what is remembered. Those of bands are distances."""

    distinction: float
    """The best view less the best lookalike."""
    best: float
    first: float
    recent: float
    first_colours: float
    recent_colours: float
    contrast: float
    """The recent colours, less how the box's rim matches them."""
    trusted: float
    trusted_colours: float
    trusted_rim: float
    """How much the box has the colours that used to be around the target."""
    first_bands: float
    recent_bands: float
    trusted_bands: float
    nearest_bands: float
    worst_band: float
    bands_distinction: float
    energy: float
    """0 for a blank box, and near 1 for any that shows more than noise."""


class Placement(NamedTuple):
    """Where a box is, beside where the target should be. Distances are in box sizes, and logarithmic."""

    inside: float
    """Its share within the picture."""
    at_edge: float
    jump: float
    """From where the leading track was heading."""
    resize: float
    off_course: float
    """From where the target was heading when it was last learned."""
    course_resize: float
    off_trusted_course: float
    unseen: float
    """The logarithm of one more than the frames since then."""
    size: float
    grown: float
    shrunk: float
    reshaped: float
    """These three since the first box."""
    familiarity: float
    """How much the picture's colours resemble those of the scene that the target was followed in."""
    cut: float
    """1 after a cut to another scene, until the target is learned again."""
    examined: float
    """1 if members proposed the box."""
    followed: float
    """1 if they did so around the leading track, and the target was learned on the last frame."""
    coasting: float
    """1 if nothing was seen there, and the box only carries a track on."""


class History(NamedTuple):
    """Of the track that a box continues."""

    leads: float = 0.0
    newness: float = 1.0
    youth: float = 1.0
    """1 for a new track, fading to 0: quickly, and slowly."""
    belief: float = 0.0
    """The judge's last chance that the track is on the target; then its running mean and recent minimum."""
    mean_belief: float = 0.0
    trust: float = 0.0
    strangeness: float = 0.0
    """Rises while the track is seen beside one that is believed to be the target."""
    surely_other: float = 0.0
    """The same, unless the two have lately touched, and may have swapped."""
    missed: float = 0.0
    step: float = 0.0
    """How far the box is from where the track was heading."""
    swerve: float = 0.0
    """How far the track's velocity is from its usual one."""
    off_pace: float = 0.0
    """The same from the target's while it was trusted."""
    own_pattern: float = 0.0
    own_bands: float = 0.0
    """How the box matches the track's own memory."""
    contact: float = 0.0
    """Its recent largest overlap with a neighbour."""


class Rivalry(NamedTuple):
    """Of the other tracks."""

    lead_belief: float
    overlap: float
    """The largest with a neighbour, as are the next two."""
    hidden_overlap: float
    """With one that is not to be seen, and may be this very box."""
    nearness: float
    pattern_margin: float
    bands_margin: float
    """How much more the box resembles the target than a neighbour."""
    pattern_lead: float
    bands_lead: float
    """How much more it resembles the target than any other box in view does."""
    crowding: float
    """How often neighbours have been near."""


_GROUPS = {
    "likeness": Likeness._fields,
    "placement": Placement._fields,
    "track": History._fields,
    "rivals": Rivalry._fields,
}
_WATCHED = {
    **{f"likeness.{name}": 1 for name in ("best", "first", "recent", "contrast", "trusted")},
    **{f"likeness.{name}": -1 for name in ("recent_bands", "trusted_bands", "worst_band")},
    "placement.jump": -1,
    "placement.off_trusted_course": -1,
    "track.off_pace": -1,
    "rivals.hidden_overlap": -1,
}


class Layout(NamedTuple):
    names: tuple[str, ...]
    watched: dict[int, int]
    """The features that differ from target to target, with 1 where more speaks for a box and -1 against. Each
    is also given less its usual value on this target: now (`.change`), on average along the track
    (`.lately`), and at its recent worst (`.worst`)."""


@functools.cache
def layout(members: tuple[str, ...]) -> Layout:
    """The features of an ensemble of these members, in the order of its vectors."""
    names = [*SCENE, *(f"members.{member}.{field}" for member in members for field in Opinion._fields)]
    names += [f"{group}.{field}" for group, fields in _GROUPS.items() for field in fields]
    watched = {
        f"members.{member}.{field}": 1 for member in members for field in ("confidence", "cue0", "cue2")
    }
    watched |= _WATCHED
    derived = [f"{name}.{kind}" for kind in ("change", "lately", "worst") for name in watched]
    return Layout((*names, *derived), {names.index(name): sign for name, sign in watched.items()})
