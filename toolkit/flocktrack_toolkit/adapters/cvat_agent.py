"""A tracking function for a CVAT agent (`cvat-cli function run-agent`), which keeps the states itself."""

import cvat_sdk.auto_annotation as cvat
import numpy as np
from PIL import Image

import flocktrack
from flocktrack import Tracker
from flocktrack.errors import InvalidBox
from flocktrack.frame import Picture
from flocktrack_toolkit.adapters.cvat import box_of, corners_inside
from flocktrack_toolkit.choice import Choice
from flocktrack_toolkit.runner import prepare_process


class Function:
    spec = cvat.TrackingFunctionSpec(supported_shape_types=["rectangle"])

    def __init__(self, choice: Choice) -> None:
        self._choice = choice

    def preprocess_image(self, context: cvat.TrackingFunctionContext, image: Image.Image) -> Picture:
        if image.mode.startswith("I"):  # Pillow would make RGB of 16 bits by clipping them.
            return np.asarray(image).clip(0, 65535).astype(np.uint16)
        return np.ascontiguousarray(np.asarray(image.convert("RGB"))[..., ::-1])

    def init_tracking_state(
        self, context: cvat.TrackingFunctionShapeContext, picture: Picture, shape: cvat.TrackableShape
    ) -> Tracker:
        tracker = self._choice.create()
        try:
            tracker.init(picture, box_of(shape.points))
        except InvalidBox as error:
            # The only kind of error whose words the agent passes on to the annotator.
            raise cvat.BadFunctionError(str(error)) from None
        return tracker

    def track(
        self, context: cvat.TrackingFunctionShapeContext, picture: Picture, state: Tracker
    ) -> cvat.TrackableShape | None:
        corners = corners_inside(state.update(picture).box, picture)
        return cvat.TrackableShape(type="rectangle", points=corners) if corners else None


def create(tracker: str = "auto") -> Function:
    """`tracker` is written as for `flocktrack track --tracker`."""
    choice = Choice.parse(tracker)
    choice.create()  # Its options are checked now, and not on an annotator's first box.
    prepare_process()
    flocktrack.warm_up([choice.name])
    return Function(choice)
