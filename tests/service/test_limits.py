from flocktrack import MAX_OBJECT_BYTES
from flocktrack_service.client import Client
from tests.service.clip import BOX, JPEGS, Socket, b64, jpeg, new_session, refusal, send_frames
from tests.service.servers import wait_until


def overload(response):
    assert refusal(response) == (503, "overloaded")
    assert response.headers["retry-after"] == "1"
    return response.json()["detail"]


def test_a_stream_too_many_is_refused_and_the_others_go_on(start_server):
    server = start_server(max_streams=1)
    with Socket(server, new_session(server)) as running, Socket(server, new_session(server)) as extra:
        assert "max_streams" in extra.first["detail"]
        assert extra.ending(extra.first) == ("overloaded", 1013)
        assert running.exchange(jpeg(0))["type"] == "result"


def test_short_of_memory_idle_sessions_make_way_and_running_ones_do_not(start_server):
    server = start_server(max_state_mb=1.5 * MAX_OBJECT_BYTES / 1e6)
    first, _ = new_session(server), new_session(server)
    assert server.metric("loaded_sessions") == 1
    with Socket(server, first) as running:
        assert "max_state_mb" in overload(server.http.post("/sessions", json={"objects": [{"box": BOX}]}))
        assert running.exchange(jpeg(0))["type"] == "result"


def test_bodies_in_progress_are_limited_in_number_and_size_but_probes_are_not(start_server):
    server = start_server(max_requests=1, max_buffer_mb=0.05)
    path = new_session(server)
    assert "max_buffer_mb" in overload(server.http.post(f"{path}/frames", content=bytes(60_000)))

    def slow_body():
        yield jpeg(0)[:100]
        wait_until(lambda: server.metric("buffer_bytes") == 100)
        assert "max_requests" in overload(server.http.get(path))
        assert server.http.get("/healthz").is_success
        yield jpeg(0)[100:]

    assert server.http.post(f"{path}/frames", content=slow_body()).json()["frame"] == 0
    wait_until(lambda: server.metric("buffer_bytes") == 0)


def test_sessions_objects_and_pixels_are_refused_by_the_name_of_their_limit(start_server):
    server = start_server(max_sessions=1, max_objects=1, max_pixels=1000)
    path = new_session(server)
    responses = {
        "max_sessions": server.http.post("/sessions"),
        "max_objects": server.http.put(f"{path}/objects/second", json={"box": BOX}),
        "max_pixels": server.http.post(f"{path}/frames", content=jpeg(0)),
    }
    for limit, response in responses.items():
        assert refusal(response)[1] == limit.replace("max", "too_many")
        assert limit in response.json()["detail"]
    assert server.http.put(f"{path}/objects/ball", json={"box": BOX}).is_success


def test_whatever_is_exported_can_be_imported(start_server):
    server = start_server(max_frame_bytes=len(jpeg(0)), max_objects=8)
    with Client(server.url) as client, client.create(boxes=[BOX] * 8, image=jpeg(0)) as session:
        assert len(client.restore(session.snapshot()).info().objects) == 8


def test_ended_sessions_leave_nothing_behind(start_server):
    server = start_server()
    with Client(server.url) as client:
        for _ in range(5):
            with client.create("fot", boxes=[BOX]) as session:
                next(session.stream(JPEGS))
    server.http.get("/readyz")
    gauges = ("loaded_sessions", "stored_sessions", "streams", "state_bytes", "buffer_bytes", "work_bytes")
    wait_until(lambda: not any(map(server.metric, gauges)))


def test_metrics_count_stages_outcomes_and_selections(start_server):
    server = start_server()
    path = new_session(server, image=b64(jpeg(0)))
    send_frames(server, path, range(1, 4))
    server.http.post(f"{path}/frames", content=b"junk")
    expected = {
        'stage_seconds_count{stage="decode"}': 3,
        'frames_total{outcome="tracked"}': 3,
        'frames_total{outcome="unusable"}': 1,
        'selections_total{member="fot"}': 3,
        'estimates_total{status="lost"}': 0,
        'store_seconds_count{call="create"}': 1,
        'errors_total{code="invalid_frame"}': 1,
    }
    assert {name: server.metric(name) for name in expected} == expected
