import asyncio
import itertools
import threading
import time

import numpy as np
import pytest

import flocktrack
from flocktrack_service.client import AsyncClient, Client, ErrorCode, Frame, Put, ServiceError
from tests.service.clip import BOX, JPEGS, PICTURES, SCENE, jpeg, on_target
from tests.service.servers import Relay, free_port, wait_until


def tracks(results):
    return [(result.frame, result.estimates) for result in results]


@pytest.fixture(scope="module")
def unbroken(server):
    with Client(server.url) as client, client.create("fot", boxes={"ball": BOX}) as session:
        return tracks(session.stream(JPEGS))


@pytest.fixture
def relay(server):
    with Relay(server.port) as running:
        yield running


def camera(period=0.005):
    for frame in itertools.count():
        time.sleep(period)
        yield Frame(jpeg(frame), timestamp=time.monotonic())


@pytest.mark.parametrize("encoding", ["raw", "png"])
@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_lossless_encodings_give_the_boxes_of_the_library(server, encoding, depth):
    pictures = [picture.astype(depth) for picture in PICTURES[:8]]
    group = flocktrack.Group("fot")
    expected = [{"1": group.put("1", pictures[0], BOX)}, *map(group.update, pictures[1:])]

    def one_buffer():
        buffer = np.empty_like(pictures[0])
        for picture in pictures:
            buffer[:] = picture
            yield buffer

    with Client(server.url, encoding=encoding) as client, client.create("fot", boxes=[BOX]) as session:
        assert [result.estimates for result in session.stream(one_buffer())] == expected


def test_the_asyncio_client_gives_the_same_results(server, unbroken):
    async def frames():
        for data in JPEGS[:30]:
            yield data

    async def run():
        async with (
            AsyncClient(server.url) as client,
            await client.create("fot", boxes={"ball": BOX}) as session,
        ):
            results = [result async for result in session.stream(frames())]
            return results + [await session.track(data) for data in JPEGS[30:]]

    assert tracks(asyncio.run(run())) == unbroken


def test_an_asyncio_source_may_wait_for_each_result(server):
    async def run():
        queue = asyncio.Queue()

        async def frames():
            while (picture := await queue.get()) is not None:
                yield picture

        async with AsyncClient(server.url) as client, await client.create("fot", boxes=[BOX]) as session:
            queue.put_nowait(PICTURES[0])
            async for result in session.stream(frames()):
                queue.put_nowait(PICTURES[result.frame + 1] if result.frame < 5 else None)
            return result

    assert on_target(asyncio.run(run())["1"].box, 5)


@pytest.mark.parametrize("id", ["a/b", "..", "?x=1#", "мяч 100%", "two\nlines", "end\n", "\r\0", "/a/"])
def test_any_text_is_an_object_id(client, id):
    with client.create("fot", image=PICTURES[0]) as session:
        session.put(id, BOX, PICTURES[0])
        assert on_target(session.track(PICTURES[1])[id].box, 1)
        session.remove(id)
        assert session.info().objects == []


def test_edits_ride_with_frames(client):
    frames = [
        PICTURES[0],
        Frame(PICTURES[1], put={"a": SCENE.box(1), "b": Put(SCENE.box(0, 1), PICTURES[0])}),
        Frame(PICTURES[4], timestamp=0.2, skipped=2, remove=["a"]),
    ]
    with client.create("fot") as session:
        empty, both, last = session.stream(frames)
    assert (empty.objects, list(both.estimates), list(last.estimates)) == ([], ["a", "b"], ["b"])
    assert last.timestamp == 0.2
    assert on_target(last["b"].box, 4, target=1)


def test_the_with_block_deletes_only_what_it_made_and_was_not_told_to_keep(client):
    with client.create("fot") as passing, client.create("fot", keep=True) as kept:
        pass
    with client.open(kept.id) as reopened, client.restore(reopened.snapshot()) as copy:
        pass
    remaining = {info.id for info in client.sessions()}
    assert remaining & {passing.id, kept.id, copy.id} == {kept.id}


