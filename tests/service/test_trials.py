"""Short forms of the trials in benchmarks/service. Each raises if a promise is broken."""

import signal
import subprocess
import sys

import httpx
import pytest

from benchmarks.service import full_disk, fuzz, kills, outage, replicas
from flocktrack_service.client import Client
from tests.service.clip import BOX, JPEGS, Socket, jpeg
from tests.service.forks import Replica


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_killing_the_server_loses_nothing_and_changes_no_result(nursery, store):
    assert "3 kills" in kills.trial(nursery, store, kills=3)


@pytest.mark.parametrize("fault", ["down", "full"])
@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_a_failing_store_is_reported_and_outlived(nursery, store, fault):
    assert "nothing false" in outage.trial(nursery, store, fault, seconds=0.3)


@pytest.mark.parametrize(
    ("command", "words"),
    [("full_disk", "all were deleted"), ("videos full-disk", "a deletion let tracking go on")],
    ids=["sessions", "videos"],
)
def test_a_full_disk_is_cured_by_deleting(command, words):
    if sys.platform != "linux" or subprocess.run([*full_disk.OWN_MOUNTS, "true"]).returncode:
        pytest.skip("a small volume needs Linux's user namespaces")
    assert words in full_disk.on_small_volume(16, *f"benchmarks.service.{command}".split())


@pytest.mark.skipif(sys.platform != "linux", reason="the replicas need the loopback addresses 127.0.0.2 to 4")
def test_streams_behind_haproxy_outlive_killed_added_and_paused_replicas(nursery):
    assert len(list(replicas.trial(nursery, streams=2))) == 4


@pytest.mark.bounds_checked
@pytest.mark.filterwarnings("ignore")
def test_mutated_input_is_refused_or_tracked(tiny_weights):
    outcomes, crashes = fuzz.trial(range(400))
    assert crashes == {}
    assert outcomes["snapshot", "accepted"] > 20 < outcomes["snapshot", "refused"]


def test_sigterm_saves_every_session(nursery, store_url):
    with Replica(nursery, store_url, save_interval=600) as server, Client(server.url) as client:
        by_rest, by_stream = (client.create("fot", boxes=[BOX]) for _ in range(2))
        for data in JPEGS[:5]:
            by_rest.track(data)
        with Socket(server, f"/sessions/{by_stream.id}") as socket:
            assert [socket.exchange(jpeg(frame))["saved_frame"] for frame in range(5)] == [0] * 5
            server.stop(signal.SIGTERM)
        assert socket.connection.close_code == 1012
        server.start()
        stored = httpx.get(f"{server.url}/sessions", trust_env=False).json()["sessions"]
    assert [(info["next_frame"], info["saved_frame"]) for info in stored] == [(5, 4)] * 2
