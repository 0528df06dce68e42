"""Keep a target in the middle of the picture: aim ahead of it, turn gently to where it should be when it is
lost, and stop the motors when there is nothing to go by.

python examples/pan_tilt.py http://127.0.0.1:8000 0 272,180,96,120
"""

import sys
import time

from flocktrack import Status
from flocktrack_service.client import Client, Frame, ServiceError
from flocktrack_toolkit.tracking import open_source

TOP_SPEED = 60.0  # Degrees per second, with the target at the picture's edge.
LEAD = 3  # Frames by which the motors lag the picture.
CAUTION = 0.3  # The share of the speed at which to turn towards a guess.


def drive(pan, tilt):
    """Replace this with your motors' commands."""
    print(f"pan {pan:+.1f} tilt {tilt:+.1f}" if pan or tilt else "stop")


def aim(target):
    """The point to turn towards, and how boldly."""
    if target.status is Status.TRACKING:
        (x, y), (right, down) = target.box.centre, target.velocity or (0, 0)
        return x + LEAD * right, y + LEAD * down, 1
    return (*target.expected.centre, CAUTION) if target.expected else (0, 0, 0)


def frames(shots, first, live):
    began, last = time.monotonic() - (first.time_s or 0), first
    for shot in shots:
        if not live:  # Play a video file at its own pace.
            time.sleep(max(0, began + (shot.time_s or 0) - time.monotonic()))
        yield Frame(shot.pixels, skipped=shot.frame - last.frame - 1)
        last = shot


url, source, box = sys.argv[1], sys.argv[2], [float(value) for value in sys.argv[3].split(",")]
footage = open_source(source)
shots = footage.read()
first = next(shots)
height, width = first.pixels.shape[:2]

try:
    with Client(url) as client, client.create(boxes={"target": box}, image=first.pixels) as session:
        # A live stream skips the frames it has no time for, and raises rather than give a stale result.
        for result in session.stream(frames(shots, first, footage.live), mode="live"):
            x, y, boldness = aim(result["target"])
            drive(
                *(
                    boldness * TOP_SPEED * min(max(off, -1), 1)
                    for off in (2 * x / width - 1, 1 - 2 * y / height)
                )
            )
except ServiceError as error:
    sys.exit(f"no fresh results: {error}")
finally:
    drive(0, 0)
