"""Replicas that share a store, and callers that do not say which frame they are at."""

import itertools

import pytest

from flocktrack_service.protocol import SessionInfo
from tests.service.clip import BOX, Socket, jpeg, new_session, refusal, send_frames
from tests.service.servers import wait_until

MISMATCH = (409, "frame_mismatch")


@pytest.fixture
def replicas(store_url, start_server):
    return [start_server(store_url, save_interval=600) for _ in range(2)]


@pytest.fixture(scope="module")
def unbroken(server):
    return tracks(send_frames(server, new_session(server), range(6)))


def tracks(results):
    return [(result["frame"], result["objects"]) for result in results]


def post(server, path, frame):
    return server.http.post(f"{path}/frames", content=jpeg(frame))


def test_round_robin_gives_the_results_of_one_server(replicas, unbroken):
    path = new_session(replicas[0])
    assert tracks(post(replicas[frame % 2], path, frame).json() for frame in range(6)) == unbroken


def test_any_routing_gives_the_right_result_or_an_error_that_loses_nothing(replicas, unbroken):
    refused = 0
    for route in itertools.product((0, 1), repeat=5):
        path, results = new_session(replicas[0]), []
        for frame, choice in enumerate(route):
            response = post(replicas[choice], path, frame)
            if not response.is_success:
                assert refusal(response) == MISMATCH
                refused += 1
                response = post(replicas[1 - choice], path, frame)
            results.append(response.json())
        assert tracks(results) == unbroken[:5], route
    assert refused


def test_a_session_that_went_back_takes_nothing_until_a_caller_names_the_frame(replicas, unbroken):
    a, b = replicas
    path = new_session(a)
    send_frames(a, path, range(4))
    assert b.http.get(path).json().keys() == a.http.get(path).json().keys() == SessionInfo.model_fields.keys()
    for _ in range(2):
        for response in (post(b, path, 4), b.http.put(f"{path}/objects/new", json={"box": BOX})):
            assert (refusal(response), response.json()["next_frame"]) == (MISMATCH, 1)
            assert "`frame=`" in response.json()["detail"]
        send_frames(b, path, [0])  # This takes it over, but a kept reply says nothing of the later frames.
    results = [*send_frames(b, path, [1]), post(b, path, 2).json()]
    assert tracks(results) == unbroken[1:3]


def test_a_stream_on_one_replica_is_not_undone_through_another(replicas, unbroken):
    a, b = replicas
    path = new_session(a)
    with Socket(a, path) as socket:
        results = [socket.exchange(jpeg(frame)) for frame in range(3)]
        assert refusal(post(b, path, 3)) == MISMATCH
        results.append(socket.exchange(jpeg(3)))
    results.append(wait_until(lambda: (reply := post(b, path, 4)).is_success and reply.json()))
    assert tracks(results) == unbroken[:5]


@pytest.mark.parametrize("ending", ["pause", "shutdown"])
def test_after_a_pause_or_a_shutdown_any_replica_goes_on(store_url, start_server, unbroken, ending):
    a = start_server(store_url, save_interval=0.05 if ending == "pause" else 600)
    b = start_server(store_url)
    path = new_session(a)
    results = send_frames(a, path, range(4))
    if ending == "shutdown":
        a.stop()
    results.append(wait_until(lambda: (reply := post(b, path, 4)).is_success and reply.json()))
    assert tracks(results) == unbroken[:5]
