"""Selector files of format 1, whose networks read an unnamed vector."""

import hashlib
from typing import Any

from flocktrack.following.evidence import SCENE, Likeness

Column = str | float
"""The feature that now holds a column's value, or the usual value of one that is no longer measured."""
_SILENCE = 256.0
"""More than any unit's activation."""
_FINDER_DISCOUNT = 1.2
"""Log-odds. Format 1 asked that much more of a box before it took it for the target."""
_SHIPPED = {"context": "0b744e678ef5f519", "classic": "930e55ae1d648dfe", "hybrid": "b1db9aaf492994f5"}
"""How the SHA-256 of release 0.1.0's own three selectors begins."""


def was_shipped(text: str, tracker: str) -> bool:
    return hashlib.sha256(text.encode()).hexdigest()[:16] == _SHIPPED.get(tracker)


def _columns(members: list[str], chooser: bool) -> list[Column]:
    columns: list[Column] = [*SCENE]
    for member in members:
        overlap = f"members.{member}.overlap"
        columns += [
            f"members.{member}.ran",
            f"members.{member}.rest",
            f"members.{member}.selected_last",
            overlap,
        ]
        columns += [f"members.{member}.overlap_expected", overlap if chooser else 0.8]
        columns += ["likeness.best", "likeness.first", "likeness.contrast"]
    columns += ["placement.inside", "placement.jump", "placement.resize", "placement.unseen", 0.0, 0.0, 0.0]
    columns += [
        f"members.{member}.{field}"
        for member in members
        for field in ("confidence", "cue0", "cue1", "cue2", "cue3")
    ]
    columns += [f"likeness.{field}" for field in Likeness._fields[:10]]
    columns += [f"placement.{field}" for field in ("size", "grown", "shrunk", "reshaped", "familiarity")]
    return [*columns, 0.0, "track.trust"]


def _named(name: str, network: Any, columns: list[Column]) -> dict[str, Any]:
    hidden = []
    try:
        for *weights, bias in network["hidden"]:
            pairs = list(zip(columns, weights, strict=True))
            constant = sum(column * weight for column, weight in pairs if not isinstance(column, str))
            hidden.append([*(weight for column, weight in pairs if isinstance(column, str)), bias + constant])
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ValueError(f"the network {name} must take {len(columns)} inputs") from None
    return {**network, "inputs": [column for column in columns if isinstance(column, str)], "hidden": hidden}


def _joined(judge: dict[str, Any], finder: dict[str, Any]) -> dict[str, Any]:
    """One network that answers as `judge` did for a box that was followed, and as `finder` did for any other.

    The feature that tells them apart silences the other network's units. Two more units carry the biases.
    """
    blank = [0.0] * len(judge["inputs"])
    hidden = [[*row[:-1], _SILENCE, row[-1] - _SILENCE] for row in judge["hidden"]] + [[*blank, 1.0, 0.0]]
    hidden += [[*row[:-1], -_SILENCE, row[-1]] for row in finder["hidden"]] + [[*blank, -1.0, 1.0]]
    try:
        output = [
            [*first, *second, 0.0] for first, second in zip(judge["output"], finder["output"], strict=True)
        ]
        output[0][-2] += _FINDER_DISCOUNT
    except (LookupError, TypeError, ValueError):
        raise ValueError("the networks judge and finder must have 3 outputs each") from None
    return {"inputs": [*judge["inputs"], "placement.followed"], "hidden": hidden, "output": output}


def upgraded(stored: Any) -> Any:
    """The same members, chooser and transitions, and one judge made of the judge and the finder. It also
    decides when a costly member runs, which the gate did."""
    if (
        not isinstance(stored, dict)
        or stored.get("format") != 1
        or not isinstance(stored.get("members"), list)
    ):
        return stored
    kept = {key: value for key, value in stored.items() if key not in ("gate", "finder")}
    chooser, judge, finder = (
        _named(name, stored.get(name), _columns(stored["members"], name == "chooser"))
        for name in ("chooser", "judge", "finder")
    )
    return kept | {"format": 2, "chooser": chooser, "judge": _joined(judge, finder)}
