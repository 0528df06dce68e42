"""Frames, edits, disconnects and crashes in any order, on real servers, against a simple model."""

import copy
from contextlib import ExitStack
from dataclasses import dataclass, field

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import flocktrack
from flocktrack_service.media.images import Decoder
from tests.service.clip import SCENE, Socket, b64, jpeg, new_session
from tests.service.servers import wait_until

WINDOW = 3
IDS = st.sampled_from("ab")
TARGETS = st.sampled_from([0, 1])


def picture(frame):
    return Decoder(10**6, colour=False)(jpeg(frame))


@dataclass
class Model:
    """Each object is a tracker's snapshot, or a box that waits for its frame."""

    objects: dict = field(default_factory=dict)
    replies: list = field(default_factory=list)

    def start(self, id, frame, box):
        tracker = flocktrack.create("fot")
        tracker.init(picture(frame), box)
        self.objects[id] = tracker.snapshot()

    def track(self):
        frame, boxes = len(self.replies), {}
        for id, held in self.objects.items():
            if isinstance(held, bytes):
                tracker = flocktrack.restore(held)
                box = tracker.update(picture(frame)).box
                self.objects[id] = tracker.snapshot()
            else:
                self.start(id, frame, box := held)
            boxes[id] = box and list(box)
        return boxes


class Machine(RuleBasedStateMachine):
    def __init__(self, servers):
        super().__init__()
        self.server, self.spare = servers
        self.path = new_session(self.server, objects=[])
        self.now, self.stored = Model(), Model()
        self.socket, self.sockets = None, ExitStack()

    def teardown(self):
        self.sockets.close()
        self.server.http.delete(self.path)

    @property
    def frame(self):
        return len(self.now.replies)

    def save(self):
        self.stored = copy.deepcopy(self.now)

    def send(self, data, **header):
        if self.socket:
            return self.socket.exchange(data, **header)
        return self.server.http.post(f"{self.path}/frames?frame={self.frame}", content=data).json()

    @rule()
    def good_frame(self, **header):
        must_save = header or any(not isinstance(held, bytes) for held in self.now.objects.values())
        reply = self.send(jpeg(self.frame), **header)
        assert reply["frame"] == self.frame
        assert {each["id"]: each["box"] for each in reply["objects"]} == self.now.track()
        self.now.replies.append(reply)
        if must_save:
            self.save()
        assert reply["saved_frame"] == (len(self.stored.replies) - 1 if self.stored.replies else None)

    @rule(id=IDS)
    def unusable_frame_with_an_edit(self, id):
        reply = self.send(b"junk", put=[{"id": id, "box": SCENE.box()}])
        assert (reply["frame"], reply["code"]) == (self.frame, "invalid_frame")
        self.now.replies.append(reply)

    @rule(id=IDS, target_number=TARGETS, late=st.booleans())
    def put(self, id, target_number, late):
        drawn_on = (self.frame - late) % len(SCENE)
        edit = {"box": SCENE.box(drawn_on, target_number)}
        self.now.objects[id] = edit["box"]
        if late:
            edit["image"] = b64(jpeg(drawn_on))
            self.now.start(id, drawn_on, edit["box"])
        if self.socket:
            self.good_frame(put=[edit | {"id": id}])
        else:
            self.server.http.put(f"{self.path}/objects/{id}?frame={self.frame}", json=edit).raise_for_status()
            self.save()

    @precondition(lambda self: self.now.objects)
    @rule()
    def remove(self):
        id, _ = self.now.objects.popitem()
        if self.socket:
            self.good_frame(remove=[id])
        else:
            self.server.http.delete(f"{self.path}/objects/{id}?frame={self.frame}").raise_for_status()
            self.save()

    @rule(missed=st.integers(0, WINDOW))
    def connect(self, missed):
        first = max(0, self.frame - missed)
        self.socket = self.sockets.enter_context(Socket(self.server, self.path, f"after={first - 1}"))
        assert self.socket.first["next_frame"] == self.frame
        for earlier in self.now.replies[first:]:
            again = self.socket.receive()
            assert (again["frame"], again.get("objects")) == (earlier["frame"], earlier.get("objects"))
        self.save()

    @precondition(lambda self: self.socket)
    @rule()
    def disconnect(self):
        self.socket.connection.close()
        self.socket = None
        wait_until(
            lambda: (
                self.server.http.post(f"{self.path}/frames?frame=9999").json().get("next_frame") is not None
            )
        )
        self.save()

    @rule()
    def crash(self):
        """Another replica takes over, and whatever this one had not saved is gone."""
        self.server, self.spare = self.spare, self.server
        self.now, self.socket = copy.deepcopy(self.stored), None
        assert self.server.http.post(f"{self.path}/frames?frame=9999").json()["next_frame"] == self.frame

    @invariant()
    def inspecting_agrees(self):
        info = self.server.http.get(self.path).json()
        assert (info["next_frame"], [each["id"] for each in info["objects"]]) == (
            self.frame,
            [*self.now.objects],
        )


def test_any_order_of_events_gives_what_the_model_gives(start_server):
    servers = [start_server(window=WINDOW, save_interval=600) for _ in range(2)]
    quick = settings(
        max_examples=20,
        stateful_step_count=25,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Machine(servers), settings=quick)
