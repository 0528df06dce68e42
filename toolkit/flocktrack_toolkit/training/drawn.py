"""Drawn episodes, for what most footage lacks: plain, thin, turning and very fast things."""

import math
from collections.abc import Iterator

from flocktrack.scenes import Scene, Target, line, orbit
from flocktrack.scenes.paths import Pair
from flocktrack_toolkit.training.moments import Moment, Random

_SIZE = 480, 360
_FRAMES = 120


def drawn(random: Random) -> Iterator[Moment]:
    scene = _scene(random)
    for frame, picture in enumerate(scene):
        others = tuple(scene.box(frame, other) for other in range(1, len(scene.targets)))
        yield Moment(picture, scene.truth(frame), others)


def _scene(random: Random) -> Scene:
    def colour(chance: float) -> tuple[int, int, int] | None:
        blue, green, red = random.integers(0, 235, 3).tolist()
        return (blue, green, red) if random.random() < chance else None

    kind = random.choice(["turning", "fast", "crossed", "crossed", "covered", "watched"])
    side = random.uniform(10, 26) if kind == "fast" else random.uniform(28, 64)
    stretch = math.sqrt(random.uniform(1, 12) if kind == "turning" else random.uniform(0.6, 1.6))
    speed = side * (random.uniform(0.7, 3.5) if kind == "fast" else random.uniform(0, 0.08))
    rate, turn_ends = random.uniform(-3, 3) * (kind == "turning"), random.choice([45, _FRAMES])
    first_angle, heading, returns = random.choice([0, 90]), random.uniform(0, math.pi), random.random() < 0.5
    gone = range(45, 70 if kind == "watched" or random.random() < 0.25 else 45)

    def to_and_fro(frame: int) -> Pair | None:
        along = abs((frame * speed + 150) % 600 - 300) - 150
        along *= -1 if returns and gone and frame >= gone.stop else 1
        return (
            None
            if frame in gone
            else (240 + along * math.cos(heading), 180 + 0.7 * along * math.sin(heading))
        )

    look, size, oval = int(random.integers(1000)), (side * stretch, side / stretch), random.random() < 0.5
    target = Target(
        to_and_fro, size, look, oval, lambda n: first_angle + rate * min(n, turn_ends), colour(0.35)
    )
    (x, y), (right, down) = (
        to_and_fro(35) or (0, 0),
        side * random.uniform(0.02, 0.09) * random.normal(size=2),
    )
    path = line((x - 35 * right, y - 35 * down), (right, down))
    if math.hypot(right, down) * 35 < 1.5 * side:
        path = orbit((240, 180), (170, 120), 400)
    if kind == "watched":
        path = line((240 + random.choice([-110, 110]), 180 + random.uniform(-120, 120)), (0, 0))
    grown = random.uniform(1, 3 if kind == "covered" else 1.3)
    other = Target(
        path,
        (grown * size[0], grown * size[1]),
        look + int(random.choice([0, 1, 2, 3, 4])),
        random.random() < 0.5,
    )
    return Scene(
        _FRAMES,
        [target, other] if kind in ("crossed", "watched") else [target],
        size=_SIZE,
        occluders=[other] if kind == "covered" else [],
        shake=random.choice([0, 0, 1, 5]),
        noise=random.choice([0, 2, 4]),
        seed=look,
        ground=colour(0.35),
    )
