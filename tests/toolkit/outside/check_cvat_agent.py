"""The agent function under the real `cvat-cli`, which takes its requests from a stand-in for CVAT."""

import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

import flocktrack
from tests.toolkit.clips import WALK

FADES = replace(WALK, frames=26, light=lambda frame: frame < 12)
FUNCTION = ["--function-module", "flocktrack_toolkit.adapters.cvat_agent", "-p", "tracker=str:classic"]


def rectangle(x, y, width, height):
    return {"type": "rectangle", "points": [x, y, x + width, y + height]}


class Cvat(BaseHTTPRequestHandler):
    """One task. `server.script` yields requests for the agent, and is sent its answers."""

    def do_GET(self):
        path, pictures = self.path.partition("?")[0], self.server.pictures
        if path.endswith("/data/"):
            frame = int(re.search(r"number=(\d+)", self.path)[1])
            return self.answer(cv2.imencode(".png", pictures[frame])[1].tobytes(), "image/png")
        task = {
            "id": 1,
            "jobs": {"count": 1, "completed": 0, "validation": 0},
            "labels": {},
            "organization": None,
            "organization_id": None,
            "size": len(pictures),
            "data_chunk_size": 10,
            "data_original_chunk_type": "video",
            "updated_date": "2025-01-01T00:00:00Z",
        }
        meta = {"frames": [{"name": "walk.mp4", "related_files": 0}], "deleted_frames": []}
        about = {"name": "CVAT", "description": "", "version": "2.80.0", "logo_url": "", "subtitle": ""}
        return self.answer(
            {
                "/api/server/about": about,
                "/api/functions/1": self.server.function,
                "/api/tasks/1": task,
                "/api/tasks/1/data/meta": meta
                | {"image_quality": 70, "chunks_updated_date": task["updated_date"]},
                "/api/labels": {"count": 0, "next": None, "results": []},
            }[path]
        )

    def do_POST(self):
        body, server = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        if self.path == "/api/functions":
            server.function = body | {"id": 1}
            return self.answer(server.function)
        if self.path.endswith("/acquire"):
            work = server.request and {"ar_id": "1", "ar_params": server.request | {"task": 1}}
            return self.answer({"ar_assignment": work})
        server.request = server.script.send(body)
        return self.answer({})

    def answer(self, body, kind="application/json"):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.mark.parametrize("depth", [8, 16])
def test_the_agent_gives_the_librarys_boxes_and_no_shape_while_lost(tmp_path, depth):
    pictures = [each if depth == 8 else each[..., 1].astype(np.uint16) + 7000 for each in FADES]
    boxes, answers, refusals = [FADES.box(0, target) for target in range(2)], [], []

    def script():
        refusals.append((yield {"type": "init_tracking", "frame": 0, "shapes": [rectangle(9, 9, 2, 30)]}))
        started = yield {"type": "init_tracking", "frame": 0, "shapes": [rectangle(*box) for box in boxes]}
        for frame in range(1, len(pictures)):
            answers.append(
                (yield {"type": "track", "frame": frame, "states": started.get("states")}).get("shapes")
            )
        yield None

    with ThreadingHTTPServer(("127.0.0.1", 0), Cvat) as server:
        server.pictures, server.script, server.function = pictures, script(), None
        server.request = next(server.script)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cli = [sys.executable, "-m", "cvat_cli", "--server-host", f"http://127.0.0.1:{server.server_port}"]
        environment = os.environ | {"CVAT_ACCESS_TOKEN": "made-up", "XDG_CONFIG_HOME": str(tmp_path)}
        for command in (["create-native", "flocktrack"], ["run-agent", "1", "--burst"]):
            subprocess.run([*cli, "function", *command, *FUNCTION], env=environment, check=True)
        server.shutdown()

    assert (server.function["kind"], server.function["supported_shape_types"]) == ("tracker", ["rectangle"])
    assert "box width must be at least 4 pixels" in refusals[0]["exc_info"]
    assert answers[-1] == [None, None]
    for box, shapes in zip(boxes, zip(*answers, strict=True), strict=True):
        tracker = flocktrack.create("classic")
        tracker.init(pictures[0], box)
        for picture, shape in zip(pictures[1:11], shapes, strict=False):
            expected = rectangle(*tracker.update(picture).box)
            assert shape == expected | {"points": pytest.approx(expected["points"], abs=1e-3)}
