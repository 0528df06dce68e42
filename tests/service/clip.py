"""One small clip with two targets, and ways to talk to a server without our client."""

import base64
import json

import cv2
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import flocktrack
from flocktrack.scenes import Scene, Target, during, line, orbit

SCENE = Scene(
    40,
    [
        Target(orbit((60, 60), (14, 10), 40), (36, 40)),
        Target(orbit((140, 80), (10, 14), 40), (32, 32), look=1),
    ],
    size=(200, 144),
    noise=2,
)
"""It ends where it began, so it can be played in a loop."""
PICTURES = list(SCENE)
BOX = list(SCENE.box())
LEAVING = Scene(30, [Target(during(range(12), line((50, 60), (3, 1)), None), (40, 40))], size=(200, 144))
"""A target that moves and then is gone, so that every field of an estimate has its turn."""


def library_estimates(tracker):
    group = flocktrack.Group(tracker)
    first, *rest = LEAVING
    return [group.put("1", first, LEAVING.box()), *(group.update(picture)["1"] for picture in rest)]


def encoded(picture, suffix=".jpg"):
    return cv2.imencode(suffix, picture)[1].tobytes()


JPEGS = [encoded(picture) for picture in PICTURES]


def jpeg(frame):
    return JPEGS[frame % len(JPEGS)]


def b64(data):
    return base64.b64encode(data).decode()


def on_target(box, frame, target=0):
    return box is not None and flocktrack.Box(*box).overlap(SCENE.box(frame % len(SCENE), target)) > 0.7


def new_session(server, headers=None, **fields):
    """The path of a `fot` session whose object "ball" belongs to the first frame."""
    body = {"tracker": "fot", "objects": [{"id": "ball", "box": BOX}]} | fields
    response = server.http.post("/sessions", json=body, headers=headers)
    assert response.status_code == 201, response.text
    return response.headers["location"]


def send_frames(server, path, frames):
    responses = [server.http.post(f"{path}/frames", params={"frame": n}, content=jpeg(n)) for n in frames]
    return [response.raise_for_status().json() for response in responses]


def refusal(response):
    """The status and code of a well-formed problem."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    problem = response.json()
    assert problem["status"] == response.status_code
    assert problem["detail"]
    return response.status_code, problem["code"]


class Socket:
    def __init__(self, server, path, query="", **options):
        url = f"ws{server.url.removeprefix('http')}{path}/stream?{query}"
        self._connecting = connect(url, proxy=None, **{"max_queue": None, "close_timeout": 1} | options)

    def __enter__(self):
        self.connection = self._connecting.__enter__()
        self.first = self.receive()
        return self

    def __exit__(self, *details):
        self._connecting.__exit__(*details)

    def send(self, data, **header):
        if header:
            self.connection.send(json.dumps({"type": "frame"} | header))
        self.connection.send(data)

    def receive(self):
        return json.loads(self.connection.recv(60))

    def exchange(self, data, **header):
        self.send(data, **header)
        return self.receive()

    def ending(self, error=None):
        """The code of the last error, and the close code after it."""
        error = error or self.receive()
        assert (error["type"], error["frame"]) == ("error", None)
        with pytest.raises(ConnectionClosed) as closed:
            self.receive()
        return error["code"], closed.value.rcvd.code
