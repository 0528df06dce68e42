"""The members by name: built in, registered by the caller, or offered by an installed package."""

import pkgutil
import re
from collections.abc import Callable
from importlib.metadata import entry_points
from typing import NamedTuple

from flocktrack.boosting import options as boosting
from flocktrack.errors import InvalidOption, UnknownTracker
from flocktrack.flock.options import ALONE, FlockOptions
from flocktrack.following.lone import LoneTuning
from flocktrack.member import Member, Options

ENTRY_POINTS = "flocktrack.members"


class BuiltIn(NamedTuple):
    summary: str
    path: str
    """Of the class. Its kernels are imported only when one is made."""
    options: type[Options]
    alone: LoneTuning
    needs_colour: bool = True
    lone_path: str = ""
    """Of the class that runs on its own, if that is another."""

    def make(self) -> Member:
        """For an ensemble."""
        member: Member = pkgutil.resolve_name(f"flocktrack.{self.path}")(self.options())
        return member

    def make_lone(self, options: Options) -> Member:
        member: Member = pkgutil.resolve_name(f"flocktrack.{self.lone_path or self.path}")(options)
        return member


BUILT_IN = {
    "fot": BuiltIn(
        "Flock of Trackers with cell placement and the Σ predictor. The fastest.",
        "flock.member:Flock",
        FlockOptions,
        ALONE,
        needs_colour=False,
    ),
    "haar": BuiltIn(
        "On-line AdaBoost on Haar-like features.",
        "boosting.member:Haar",
        Options,
        boosting.ALONE,
        needs_colour=False,
    ),
    "hog": BuiltIn(
        "On-line AdaBoost on oriented gradients.",
        "boosting.member:Hog",
        Options,
        boosting.ALONE,
        needs_colour=False,
    ),
    "hoc": BuiltIn("On-line AdaBoost on colour histograms.", "boosting.member:Hoc", Options, boosting.ALONE),
    "dcf": BuiltIn(
        "A regularised correlation filter with a colour model.",
        "correlation.member:CorrelationFilter",
        Options,
        LoneTuning(
            (-0.1, 0.2, 0.57, -2.2),
            doubtful=0.15,
            found=0.4,
            turns=("home", "tile", "roam", "tile"),
            momentum=0.4,
            slack=0.006,
        ),
    ),
    "siamese": BuiltIn(
        "The NanoTrack network. Needs the weights.",
        "siamese.member:Siamese",
        Options,
        LoneTuning((0.85, 0.5, 0.5, -1.3), doubtful=0.15, patience=7),
        lone_path="siamese.member:LoneSiamese",
    ),
}
ASSISTING = {"silhouette": "silhouette.member:Silhouette"}
"""Members that suit too few targets to be trackers on their own."""
_registered: dict[str, Callable[[], Member]] = {}


def register_member(name: str, factory: Callable[[], Member]) -> None:
    """Let selectors name a member of your own. `factory()` makes a fresh one."""
    if name in BUILT_IN or name in ASSISTING or not re.fullmatch(r"[a-z][a-z0-9_]{0,11}", name):
        raise InvalidOption(
            f"a member's name is 1 to 12 lower-case letters, digits or _, and not a built-in's: {name!r}"
        )
    _registered[name] = factory


def member_factory(name: str) -> Callable[[], Member]:
    if name in BUILT_IN:
        return BUILT_IN[name].make
    if name in ASSISTING:
        return pkgutil.resolve_name(f"flocktrack.{ASSISTING[name]}")  # type: ignore[no-any-return]
    if name not in _registered:
        for entry in entry_points(group=ENTRY_POINTS, name=name):
            try:
                factory = entry.load()
            except (ImportError, AttributeError) as error:
                raise UnknownTracker(
                    f"member {name!r} is installed as {entry.value}, which does not load: {error}"
                ) from error
            register_member(name, factory)
    if name not in _registered:
        known = ", ".join([*BUILT_IN, *ASSISTING, *_registered])
        raise UnknownTracker(
            f"unknown member {name!r:.60}; choose from {known}, register it, or install its package"
        )
    return _registered[name]
