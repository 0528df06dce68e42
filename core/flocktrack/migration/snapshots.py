"""Snapshots of format 1. The members' memories and the target's looks are kept as they are."""

from collections.abc import Sequence

import numpy as np

from flocktrack.box import Box
from flocktrack.following.evidence import layout
from flocktrack.following.kalman import Kalman
from flocktrack.following.phases import Phase
from flocktrack.member import Arrays

_USUAL = {"confidence": 0.8, "best": 0.9, "first": 0.7, "recent": 0.9, "trusted": 0.85, "contrast": 0.3}
_USUAL |= dict.fromkeys(("recent_bands", "trusted_bands", "worst_band"), 0.35)
"""Format 1 did not keep what is usual for a target, so that starts from a typical one."""
_LOOKS = ("averages", "views", "palettes", "lookalikes", "counts")


def format_1_arrays(arrays: Arrays, members: Sequence[str]) -> Arrays:
    """What format 1 stored for an object that now has these arrays, and then had these members. Those
    that stay are the very same."""

    def zeros(dtype: type, **shapes: int | tuple[int, int]) -> Arrays:
        return {name: np.zeros(shape, dtype) for name, shape in shapes.items()}

    def under(prefix: str, part: Arrays) -> Arrays:
        return {f"{prefix}.{name}": array for name, array in part.items()}

    def kept(prefix: str) -> Arrays:
        return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

    if "roamed" in arrays:
        rest = {name: array for name, array in arrays.items() if name not in ("counts", "course")}
        return (
            zeros(float, box=4, velocity=2) | {"roamed": arrays["roamed"]} | zeros(np.uint64, doubts=1) | rest
        )

    count = len(members)
    panel = zeros(np.float32, evidence=48 + 14 * count) | zeros(float, posterior=count, needs=count)
    panel |= zeros(np.uint8, rests=count) | {
        f"appearance.{name}": arrays[f"appearance.{name}"] for name in _LOOKS
    }
    for member in members:
        panel |= under(member, kept(f"members.{member}."))
    recovery = zeros(float, suspect=5, anchor=4, refused=(8, 4), impostor=4)
    return (
        zeros(np.uint8, doubts=1, sure=1, held_for=1)
        | zeros(float, trust=1)
        | {"first": arrays["target.first"]}
        | under("scene", kept("scene."))
        | under("kalman", zeros(float, box=4, velocity=2, covariance=3))
        | under("panel", panel)
        | under("recovery", recovery | zeros(np.uint32, searched=1, sweeps=1, scouted=1, faded=1))
    )


def carry_over(stored: Arrays, arrays: Arrays, members: tuple[str, ...], lost: bool) -> None:
    """Fill the arrays that format 1 did not have, for today's `members`."""
    doubts = min(stored["doubts"].item(), 2**31)
    arrays["counts"][:] = Phase.LOST if lost else Phase.DOUBTFUL if doubts else Phase.LIKELY, doubts, doubts
    if "box" in stored:
        arrays["course"][:] = *stored["box"], *stored["velocity"]
        return

    from flocktrack.following.appearance import FIRST, TRUSTED, TRUSTED_RIM, Appearance
    from flocktrack.following.tracks import Track

    box, velocity = stored["kalman.box"].tolist(), stored["kalman.velocity"].tolist()
    arrays["course"][:] = *(stored["recovery.anchor"] if lost else box), *velocity
    arrays["target.courses"][:] = *box, *velocity
    belief, trust = float(not doubts), stored["trust"].item()
    kalman = Kalman(Box(*box), *velocity, *stored["kalman.covariance"].tolist())
    track = Track(
        0,
        kalman,
        kalman.box,
        age=stored["held_for"].item() + 1,
        belief=belief,
        mean_belief=belief,
        trust=trust,
    )
    track.set_off((kalman.right, kalman.down))
    arrays["tracks.table"][0] = track.row()

    features = layout(members)
    for index, (place, sign) in enumerate(features.watched.items()):
        if usual := _USUAL.get(features.names[place].rpartition(".")[2]):
            arrays["judge.usual"][:, index] = 1, sign * usual

    palettes, appearance = arrays["appearance.palettes"], Appearance()
    first, trusted = (_bands(palettes[own], palettes[TRUSTED_RIM]) for own in (FIRST, TRUSTED))
    appearance.start_bands(first)
    arrays["appearance.band_views"][:] = appearance.arrays()["band_views"]
    arrays["appearance.band_averages"][:] = arrays["tracks.bands"][0] = trusted
    arrays["tracks.portraits"][0] = arrays["appearance.averages"][0]


def _bands(palette: np.ndarray, rim_palette: np.ndarray) -> np.ndarray:
    """Format 1 knew a target's colours but not where they were, so every band starts with all of them."""
    from flocktrack.following.descriptor import COLOUR_BITS, RIM, SIDE, bands_of

    random, levels = np.random.default_rng(0), 2**COLOUR_BITS

    def pixels(shares: np.ndarray) -> np.ndarray:
        chances = np.abs(shares, dtype=float) + 1e-12
        bins = np.unravel_index(
            random.choice(len(shares), (SIDE, SIDE), p=chances / chances.sum()), (levels,) * 3
        )
        return np.asarray((np.array(bins) + random.random((SIDE, SIDE))) * 256 / levels, np.float32)

    patch = pixels(rim_palette)
    patch[..., RIM:-RIM] = pixels(palette)[..., RIM:-RIM]
    return bands_of(patch)
