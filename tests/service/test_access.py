import json
import time

import pytest
from pydantic import ValidationError

from flocktrack_service.client import Client, ErrorCode, ServiceError
from flocktrack_service.local import LocalServer
from flocktrack_service.settings import Settings
from tests.service.clip import BOX, JPEGS, Socket, jpeg, new_session, refusal

KEYS = "ann:first-secret,ann:second-secret,bob:bobs-secret"


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture
def locked(start_server):
    return start_server(api_keys=KEYS, allowed_hosts="tracker.test", allowed_origins="https://app.test/")


@pytest.mark.parametrize("keys", ["", "ann:short", "ann", ":0123456789abcdef", " , "])
def test_listening_beyond_loopback_needs_a_real_key(keys):
    with pytest.raises(ValidationError, match=r"API_KEYS|api_keys") as raised:
        Settings(host="0.0.0.0", api_keys=keys)
    assert "0123456789abcdef" not in str(raised.value)
    assert Settings(host="0.0.0.0", api_keys="ann:0123456789abcdef").owners


def test_only_probes_and_public_descriptions_need_no_key(locked):
    path = new_session(locked, bearer("first-secret"))
    for headers in ({}, bearer("wrong"), bearer("ft1.a.b.c")):
        for private in (path, "/sessions", "/metrics"):
            assert refusal(locked.http.get(private, headers=headers)) == (401, "unauthorised")
        with Socket(locked, path, additional_headers=headers) as socket:
            assert socket.ending(socket.first) == ("unauthorised", 4401)
    assert refusal(locked.http.post("/export")) == (401, "unauthorised")
    assert all(locked.http.get(public).is_success for public in ("/healthz", "/readyz", "/trackers"))


def test_an_owner_sees_only_its_own_sessions_with_any_of_its_secrets(locked):
    path = new_session(locked, bearer("first-secret") | {"Idempotency-Key": "k"})
    bob = bearer("bobs-secret")
    for method, tail in [
        ("GET", ""),
        ("GET", "/snapshot"),
        ("POST", "/frames"),
        ("POST", "/tokens"),
        ("DELETE", ""),
    ]:
        assert refusal(locked.http.request(method, path + tail, headers=bob)) == (404, "unknown_session")
    with Socket(locked, path, additional_headers=bob) as socket:
        assert socket.ending(socket.first) == ("unknown_session", 4404)
    assert locked.http.get("/sessions", headers=bob).json()["sessions"] == []
    assert new_session(locked, bob | {"Idempotency-Key": "k"}) != path
    assert locked.http.get(path, headers=bearer("second-secret")).is_success


def test_a_token_opens_one_session_on_any_replica_and_nothing_else(locked, start_server):
    path, other = (new_session(locked, bearer("first-secret")) for _ in range(2))
    token = locked.http.post(f"{path}/tokens", headers=bearer("first-secret")).json()["token"]
    replica = start_server(api_keys=KEYS)
    assert replica.http.post(f"{path}/frames", content=jpeg(0), headers=bearer(token)).is_success
    with Socket(replica, path, subprotocols=["flocktrack", f"bearer.{token}"]) as socket:
        assert (socket.connection.subprotocol, socket.first["next_frame"]) == ("flocktrack", 1)
    for method, target in [
        ("GET", other),
        ("GET", "/sessions"),
        ("POST", "/sessions"),
        ("POST", f"{path}/tokens"),
    ]:
        assert refusal(replica.http.request(method, target, headers=bearer(token))) == (401, "unauthorised")
    altered = token.replace(path.split("/")[-1], other.split("/")[-1])
    assert refusal(replica.http.get(other, headers=bearer(altered))) == (401, "unauthorised")


def test_a_token_ends_with_its_time_or_its_key(locked, start_server, monkeypatch):
    with Client(locked.url, api_key="first-secret") as client:
        session = client.create("fot")
        token = session.token(ttl=60).token
    path = f"/sessions/{session.id}"
    assert start_server(api_keys="ann:second-secret").http.get(path, headers=bearer(token)).status_code == 401
    later = time.time() + 62
    monkeypatch.setattr(time, "time", lambda: later)
    assert "expired" in locked.http.get(path, headers=bearer(token)).json()["detail"]


def test_a_token_ends_with_its_session_though_the_same_creation_comes_again(store_url, start_server):
    server, creation = (
        start_server(store_url, api_keys=KEYS),
        bearer("first-secret") | {"Idempotency-Key": "k"},
    )
    path = new_session(server, creation)
    token = bearer(server.http.post(f"{path}/tokens", headers=creation).json()["token"])
    server.http.delete(path, headers=creation).raise_for_status()
    successor = new_session(server, creation)
    assert new_session(server, creation) == successor
    assert refusal(server.http.get(successor, headers=token)) == (401, "unauthorised")
    assert refusal(server.http.get(path, headers=token)) == (404, "unknown_session")


def test_a_wrong_key_is_not_retried(locked):
    with Client(locked.url, api_key="wrong", timeout=600) as client, pytest.raises(ServiceError) as raised:
        client.create()
    assert raised.value.code is ErrorCode.UNAUTHORISED


def test_foreign_hosts_and_origins_are_refused_by_default(server):
    assert refusal(server.http.get("/sessions", headers={"Host": "other.test"})) == (403, "forbidden_host")
    for origin in ("https://other.test", "null", "http://127.0.0.1:1"):
        assert refusal(server.http.post("/sessions", headers={"Origin": origin})) == (403, "forbidden_origin")
        with Socket(server, new_session(server), origin=origin) as socket:
            assert socket.ending(socket.first) == ("forbidden_origin", 4401)
    assert server.http.get("/sessions", headers={"Origin": server.url}).is_success
    assert server.http.get("/sessions", headers={"Host": f"localhost:{server.port}"}).is_success


def test_listed_hosts_are_served_and_listed_origins_get_cors_on_errors_too(locked):
    page = {"Origin": "https://app.test", "Host": "tracker.test:8000"}
    asking = {"Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "authorization"}
    preflight = locked.http.options("/sessions", headers=page | asking)
    refused = locked.http.get("/sessions", headers=page)
    assert (preflight.status_code, refused.status_code) == (200, 401)
    for response in (preflight, refused):
        assert response.headers["access-control-allow-origin"] == "https://app.test"


def test_the_real_process_logs_json_with_no_key_token_or_whole_id(capfd):
    with (
        LocalServer(api_keys=KEYS, log_level="debug") as server,
        Client(server.url, api_key="bobs-secret") as client,
        client.create(boxes=[BOX]) as session,
    ):
        token = session.token().token
        assert len(list(session.stream(JPEGS[:3]))) == 3
    log = capfd.readouterr().err
    messages = [json.loads(line)["message"] for line in log.splitlines()]
    assert {"listening", "session created", "session deleted"} <= set(messages)
    assert not any(secret in log for secret in ("bobs-secret", token, session.id))
    assert sum("flocktrack models install" in message for message in messages) == (
        session.tracker == "classic"
    )
