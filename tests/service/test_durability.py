import time

from flocktrack_service.client import Client
from tests.service.clip import BOX, Socket, b64, jpeg, new_session, refusal, send_frames
from tests.service.servers import fresh_store, wait_until


def test_a_session_routed_away_and_back_is_never_served_stale(store_url, start_server):
    a, b = (start_server(store_url, save_interval=600) for _ in range(2))
    path = new_session(a)
    send_frames(a, path, range(3))
    assert b.http.get(path).json()["next_frame"] == 1
    b.http.get(f"{path}/snapshot").raise_for_status()
    assert a.http.get(path).json()["next_frame"] == 3, "a read takes nothing over"
    b.http.put(f"{path}/objects/new?frame=1", json={"box": BOX}).raise_for_status()
    info = a.http.get(path).json()
    assert (info["next_frame"], len(info["objects"])) == (1, 2)
    assert len(send_frames(a, path, [1])[0]["objects"]) == 2


def test_a_stream_ends_when_another_replica_takes_or_deletes_its_session(store_url, start_server):
    a, b = (start_server(store_url, save_interval=0.05) for _ in range(2))
    path = new_session(a)
    with Socket(a, path) as first, Socket(b, path) as second:
        assert first.ending() == ("ownership_moved", 1013)
        a.http.delete(path)
        assert second.ending() == ("unknown_session", 4404)


def test_an_idle_session_is_saved_leaves_memory_and_comes_back(start_server):
    server = start_server(save_interval=0.05, unload_after=0.1)
    path = new_session(server)
    results = send_frames(server, path, range(4))
    wait_until(lambda: server.metric("loaded_sessions") == 0)
    assert server.metric("state_bytes") == 0
    assert send_frames(server, path, [3]) == results[3:]
    assert send_frames(server, path, [4])[0]["saved_frame"] == 3


def test_a_ttl_counts_only_idle_time(start_server):
    server = start_server()
    forgotten, kept, streamed = new_session(server, ttl=2), new_session(server), new_session(server, ttl=2)
    with Socket(server, streamed) as socket:
        wait_until(lambda: server.http.get(forgotten).status_code == 404)
        time.sleep(0.3)
        assert socket.exchange(jpeg(0))["type"] == "result"
    assert server.http.get(kept).status_code == 200


def test_only_a_live_stream_outlasts_the_store_and_no_edit_is_acknowledged(start_server):
    with fresh_store("redis") as (url, redis):
        server = start_server(url, save_interval=0.05)
        paths = [new_session(server, image=b64(jpeg(0))) for _ in range(2)]
        with Socket(server, paths[0], "mode=live") as live, Socket(server, paths[1]) as lossless:
            redis.kill()
            live.exchange(jpeg(1))
            lossless.exchange(jpeg(1))
            assert lossless.ending() == ("store_unavailable", 1013)
            assert refusal(server.http.get("/readyz")) == (503, "store_unavailable")
            time.sleep(0.15)
            assert live.exchange(jpeg(2))["saved_frame"] == 0
            assert live.ending(live.exchange(jpeg(3), remove=["ball"])) == ("store_unavailable", 1013)
        redis.start()
        with Client(server.url) as client:
            assert [len(info.objects) for info in client.sessions()] == [1, 1]
