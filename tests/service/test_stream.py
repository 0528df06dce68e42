import json

import cv2
import numpy as np
import pytest

from flocktrack_service.api.backlog import Arrival, Backlog
from flocktrack_service.media.images import MAX_BYTES_PER_PIXEL
from flocktrack_service.protocol import FrameHeader
from flocktrack_service.resources import Budget
from tests.service.clip import (
    PICTURES,
    SCENE,
    Socket,
    b64,
    jpeg,
    new_session,
    on_target,
    refusal,
    send_frames,
)
from tests.service.servers import wait_until


def ids(result):
    return [tracked["id"] for tracked in result["objects"]]


def test_frames_sent_at_once_get_the_results_of_rest_in_order(server):
    expected = send_frames(server, new_session(server), range(100))
    with Socket(server, new_session(server)) as socket:
        assert socket.first == {"type": "ready", "next_frame": 0, "window": 64, "max_frame_bytes": 40_000_000}
        for frame in range(100):
            socket.send(jpeg(frame))
        results = [socket.receive() for _ in range(100)]
    assert [(r["frame"], r["objects"]) for r in results] == [(r["frame"], r["objects"]) for r in expected]


def test_edits_and_bad_frames_in_a_burst_act_as_they_do_one_by_one(server):
    edits = {
        20: {"put": [{"id": "b", "box": SCENE.box(20, 1)}]},
        21: {"remove": ["x"]},
        45: {"remove": ["b"]},
    }
    frames = [(b"junk" if frame in (0, 33) else jpeg(frame), edits.get(frame, {})) for frame in range(60)]
    with Socket(server, new_session(server)) as socket:
        expected = [socket.exchange(data, **header) for data, header in frames]
    with Socket(server, new_session(server)) as socket:
        for data, header in frames:
            socket.send(data, **header)
        replies = [socket.receive() for _ in frames]
    assert [replies[frame]["saved_frame"] for frame in (1, 20, 45)] == [1, 20, 45]
    unsaved = {"saved_frame": None}
    assert [reply | unsaved for reply in replies] == [reply | unsaved for reply in expected]
    wait_until(lambda: server.metric("buffer_bytes") == 0)


@pytest.mark.parametrize(
    ("format", "convert"),
    [
        ("gray8", lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)),
        ("gray16", lambda bgr: (7000 + 1.5 * cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)).astype("<u2")),
        ("bgr24", lambda bgr: bgr),
        ("rgb24", lambda bgr: bgr[..., ::-1]),
        ("rgba32", lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2RGBA)),
    ],
)
def test_raw_frames_are_tracked(server, format, convert):
    raw = {"width": 200, "height": 144, "format": format}
    with Socket(server, new_session(server)) as socket:
        results = [socket.exchange(convert(picture).tobytes(), raw=raw) for picture in PICTURES[:10]]
        short = socket.exchange(b"123", raw=raw)
    assert on_target(results[-1]["objects"][0]["box"], 9)
    assert (short["code"], short["frame"]) == ("invalid_frame", 10)


def test_frames_decoded_ahead_are_refused_as_others_are(server):
    larger = cv2.imencode(".png", np.zeros((300, 300), np.uint8))[1].tobytes()
    with Socket(server, new_session(server, image=b64(jpeg(0)))) as socket:
        for data in [jpeg(1), larger, b""] * 5:
            socket.send(data)
        codes = [socket.receive().get("code") for _ in range(15)]
    assert codes == [None, "frame_size_changed", "invalid_frame"] * 5


def test_edits_travel_in_headers_and_are_stored_before_their_result(server):
    with Socket(server, new_session(server)) as socket:
        socket.exchange(jpeg(0))
        added = socket.exchange(jpeg(1), put=[{"box": SCENE.box(1, 1)}], timestamp=0.04)
        late = socket.exchange(jpeg(2), put=[{"id": "ball", "box": SCENE.box(0), "image": b64(jpeg(0))}])
        removed = socket.exchange(jpeg(3), remove=["ball"])
    assert (ids(added), added["timestamp"], added["saved_frame"]) == (["ball", "1"], 0.04, 1)
    assert added["objects"][1]["box"] == list(SCENE.box(1, 1))
    assert late["objects"][0]["tracker"] == "fot"
    assert (ids(removed), removed["saved_frame"]) == (["1"], 3)


@pytest.mark.parametrize(
    ("header", "code", "named"),
    [
        ('{"type": "frame", "remove": ["ball"], "skiped": 1}', "invalid_header", "skiped"),
        ('{"type": "ping"}', "invalid_header", "type"),
        ("not json", "invalid_header", "JSON"),
        ('{"remove": ["ball", "other"]}', "unknown_object", "other"),
        ('{"remove": ["ball"], "put": [{"box": [1, 1, 1, 1]}]}', "invalid_box", "width"),
        ('{"remove": ["ball"], "put": [{"box": [1, 1, 9, 9], "image": "AAAA"}]}', "invalid_frame", "JPEG"),
    ],
)
def test_a_refused_header_takes_no_effect_and_the_stream_goes_on(server, header, code, named):
    with Socket(server, new_session(server)) as socket:
        socket.exchange(jpeg(0))
        socket.connection.send(header)
        error = socket.exchange(jpeg(1))
        result = socket.exchange(jpeg(2))
    assert (error["type"], error["code"], error["frame"], error["saved_frame"]) == ("error", code, 1, 0)
    assert named in error["detail"]
    assert (result["frame"], ids(result)) == (2, ["ball"])


