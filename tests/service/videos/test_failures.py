"""Workers and servers that die or stand still, and replicas that share the work."""

import pickle
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psutil
import pytest

from flocktrack_service.client import Client, ServiceError
from flocktrack_service.videos.hosting import line, revision
from flocktrack_service.videos.hosting.folder import Source
from flocktrack_service.videos.hosting.pacing import Pacer
from flocktrack_service.videos.hosting.uploads import open_upload
from flocktrack_service.videos.hosting.wire import HEADER, NEXT, Kind
from tests.service.clip import new_session, refusal, send_frames
from tests.service.forks import Replica
from tests.service.proxy import HAProxy
from tests.service.servers import free_port, fresh_store, wait_until
from tests.service.videos.calls import FIRST_BOX, id_of, is_over, names_in, put, rows, upload, walker
from tests.toolkit.clips import write_clip

CROWD = [walker(str(n), n % 2, n, 39 - n) for n in range(16)]
"""Enough work to be caught in the middle of."""


def connect(url):
    return httpx.Client(base_url=url, timeout=250, verify=False, trust_env=False)


@pytest.fixture(scope="module")
def unbroken(server, clip):
    path = upload(server.http, clip)
    put(server.http, path, *CROWD)
    return rows(server.http, path)


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_a_worker_that_fails_takes_down_only_its_videos_work(
    start_server, clip, unbroken, monkeypatch, fault
):
    others = set(psutil.Process().children())
    server = start_server(max_stall_seconds=2 if fault == "hang" else 200)
    http = server.http
    sound = upload(http, clip)
    hit = upload(http, clip)
    put(http, sound, walker("ann", 0, 0))
    before = rows(http, sound)
    workers = set(psutil.Process().children()) - others
    assert all(worker.nice() >= 10 for worker in workers)
    for worker in workers:
        worker.suspend()
    put(http, hit, *CROWD).raise_for_status()
    waiting = http.get(f"{hit}/tracks?wait=0")
    assert (waiting.status_code, waiting.json()["state"], waiting.json()["done"]) == (202, "tracking", 0)
    if fault == "crash":
        for worker in workers:
            worker.kill()

    failed = http.get(f"{hit}/tracks")
    assert refusal(failed) == (500, "video_failed")
    assert {"crash": "crashed", "hang": "max_stall_seconds"}[fault] in failed.json()["detail"]
    monkeypatch.setattr(revision, "RETRY_SECONDS", 600)
    for worker in workers:
        if not is_over(worker):
            worker.resume()
    assert http.get(hit).json()["progress"]["error"]["code"] == "video_failed"
    assert rows(http, sound) == before
    assert len(send_frames(server, new_session(server), range(2))) == 2
    with Client(server.url) as client:
        video = client.open_video(id_of(hit))
        assert video.tracks(partial=True).partial
        assert "tracks.partial.csv" in http.get(f"{hit}/tracks?partial=true").headers["content-disposition"]
        with pytest.raises(ServiceError, match="video_failed"):
            video.tracks()
    monkeypatch.setattr(revision, "RETRY_SECONDS", 0)
    assert rows(http, hit) == unbroken


def test_kill_9_in_an_upload_and_in_the_tracking_of_an_edit_loses_nothing(nursery, clip, unbroken, tmp_path):
    folder = tmp_path / "sessions.db-videos"
    with Replica(nursery, f"sqlite:///{tmp_path}/sessions.db") as server, connect(server.url) as http:
        path = upload(http, clip)
        with socket.create_connection((server.host, server.port)) as uploader:
            uploader.sendall(
                b"POST /videos HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999\r\n\r\n" + clip[:999]
            )
            wait_until(lambda: len(list(folder.glob("*/video"))) == 2)
            stored = put(http, path, *CROWD).json()
            workers = server.process.children()
            wait_until(lambda: list(folder.glob("*/cache/*.rows")), 200)
            server.stop()
        wait_until(lambda: all(map(is_over, workers)))
        server.start()
        wait_until(lambda: names_in(folder) == {id_of(path)})
        assert http.get(f"{path}/keyframes").json() == stored
        assert rows(http, path) == unbroken
        assert {file.suffix for file in folder.glob("*/cache/*")} == {".rows", ".timeline"}
        workers = server.process.children()
        server.stop(signal.SIGTERM)
        assert all(map(is_over, workers))


def test_replicas_behind_haproxy_lose_no_edit_and_finish_each_others_work(nursery, clip, unbroken, tmp_path):
    port, hosts = free_port(), ["127.0.0.2", "127.0.0.3"]
    with ExitStack() as stack:
        store, _ = stack.enter_context(fresh_store("redis"))
        replicas = [
            stack.enter_context(Replica(nursery, store, host, port, video_folder=str(tmp_path)))
            for host in hosts
        ]
        direct = [stack.enter_context(connect(replica.url)) for replica in replicas]
        path = upload(direct[0], clip, box=FIRST_BOX)

        def edit(rival):
            while (
                status := put(direct[rival % 2], path, walker(f"r{rival}", 0, 0), revision=1).status_code
            ) == 503:
                time.sleep(0.01)
            return status

        with ThreadPoolExecutor(6) as pool:
            statuses = list(pool.map(edit, range(6)))
        assert sorted(statuses) == [200, *[412] * 5]
        assert direct[1].get(f"{path}/keyframes").json()["objects"][0]["id"] == f"r{statuses.index(200)}"

        proxy = stack.enter_context(HAProxy(port, hosts))
        put(direct[0], path, *CROWD).raise_for_status()
        replicas[0].stop()
        with Client(proxy.url) as client:
            tracks = client.open_video(id_of(path)).tracks("jsonl")
        assert (tracks.revision, tracks.content.count(b"\n")) == (3, len(unbroken))
        assert rows(direct[1], path) == unbroken


@pytest.mark.parametrize(
    ("streams", "server_cores", "left"), [(False, 0, 2), (True, 0, 1.5), (True, 1, 0.5), (True, 2, 0.1)]
)
def test_workers_get_only_the_cores_that_streams_leave(streams, server_cores, left):
    now = worked = 0.0
    pacer = Pacer(2, lambda: streams, lambda: now, lambda: server_cores * now)
    while now < 100:
        now, worked = now + 0.05, worked + 0.1
        now += pacer.pause(0.1)
    assert worked / now == pytest.approx(left, abs=0.03)


def test_a_long_way_to_a_frame_is_no_hang(tmp_path):
    """A bare stream cannot seek. With next to no patience, each decoded frame gives a sign of life."""
    write_clip(tmp_path / "clip.h264").rename(tmp_path / "video")
    ours, theirs = socket.socketpair()
    with ours, theirs, pytest.MonkeyPatch.context() as patch:
        patch.setattr(signal, "setitimer", lambda *_: None)
        patch.setattr(line, "_open", None)
        worker = line.Line(theirs, stall_seconds=0)
        ours.sendall(pickle.dumps(NEXT))
        worker.receive()
        assert open_upload(Source(tmp_path, 10**6)).shot(30).frame == 30
        kinds = [kind for kind, _, _ in HEADER.iter_unpack(ours.recv(9999))]
    assert kinds.count(Kind.ALIVE) > 30
