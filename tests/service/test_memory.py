"""Answers that wait to be read, and pictures at work, stay within their limits."""

import asyncio
import http.client
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest

from flocktrack_service.api import bodies
from flocktrack_service.media.images import MAX_BYTES_PER_PIXEL
from flocktrack_service.workspace import Workspace
from tests.service.clip import BOX, Socket, b64, encoded, jpeg, new_session, refusal
from tests.service.forks import Replica
from tests.service.servers import wait_until


def unread(server, path):
    """The answer to a GET, of which only the head has been read."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.sock = socket.socket()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.sock.connect(("127.0.0.1", server.port))
    connection.request("GET", path, headers={"Connection": "close"})
    return closing(connection.getresponse())


@pytest.fixture
def large_snapshot(start_server):
    """Its path and its bytes, which are more than a socket's buffers take."""
    server = start_server()
    path = new_session(server, tracker="classic", objects=[{"box": BOX}] * 64, image=b64(jpeg(0)))
    snapshot = server.http.get(f"{path}/snapshot").content
    assert len(snapshot) > 8_000_000
    return f"{path}/snapshot", snapshot


def test_unread_answers_count_against_the_limit_until_they_are_read(start_server, large_snapshot):
    path, snapshot = large_snapshot
    server = start_server(max_buffer_mb=4 * len(snapshot) / 1e6)
    with unread(server, path) as first, unread(server, path):
        assert server.metric("buffer_bytes") == 2 * len(snapshot)
        third = server.http.get(path)
        assert refusal(third) == (503, "overloaded")
        assert "max_buffer_mb" in third.json()["detail"]
        assert first.read() == snapshot
    wait_until(lambda: server.metric("buffer_bytes") == 0)


def test_an_answer_that_is_never_read_gives_its_place_back(start_server, large_snapshot, monkeypatch):
    monkeypatch.setattr(bodies, "_SILENCE_SECONDS", 0.2)
    server = start_server(max_requests=1)
    with unread(server, large_snapshot[0]) as answer:
        wait_until(lambda: server.http.get("/sessions").is_success)
        assert server.metric("buffer_bytes") == 0
        with pytest.raises(http.client.IncompleteRead):
            answer.read()


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize("way", ["creation", "edit", "frame", "stream"])
def test_small_files_of_large_pictures_wait_their_turn(nursery, tmp_path, way):
    # So large that no copy of it is one of the blocks that each thread keeps for reuse.
    picture = np.zeros((3300, 3500, 3), np.uint16)
    png, limit = encoded(picture, ".png"), 1.2 * picture[..., 0].size * MAX_BYTES_PER_PIXEL
    store = f"sqlite:///{tmp_path}/sessions.db"

    def send(path):
        if way == "creation":
            return new_session(server, image=b64(png))
        if way == "edit":
            return server.http.put(f"{path}/objects/a", json={"box": BOX, "image": b64(png)}).is_success
        if way == "frame":
            return all(server.http.post(f"{path}/frames", content=png).is_success for _ in range(2))
        with Socket(server, path) as stream:
            return all(stream.exchange(png)["type"] == "result" for _ in range(2))

    with ExitStack() as stack:
        server = stack.enter_context(Replica(nursery, store, threads=2, max_work_mb=limit / 1e6))
        server.http = stack.enter_context(httpx.Client(base_url=server.url, timeout=120, trust_env=False))
        paths = [new_session(server) for _ in range(6)]
        before = peak_bytes(server.process)
        assert all(stack.enter_context(ThreadPoolExecutor(6)).map(send, paths))
        assert picture.nbytes < peak_bytes(server.process) - before < limit


def test_a_picture_larger_than_the_sessions_is_refused_unread(server, monkeypatch):
    path = new_session(server, image=b64(jpeg(0)))
    larger = encoded(np.zeros((300, 400), np.uint8), ".png")
    monkeypatch.delattr(cv2, "imdecode")
    response = server.http.post(f"{path}/frames", content=larger)
    assert refusal(response) == (422, "frame_size_changed")
    assert "400x300, but earlier frames were 200x144" in response.json()["detail"]


def test_small_jobs_pass_a_large_one_without_delaying_it_and_an_oversized_one_runs_alone():
    async def run():
        workspace, running, tasks = Workspace(100), set(), {}

        async def job(name, nbytes):
            async with workspace.holding(nbytes):
                running.add(name)
                try:
                    await asyncio.Event().wait()
                finally:
                    running.remove(name)

        async def after(*ended, **begun):
            for name in ended:
                tasks[name].cancel()
            tasks.update({name: asyncio.create_task(job(name, nbytes)) for name, nbytes in begun.items()})
            for _ in range(3):
                await asyncio.sleep(0)
            return "".join(sorted(running))

        assert await after(a=50, b=80, c=15, d=15, e=500, f=90) == "ac"
        assert await after("a", "f") == "bc"
        assert await after("c") == "bd"
        assert await after("b", "d", g=1) == "e"
        assert await after("e") == "g"
        assert (await after("g"), workspace.used) == ("", 0)

    asyncio.run(run())
