"""The adapters that need no other package. The rest are in outside/."""

import base64
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import pytest
import yaml

from flocktrack import Box, models
from flocktrack.errors import FlocktrackError
from flocktrack_toolkit.adapters import cvat
from flocktrack_toolkit.adapters.opencv import Tracker
from flocktrack_toolkit.choice import Choice
from tests.toolkit.clips import WALK

FADES = replace(WALK, frames=26, light=lambda frame: frame < 12)


@pytest.mark.parametrize("create", [cv2.TrackerMIL.create, Tracker.create], ids=["opencv", "flocktrack"])
def test_code_written_for_opencv_runs_with_one_line_changed(create):
    tracker = create()
    tracker.init(WALK[0], tuple(map(int, WALK.box())))
    for frame in range(1, 5):
        ok, box = tracker.update(WALK[frame])
    assert ok is True
    assert (type(box), {type(value) for value in box}) == (tuple, {int})
    assert Box(*box).overlap(WALK.box(4)) > 0.6


def test_the_opencv_drop_in_says_not_ok_when_lost():
    tracker = Tracker.create("fot")
    tracker.init(FADES[0], FADES.box())
    assert [tracker.update(picture) for picture in FADES][-1] == (False, (0, 0, 0, 0))


def ask(picture, shapes, states):
    """As CVAT does: everything passes through JSON."""
    body = {
        "image": base64.b64encode(cv2.imencode(".png", picture)[1]).decode(),
        "shapes": shapes,
        "states": states,
    }
    return json.loads(cvat.answer(json.loads(json.dumps(body)), Choice.parse("fot")).model_dump_json())


def corners(box):
    return [box.x, box.y, box.x + box.width, box.y + box.height]


@pytest.mark.parametrize("wrap", [list, lambda points: {"type": "rectangle", "points": points}])
def test_cvat_gets_a_shape_per_object_in_its_own_form_even_when_lost(wrap):
    replies = [ask(FADES[0], [wrap(corners(FADES.box(0, target))) for target in (0, 1)], [])]
    for frame in range(1, len(FADES)):
        replies.append(ask(FADES[frame], [None, None], replies[-1]["states"]))
    expected = [wrap(corners(FADES.box(11, target))) for target in (0, 1)]
    for shape, true in zip(replies[11]["shapes"], expected, strict=True):
        assert type(shape) is type(true)
        points, true_points = (one["points"] if isinstance(one, dict) else one for one in (shape, true))
        assert points == pytest.approx(true_points, abs=2)
    assert replies[-1]["shapes"] == replies[-2]["shapes"]
    assert None not in replies[-1]["shapes"]
    assert len(json.dumps(replies[11]["states"][0])) < 100_000


@pytest.mark.parametrize(
    ("shapes", "states", "message"),
    [
        ([None], [], "needs a rectangle or a state"),
        ([[1, 2, 3]], [], "shapes.0"),
        ([[10, 10, 11, 40]], [], "width must be at least"),
        ([None], [{"snapshot": "AAAA", "shape": [1, 2, 30, 40]}], "damaged"),
    ],
)
def test_a_bad_cvat_request_is_refused_with_its_cause(shapes, states, message):
    with pytest.raises(FlocktrackError, match=message):
        ask(WALK[0], shapes, states)


def test_the_cvat_functions_build_installs_the_weights_that_lie_beside_it(real_weights, tmp_path):
    function = yaml.safe_load((Path(__file__).parents[2] / "integrations/cvat/function.yaml").read_text())
    settings, _, weights, _ = (step["value"] for step in function["spec"]["build"]["directives"]["postCopy"])
    shutil.copytree(models.folder(), tmp_path / "nuclio")
    # Without its fallback, which would download them.
    script = f"export {settings}; {weights.partition('||')[0]}".replace("/opt/", f"{tmp_path}/")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    said = subprocess.check_output(["sh", "-c", script], env=os.environ | {"PATH": path}, text=True)
    assert f"now in {tmp_path}/flocktrack/models, so auto is hybrid" in said
