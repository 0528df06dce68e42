"""Time per frame against the target's size, on a generated 1080p colour scene: one thread.

python -m benchmarks.target_size [--tracker NAME...]
"""

import argparse
import time
from statistics import median

import cv2

import flocktrack
from flocktrack.scenes import Scene, Target, orbit
from flocktrack_toolkit.cli.terminal import show_table

SIDES = (24, 96, 288, 864)
PICTURE = (1920, 1080)


def footage(side):
    """One scene, enlarged until its target has this side, in the middle of the picture."""
    scene = Scene(30, [Target(orbit((160, 120), (8, 5), 60), (48, 48))], noise=2)
    zoom = side / 48
    left, top = PICTURE[0] / 2 - 160 * zoom, PICTURE[1] / 2 - 120 * zoom
    matrix = cv2.getRotationMatrix2D((0, 0), 0, zoom)
    matrix[:, 2] = left, top
    box = flocktrack.Box(*(zoom * value for value in scene.box())).moved(left, top)
    return [cv2.warpAffine(frame, matrix, PICTURE) for frame in scene], box


def milliseconds(name, frames, box):
    tracker, seconds = flocktrack.create(name), []
    for _ in range(3):
        tracker.init(frames[0], box)
        for frame in frames[1:]:
            began = time.perf_counter()
            estimate = tracker.update(frame)
            seconds.append(time.perf_counter() - began)
        assert estimate.box, f"{name} lost the target, so this is not the time of following it"
    return 1000 * median(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracker", nargs="+", default=["context"])
    names = parser.parse_args().tracker
    flocktrack.use_one_thread()
    rows = []
    for side in SIDES:
        frames, box = footage(side)
        rows.append([str(side), *(f"{milliseconds(name, frames, box):.2f}" for name in names)])
    show_table("Milliseconds per frame", ["target's side, pixels", *names], rows, markdown=True)


if __name__ == "__main__":
    main()
