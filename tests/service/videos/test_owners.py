"""Owners, tokens, quotas and expiry, on both stores."""

import lzma
import time

import pytest

from flocktrack_service.api import app
from flocktrack_service.stores import VIDEOS, open_store
from tests.service.clip import new_session, refusal
from tests.service.samples import FOLDER
from tests.service.servers import wait_until
from tests.service.videos.calls import id_of, names_in, put, upload, walker

ANN, BOB = ({"Authorization": f"Bearer {name}s-secret"} for name in ("ann", "bob"))
UNKNOWN = (404, "unknown_video")


@pytest.fixture(autouse=True)
def quick_sweeps(monkeypatch):
    monkeypatch.setattr(app, "_SWEEP_SECONDS", 0.05)


def test_a_video_is_its_owners_until_it_has_been_idle_for_its_ttl(
    store_url, start_server, clip, tmp_path, monkeypatch
):
    keys, folder = "ann:anns-secret,bob:bobs-secret", tmp_path / "videos"
    server = start_server(store_url, api_keys=keys, max_videos=2, max_sessions=1, video_folder=str(folder))
    http, session = server.http, new_session(server, ANN)
    kept, brief = upload(http, clip, ANN), upload(http, clip, ANN, ttl=1000)
    assert refusal(http.post("/videos", content=clip, headers=ANN)) == (409, "too_many_videos")
    bobs = upload(http, clip, BOB)

    calls = ["GET ", "GET /keyframes", "GET /tracks", "GET /frames/0", "POST /tokens", "DELETE "]
    for method, tail in (call.split(" ") for call in calls):
        assert refusal(http.request(method, kept + tail, headers=BOB)) == UNKNOWN
        assert refusal(http.request(method, kept + tail)) == (401, "unauthorised")
    assert refusal(put(http, kept, walker("bob", 1, 0), headers=BOB)) == UNKNOWN
    assert refusal(http.get(f"/videos/{id_of(session)}", headers=ANN)) == UNKNOWN
    assert refusal(http.get(f"/sessions/{id_of(kept)}", headers=ANN)) == (404, "unknown_session")
    first = http.get("/videos?limit=1", headers=ANN).json()
    last = http.get(f"/videos?after={first['next']}", headers=ANN).json()
    assert [each["id"] for each in first["videos"] + last["videos"]] == sorted(map(id_of, [kept, brief]))
    assert [each["id"] for each in http.get("/sessions", headers=ANN).json()["sessions"]] == [id_of(session)]

    token = {"Authorization": f"Bearer {http.post(f'{kept}/tokens', headers=ANN).json()['token']}"}
    assert http.get(f"{kept}/frames/0", headers=token).is_success
    for method, path in [("GET", brief), ("GET", "/videos"), ("POST", "/videos"), ("POST", f"{kept}/tokens")]:
        assert refusal(http.request(method, path, headers=token)) == (401, "unauthorised")

    now = time.time()
    for later in (999, 1998):
        monkeypatch.setattr(time, "time", lambda later=later: now + later)
        assert http.get(f"{brief}/frames/0", headers=ANN).is_success
    monkeypatch.setattr(time, "time", lambda: now + 3300)
    assert refusal(http.get(brief, headers=ANN)) == UNKNOWN
    wait_until(lambda: names_in(folder) == {id_of(kept), id_of(bobs)})
    wait_until(
        lambda: (
            "stored_videos 2" in (text := http.get("/metrics", headers=ANN).text)
            and "stored_sessions 1" in text
        )
    )


def test_a_released_store_takes_videos_and_no_other_store_sweeps_them(start_server, clip, tmp_path):
    (tmp_path / "old.db").write_bytes(lzma.decompress((FOLDER / "0.1.0" / "fot.db.xz").read_bytes()))
    url, folder = f"sqlite:///{tmp_path}/old.db", tmp_path / "old.db-videos"
    server = start_server(url)
    sessions = server.http.get("/sessions").json()
    kept, stray, damaged = (upload(server.http, clip) for _ in range(3))
    assert server.http.get("/sessions").json() == sessions
    server.stop()

    store = open_store(url, 10**8)
    store.delete(id_of(stray), VIDEOS)
    store.save([store.take(id_of(damaged), VIDEOS)._replace(revision=1, summary="{", state=b"junk")])
    store.close()
    (folder / "holiday").mkdir()
    other = start_server(video_folder=str(folder))
    wait_until(lambda: other.metric('store_seconds_count{call="secret"}') > 1)
    assert len(names_in(folder)) == 4

    http = start_server(url).http
    wait_until(lambda: names_in(folder) == {id_of(kept), id_of(damaged), "holiday"})
    assert http.get("/videos").json()["damaged"] == [id_of(damaged)]
    for tail in ("", "/keyframes"):
        assert refusal(http.get(damaged + tail)) == (500, "video_damaged")
    assert http.delete(damaged).status_code == 204
    elsewhere = start_server(url, video_folder=str(tmp_path / "elsewhere"))
    assert elsewhere.http.get(kept).json()["progress"]["error"]["code"] == "video_damaged"
    assert "must share" in elsewhere.http.get(f"{kept}/tracks").json()["detail"]
