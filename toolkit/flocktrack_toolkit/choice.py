"""A tracker with its options, as written on a command line: `fot:placement=grid:predictors=fb,ncc`."""

import re
from dataclasses import dataclass
from typing import Any

import flocktrack
from flocktrack.errors import InvalidOption
from flocktrack_service.videos import LocalTracker


@dataclass(frozen=True)
class Choice:
    name: str
    """With `auto` resolved."""
    options: dict[str, Any]
    label: str

    @classmethod
    def parse(cls, text: str) -> "Choice":
        given, *settings = re.split(r":(?=\w+=)", text)
        name = flocktrack.resolve(given)
        schema = next(info.options_schema for info in flocktrack.trackers() if info.name == name)
        options: dict[str, Any] = {}
        for key, _, value in (setting.partition("=") for setting in settings):
            if key in options:
                raise InvalidOption(f"{text!r} sets {key} twice")
            if schema.get("properties", {}).get(key, {}).get("type") == "array":
                options[key] = [item for item in value.split(",") if item]
            else:
                options[key] = flocktrack.Selector.load(value) if key == "selector" else value
        return cls(name, options, ":".join([name, *settings]))

    def create(self) -> flocktrack.Tracker:
        return flocktrack.create(self.name, **self.options)

    def group(self) -> flocktrack.Group:
        return flocktrack.Group(self.name, **self.options)

    def fingerprint(self) -> str:
        """Changes with anything that could change the boxes. Raises if the tracker cannot be made."""
        return LocalTracker(self.name, self.options).fingerprint