def test_an_unusable_frame_raises_unless_it_is_handled(client):
    frames, errors = [jpeg(0), b"junk", jpeg(2)], []
    with client.create("fot", boxes=[BOX]) as session:
        assert [result.frame for result in session.stream(frames, on_error=errors.append)] == [0, 2]
        with pytest.raises(ServiceError, match="frame 4") as raised:
            list(session.stream(frames))
    assert errors[0].code is raised.value.code is ErrorCode.INVALID_FRAME


def test_a_source_that_fails_loses_none_of_its_earlier_results(client):
    def failing():
        yield from JPEGS[:5]
        raise OSError("the disk went away")

    results = []
    with client.create("fot") as session, pytest.raises(OSError, match="disk"):
        for result in session.stream(failing()):
            results.append(result.frame)
    assert results == [0, 1, 2, 3, 4]


def test_after_leaving_a_stream_early_the_session_goes_on_from_the_frames_that_were_read(client, unbroken):
    with client.create("fot", boxes={"ball": BOX}) as session:
        next(session.stream(JPEGS))
        frame = session.next_frame
        assert tracks([session.track(jpeg(frame))]) == [unbroken[frame]]


def test_an_oversized_frame_names_the_limit_and_the_session_resumes(start_server, unbroken):
    server, results = start_server(max_frame_bytes=30_000), []
    with Client(server.url) as client, client.create("fot", boxes={"ball": BOX}) as session:
        with pytest.raises(ServiceError, match="30000 bytes"):
            for result in session.stream([*JPEGS[:5], bytes(100_000), *JPEGS[5:]]):
                results.append(result)
        results += session.stream(JPEGS[5:])
    assert tracks(results) == unbroken


def test_results_that_were_sent_but_not_received_come_once(server, relay, unbroken):
    def frames():
        for frame, data in enumerate(JPEGS):
            if frame == 2:
                relay.down.clear()
            if frame == 10:
                wait_until(lambda: server.http.get(f"/sessions/{session.id}").json()["next_frame"] == 10)
                relay.cut()
            yield data

    with Client(relay.url) as client, client.create("fot", boxes={"ball": BOX}) as session:
        assert tracks(session.stream(frames())) == unbroken


def test_rest_frames_are_replayed_when_the_session_has_gone_back(start_server, unbroken):
    one, other = start_server(save_interval=60), start_server()
    with Relay(one.port) as relay, Client(relay.url) as client:
        session = client.create("fot", boxes={"ball": BOX})
        results = [session.track(data) for data in JPEGS[:10]]
        relay.port = other.port
        relay.cut()
        assert session.info().next_frame == 1
        results += [session.track(data) for data in JPEGS[10:]]
    assert tracks(results) == unbroken


def test_a_slow_caller_of_a_live_stream_gets_the_newest_result(client):
    sent = threading.Event()

    def frames():
        yield from (Frame(jpeg(frame), timestamp=frame) for frame in range(40))
        sent.set()

    with client.create("fot", boxes=[BOX]) as session:
        stream = session.stream(frames(), mode="live", timeout=60)
        results = [next(stream)]
        assert sent.wait(60)
        results += stream
        assert results[-1].timestamp == 39
        assert len(results) <= 5
        assert sum(1 + result.dropped for result in results) == 40
        assert session.track(jpeg(40)).frame == results[-1].frame + 1


def test_a_stalled_live_stream_raises_and_the_next_one_is_fresh(relay):
    with Client(relay.url) as client, client.create("fot", boxes=[BOX]) as session:
        with pytest.raises(ServiceError) as raised:
            for _ in session.stream(camera(), mode="live", timeout=0.4):
                relay.up.clear()
        assert raised.value.code is ErrorCode.TIMEOUT
        resumed = time.monotonic()
        relay.resume()
        assert next(session.stream(camera(), mode="live", timeout=60)).timestamp > resumed


def test_a_live_stream_reconnects_and_replays_nothing(relay):
    with Client(relay.url) as client, client.create("fot", boxes=[BOX]) as session:
        times = []
        for result in itertools.islice(session.stream(camera(), mode="live", timeout=60), 12):
            times.append(result.timestamp)
            if len(times) == 4:
                relay.cut()
    assert times == sorted(set(times))
    assert len(times) == 12


def test_a_server_that_is_not_there_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with Client(url, timeout=0.2) as client, pytest.raises(ServiceError, match=url) as raised:
        client.create()
    assert raised.value.code is ErrorCode.UNREACHABLE
