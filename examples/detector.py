"""Run a slow detector now and then to start, correct and end tracks, and track on the frames between.

python examples/detector.py flocktrack-demo/clip.mp4
"""

import itertools
import sys

import cv2

import flocktrack
from flocktrack import Box
from flocktrack_toolkit.tracking import open_source

DETECT_EVERY = 30  # Frames.
MISSES = 2  # A track ends when this many detections in a row do not confirm it.


def detect(picture):
    """Replace this with your detector. It finds large patches of strong colour, such as the demo's target."""
    saturation = cv2.blur(cv2.cvtColor(picture, cv2.COLOR_BGR2HSV)[..., 1], (9, 9))
    _, _, patches, _ = cv2.connectedComponentsWithStats((saturation > 125).astype("uint8"))
    return [Box(*map(float, patch[:4])) for patch in patches[1:] if patch[cv2.CC_STAT_AREA] > 3000]


group, new_ids = flocktrack.Group(), map(str, itertools.count(1))
misses, last_frame, next_detection = {}, -1, 0
for frame, _, picture in open_source(sys.argv[1]).read():
    estimates = group.update(picture, skipped=frame - last_frame - 1)
    last_frame = frame
    if frame < next_detection:
        continue
    next_detection = frame + DETECT_EVERY
    misses = {id: count + 1 for id, count in misses.items()}
    unmatched = {id: estimate.box for id, estimate in estimates.items() if estimate.box}
    for box in detect(picture):
        overlap, id = max(((box.overlap(held), id) for id, held in unmatched.items()), default=(0, None))
        if overlap > 0.3:
            del unmatched[id]
            print(f"frame {frame}: corrected {id}, overlap {overlap:.2f}")
        else:
            id = next(new_ids)
            print(f"frame {frame}: started {id}")
        group.put(id, picture, box)
        misses[id] = 0
    # A tracker holds a false detection as firmly as a true one, so only the detector can end it.
    for id in [id for id, count in misses.items() if count >= MISSES]:
        group.remove(id)
        del misses[id]
        print(f"frame {frame}: ended {id}")