def test_two_text_messages_end_the_stream_after_the_replies_that_are_due(server):
    with Socket(server, new_session(server)) as socket:
        socket.send(jpeg(0))
        socket.send("{}", timestamp=1)
        assert socket.receive()["frame"] == 0
        assert socket.ending() == ("protocol_error", 4400)


def test_a_frame_one_byte_over_the_limit_takes_no_number(start_server):
    server = start_server(max_frame_bytes=30_000)
    path = new_session(server)
    with Socket(server, path) as socket:
        assert socket.exchange(jpeg(0).ljust(30_000, b"\0"))["type"] == "result"
        error = socket.exchange(bytes(30_001))
        assert "30000 bytes (max_frame_bytes)" in error["detail"]
        assert socket.ending(error) == ("too_large", 1009)
    assert refusal(server.http.post(f"{path}/frames", content=bytes(30_001))) == (413, "too_large")
    assert refusal(server.http.post(f"{path}/frames", content=iter([bytes(20_000)] * 2))) == (
        413,
        "too_large",
    )
    with Socket(server, path) as socket:
        assert socket.first["next_frame"] == 1


@pytest.mark.parametrize(
    ("exists", "query", "ending"),
    [(False, "", ("unknown_session", 4404)), (True, "mode=fast", ("invalid_request", 4400))],
)
def test_a_refused_stream_says_why(server, exists, query, ending):
    with Socket(server, new_session(server) if exists else f"/sessions/{'0' * 32}", query) as socket:
        assert socket.ending(socket.first) == ending


def test_a_session_has_one_writer_at_a_time(server):
    path = new_session(server)
    with Socket(server, path) as old:
        sent = [old.exchange(jpeg(frame)) for frame in range(4)]
        assert refusal(server.http.post(f"{path}/frames", content=jpeg(4))) == (409, "stream_open")
        assert refusal(server.http.delete(f"{path}/objects/ball")) == (409, "stream_open")
        assert server.http.get(path).json()["next_frame"] == 4
        with Socket(server, path, "after=1") as new:
            assert old.ending() == ("stream_replaced", 4409)
            assert [new.receive(), new.receive()] == sent[2:]
            server.http.delete(path)
            assert new.ending() == ("unknown_session", 4404)


def test_a_live_stream_drops_frames_but_none_that_a_box_belongs_to(server):
    large = [cv2.imencode(".png", np.tile(picture, (6, 6, 1)))[1].tobytes() for picture in PICTURES[:2]]
    with Socket(server, new_session(server), "mode=live") as socket:
        for frame in range(40):
            socket.send(large[frame % 2], put=[{"id": "late", "box": SCENE.box(1, 1)}] * (frame == 21))
        results = [socket.receive()]
        while results[-1]["frame"] < 39:
            results.append(socket.receive())
    assert {0, 21} < {result["frame"] for result in results}
    assert sum(result["dropped"] for result in results) == 40 - len(results) > 0


def test_the_backlog_keeps_edits_and_the_newest_frame_and_counts_the_rest():
    buffers = Budget("max_buffer_mb", 1000)
    backlog = Backlog(64, buffers)
    for frame in range(7):
        backlog.add(Arrival(bytes([frame]), FrameHeader(skipped=2, remove=["a"] * (frame == 2)), 10))
        backlog.drop_stale()
    assert buffers.used == 20
    kept = [backlog.take() for _ in range(len(backlog))]
    assert [(each.data[0], each.dropped, each.dropped_skipped) for each in kept] == [(2, 2, 4), (6, 3, 6)]


def test_a_client_that_never_reads_is_held_back_and_disturbs_no_one(start_server):
    server = start_server()
    path = new_session(server, objects=[{"id": f"{n:0128}", "box": [900, 900, 9, 9]} for n in range(128)])
    tiny = json.dumps({"raw": {"width": 8, "height": 8, "format": "gray8"}})
    with Socket(server, path, max_queue=1) as deaf:
        for _ in range(1500):
            deaf.connection.send(tiny)
            deaf.connection.send(bytes(64))
        seen = [-1]

        def has_stopped():
            assert len(send_frames(server, new_session(server), range(3))) == 3
            seen.append(server.http.get(path).json()["next_frame"])
            return seen[-1] == seen[-2]

        wait_until(has_stopped)
        assert seen[-1] < 1500
        assert server.metric("buffer_bytes") < 10 * (len(tiny) + 64 + 64 * MAX_BYTES_PER_PIXEL)
        with Socket(server, path) as successor:
            assert successor.first["next_frame"] >= seen[-1]
