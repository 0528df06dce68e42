"""A TraX server for the VOT toolkit: `python -m flocktrack_toolkit.adapters.trax [TRACKER]`."""

import sys
from pathlib import Path

import trax

import flocktrack
from flocktrack_service.media.footage import read_image
from flocktrack_toolkit.choice import Choice


def serve(choice: Choice) -> None:
    tracker = choice.create()
    # Before the toolkit starts its clock for a frame.
    flocktrack.warm_up([choice.name])
    with trax.Server([trax.Region.RECTANGLE], [trax.Image.PATH], tracker_name="flocktrack") as server:
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            picture = read_image(Path(request.image["color"].path()))
            if request.type == trax.TraxStatus.INITIALIZE:
                region, _ = request.objects[0]
                # A restart can come on a box that is too small to draw, and must not end the experiment.
                box = flocktrack.Box(*region.bounds()).bounded(picture.shape[1], picture.shape[0])
                estimate = tracker.init(picture, box)
            else:
                estimate = tracker.update(picture)
            # The toolkit refuses TraX's special regions. An empty rectangle overlaps nothing.
            region = trax.Rectangle.create(*estimate.box or (0, 0, 0, 0))
            server.status([(region, {"confidence": str(estimate.confidence)})])


if __name__ == "__main__":
    serve(Choice.parse(sys.argv[1] if len(sys.argv) > 1 else "auto"))
