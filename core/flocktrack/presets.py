"""The trackers by name: each built-in member alone, and the ensembles."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from flocktrack import models
from flocktrack.errors import InvalidOption, UnknownTracker, first_problem
from flocktrack.following import tuning
from flocktrack.following.follower import Follower
from flocktrack.following.lone import Lone
from flocktrack.following.options import RecoveryOptions
from flocktrack.following.selector import Selector
from flocktrack.member import Options
from flocktrack.members import BUILT_IN, BuiltIn, member_factory

SELECTORS = Path(__file__).parent / "following" / "selectors"


class EnsemblePreset(NamedTuple):
    summary: str
    members: tuple[str, ...]
    """Those of the shipped selector."""
    tuning: tuning.EnsembleTuning
    options: type[Options] = RecoveryOptions
    needs_colour: bool = True

    @property
    def searches(self) -> bool:
        return self.options is RecoveryOptions


ENSEMBLES = {
    "context": EnsemblePreset(
        "haar, hog and hoc, selected by scene context as in the paper.",
        ("haar", "hog", "hoc"),
        tuning.PAPER,
        Options,
    ),
    "classic": EnsemblePreset(
        "The flock and the correlation filter, with recovery. The best without weights.",
        ("fot", "dcf", "silhouette"),
        tuning.CLASSIC,
    ),
    "hybrid": EnsemblePreset(
        "classic with the Siamese network. The most accurate; needs the weights.",
        ("fot", "dcf", "siamese", "silhouette"),
        tuning.HYBRID,
    ),
}
_PRESETS: dict[str, BuiltIn | EnsemblePreset] = {**BUILT_IN, **ENSEMBLES}


@dataclass(frozen=True)
class TrackerInfo:
    name: str
    summary: str
    available: bool
    """False while it needs weights that are not installed."""
    options_schema: dict[str, Any]


def trackers() -> list[TrackerInfo]:
    """Every tracker that `create` knows, `auto` aside."""
    weights = models.installed()
    return [
        TrackerInfo(
            name,
            preset.summary,
            weights or "siamese" not in _members_of(name),
            preset.options.model_json_schema(),
        )
        for name, preset in _PRESETS.items()
    ]


def resolve(name: str) -> str:
    """The tracker that a name stands for here."""
    if name == "auto":
        return "hybrid" if models.installed() else "classic"
    if not isinstance(name, str) or name not in _PRESETS:
        raise UnknownTracker(f"unknown tracker {name!r:.60}; choose from auto, {', '.join(_PRESETS)}")
    return name


def _members_of(name: str) -> tuple[str, ...]:
    return ENSEMBLES[name].members if name in ENSEMBLES else (name,)


@functools.cache
def _shipped_selector(name: str) -> Selector:
    return Selector.load(SELECTORS / f"{name}.json")


class Recipe:
    """A resolved tracker with checked options: all that is needed to make a follower."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self.name = resolve(name)
        preset, options = _PRESETS[self.name], dict(options)
        self.needs_colour = preset.needs_colour
        self.selector: Selector | None = None
        if self.name in ENSEMBLES:
            self.selector = options.pop("selector", None) or _shipped_selector(self.name)
            # Never a path, so that options from a client cannot name a file.
            if not isinstance(self.selector, Selector):
                raise InvalidOption(
                    "option selector: pass the object that flocktrack.Selector.load(path) gives"
                )
        try:
            self.options = preset.options.model_validate(options)
        except ValidationError as error:
            known = ", ".join([*preset.options.model_fields, *["selector"] * bool(self.selector)]) or "none"
            raise InvalidOption(f"option {first_problem(error)} ({self.name}'s options: {known})") from None
        names = self.selector.members if self.selector else (self.name,)
        self._factories = {member: member_factory(member) for member in names}
        self.weights = models.load().digest if "siamese" in names else None

    def follower(self) -> Follower:
        if self.selector is None:
            member = BUILT_IN[self.name]
            return Follower(
                Lone(self.name, member.make_lone(self.options), member.alone), member.alone.thresholds
            )

        from flocktrack.following.ensemble import Ensemble
        from flocktrack.following.selection import Networks

        members = {name: factory() for name, factory in self._factories.items()}
        searches = isinstance(self.options, RecoveryOptions) and self.options.recovery
        tuned = ENSEMBLES[self.name].tuning
        return Follower(Ensemble(members, Networks(self.selector), tuned, searches), tuned.thresholds)
